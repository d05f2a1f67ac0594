package bundle

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// measured is a run of one cell with two requests, of which one failed if there is a note.
func measured(t testing.TB, note string) runfile.Entry {
	t.Helper()
	attempts := []replay.Attempt{{ID: "r1", Repeat: 1}, {ID: "r2", Repeat: 1}}
	if note != "" {
		attempts[1].Failure, attempts[1].Note = "timeout", note
	}
	e := runfile.Entry{Run: &replay.Run{
		Schema: replay.Schema, ID: "run1", Suite: replay.SuiteCapacity, Status: replay.StatusCompleted, StartedAt: time.Unix(1e9, 0).UTC(),
		Cells: []*replay.Cell{{Size: replay.Size{TargetTokens: 1000}, Concurrency: 1, Cache: replay.CacheCold, Attempts: attempts}},
		Rungs: []*replay.Rung{}, Checks: []*replay.Check{{Name: "requests"}},
	}}
	for i, a := range attempts {
		e.Records = append(e.Records, meter.Record{ID: a.ID, StartedAt: e.StartedAt, Outcome: meter.OutcomeOK, E2EMS: 200 * float64(i+1), OutputTokens: new(10)})
	}
	if err := e.Recompute(e.Records); err != nil {
		t.Fatal(err)
	}
	return e
}

func bundleOf(t testing.TB, e runfile.Entry, o Options) ([]byte, map[string][]byte) {
	t.Helper()
	archive, _, err := Make([]runfile.Entry{e}, o)
	if err != nil {
		t.Fatal(err)
	}
	members, err := unpack(archive, MaxBytes)
	if v := Verify(archive); err != nil || !v.Verified {
		t.Fatal(err, v.Problems)
	}
	return archive, members
}

// repack makes a well-sealed archive, with a new manifest if there is none.
func repack(t *testing.T, files map[string][]byte) []byte {
	t.Helper()
	var members []member
	for _, name := range slices.Sorted(maps.Keys(files)) {
		members = append(members, member{name, files[name]})
	}
	if files[manifestName] == nil {
		members = append(members, member{manifestName, manifestOf(members)})
	}
	archive, err := pack(members, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func TestAnyChangedByteFails(t *testing.T) {
	archive, _ := bundleOf(t, measured(t, ""), Options{})
	for at := range archive {
		changed := bytes.Clone(archive)
		changed[at] ^= 1 << (at % 8)
		if !Is(changed) || Verify(changed).Verified {
			t.Errorf("a change at %d of %d is not taken for a bundle that fails", at, len(archive))
		}
	}
	for _, changed := range [][]byte{nil, archive[:len(archive)-1], slices.Concat(archive, []byte("\n")), slices.Concat([]byte(" "), archive)} {
		if Verify(changed).Verified {
			t.Errorf("%d bytes of %d pass", len(changed), len(archive))
		}
	}
}

func TestAChangeFailsEvenWithTheManifestRedone(t *testing.T) {
	_, original := bundleOf(t, measured(t, ""), Options{})
	for _, c := range []struct{ path, raw, says string }{
		{"cells.0.throughput_tok_s", "50.00000000000001", ""},
		{"checks.0.detail", `"2 out of 2"`, ""},
		{"cells.0.throughput_tok_s", "50.001", "cells[0].throughput_tok_s: it says 50.001, and the records give 50"},
		{"cells.0.figures.ttft_ms.p50", "1", "ttft_ms.p50: it says 1, and the records give null"},
		{"checks.0.status", `"failed"`, "checks[0].status"},
		{"checks.0.detail", `"20 of 20"`, "checks[0].detail"},
		{"usable_context_tokens", "8000", "usable_context_tokens"},
		{"warnings", "[]", "warnings: it lists 0"},
		{"records.0.e2e_ms", "100", "figures.e2e_ms.mean"},
		{"records", "[]", "lacks the record r1"},
		{"run_id", `"run2"`, "holds run run2"},
		{"cells.0", "null", "cells[0] is null"},
	} {
		files := maps.Clone(original)
		files[runName("run1")], _ = sjson.SetRawBytes(files[runName("run1")], c.path, []byte(c.raw))
		if v := Verify(repack(t, files)); !strings.Contains(fmt.Sprint(v.Problems), "does not match its hash") {
			t.Errorf("%s with the old manifest: %v", c.path, v.Problems)
		}
		delete(files, manifestName)
		if v := Verify(repack(t, files)); v.Verified != (c.says == "") || !strings.Contains(fmt.Sprint(v.Problems), c.says) {
			t.Errorf("%s = %s: got %v, want %q", c.path, c.raw, v.Problems, c.says)
		}
	}
	files := maps.Clone(original)
	delete(files, manifestName)
	files["../extra"] = []byte("x")
	if v := Verify(repack(t, files)); v.Verified || !strings.Contains(v.Problems[0], "no part of the bundle") {
		t.Error(v.Problems)
	}
}

func TestUnpackingIsBounded(t *testing.T) {
	archive := repack(t, map[string][]byte{"a": make([]byte, 3000), "b": make([]byte, 3000)})
	if _, err := unpack(archive, 5000); err == nil || !strings.Contains(err.Error(), "unpacks to over") {
		t.Errorf("got %v", err)
	}
}

func TestAnImportedRunWithoutRecordsIsNotCalledRecomputed(t *testing.T) {
	e := measured(t, "")
	e.Records, e.Imported = nil, &replay.Imported{Shape: "streamgauge"}
	archive, _ := bundleOf(t, e, Options{})
	if v := Verify(archive); v.Runs[0].Recomputed {
		t.Error(v.Runs)
	}
}

func TestRedactionRemovesWhatIsPrivateAndNothingElse(t *testing.T) {
	e := measured(t, "dial 10.1.2.3:80 from /home/annika")
	// These hosts are also a cache state, a record's id and an engine's kind.
	e.Identity = replay.Identity{
		URL: "http://cold:8000", Upstream: "vllm:8000", Engine: new("vllm"), Model: new("/srv/people/bo/m.gguf"),
		Command: []string{"serve", "--api-key", "opensesame", "--host", "r1", `C:\Users\Jo Smith\m`, "/root/.cache/m", "/Users/cyrus/m"},
		Labels: map[string]string{
			"status": "on Tower7, db.lab.internal, 100.99.1.1, [fd12:3456::7]:80 and http://203.0.113.9/", "tower7": "plain-word-key",
			"card":   "GPU-0a1b2c3d-1111-2222-3333-444455556666 00000000:41:00.0",
			"public": "127.0.0.1 localhost:80 driver 580.1.2 8.8.8.8 Tower70 /data/root/x",
		},
	}
	e.Records[0].Upstream = "vllm:8000"
	_, members := bundleOf(t, e, Options{
		Private: Private{Home: "/srv/people/bo", Host: "tower7.example.org", Keys: []string{"plain-word-key"}}, Recipe: &Recipe{Name: "tower7.toml"},
	})
	for name, content := range members {
		for _, private := range []string{
			"10.1.2.3", "annika", "//cold", "vllm:", "people", "opensesame", "Smith", "/root/.cache", "cyrus", "Tower7,", "tower7", "db.lab",
			"100.99", "fd12:", "203.0.113", "0a1b2c3d", "41:00", "plain-word-key",
		} {
			if bytes.Contains(content, []byte(private)) {
				t.Errorf("%s holds %q", name, private)
			}
		}
	}
	run := gjson.ParseBytes(members[runName("run1")])
	for path, want := range map[string]string{
		"identity.labels.public": e.Identity.Labels["public"], "identity.engine": "vllm", "cells.0.cache": "cold", "records.0.id": "r1",
		"records.0.upstream": run.Get("identity.upstream").Str, "identity.model": "[home-1]/m.gguf", "identity.command.5": `[home-2]\m`,
	} {
		if got := run.Get(path).Str; got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	ledger := gjson.ParseBytes(members[ledgerName])
	for kind, want := range map[string]int64{kindHome: 5, kindAddress: 3, kindGPU: 2, kindKey: 1} {
		if got := ledger.Get(`redactions.#(kind="` + kind + `")#|#`).Int(); got != want {
			t.Errorf("the ledger has %d of %s, want %d", got, kind, want)
		}
	}
}

func recipeOf(t *testing.T, name, content string) (*Recipe, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadRecipe(path)
}

func TestARecipesValuesHaveOneDigestInAnyLayout(t *testing.T) {
	want := hashOf([]byte(`{"a":{"name":"\u00e9\ud83d\ude00<\n","on":true},"b":[1,1.0,0.9,1e-05,-2]}`))
	for name, content := range map[string]string{
		"r.toml": "\uFEFF# comment\r\nb = [1, 1.0, 0.90, 1e-5, -2]\r\n[a]\r\non = true\r\nname = \"é😀<\\n\"\r\n",
		"r.YML":  "b: [1, 1.0, 0.90, 0.00001, -2] # comment\na:\n  on: true\n  name: \"é😀<\\n\"\n",
		"r.json": `{"b": [1, 1.0, 0.90, 1E-5, -2], "a": {"on": true, "name": "é😀<\n"}}`,
	} {
		if r, err := recipeOf(t, name, content); err != nil || r.Raw != hashOf([]byte(content)) || *r.Parsed != want {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
	if r, err := recipeOf(t, "start.sh", "serve"); err != nil || r.Parsed != nil {
		t.Errorf("a script: %+v, %v", r, err)
	}
}

func TestAYAMLRecipeKeepsItsDatesAndKeysAsText(t *testing.T) {
	r, err := recipeOf(t, "r.yaml", "a: &a {7: 2026-01-02, rate: 1e-5}\nb: {<<: *a, c: 0x10}\n")
	if err != nil {
		t.Fatal(err)
	}
	const values = `{"a":{"7":"2026-01-02","rate":"1e-5"},"b":{"7":"2026-01-02","c":16,"rate":"1e-5"}}`
	if *r.Parsed != hashOf([]byte(values)) {
		t.Errorf("the digest is not that of %s", values)
	}
}

func TestAliasesCannotBlowARecipeUp(t *testing.T) {
	text := "a: &a [x, x]\n"
	for name := 'b'; name <= 'z'; name++ {
		text += strings.NewReplacer("N", string(name), "P", string(name-1)).Replace("N: &N [*P, *P, *P, *P]\n")
	}
	if _, err := recipeOf(t, "r.yaml", text); err == nil || !strings.Contains(err.Error(), "aliases") {
		t.Errorf("got %v", err)
	}
}

func TestABrokenRecipeNamesItsLineAndNoKey(t *testing.T) {
	for name, content := range map[string]string{"r.toml": "a = 1\nkey = opensesame", "r.yaml": "a: 1\nkey: \"opensesame", "r.json": "{\n\"key\": opensesame}"} {
		if _, err := recipeOf(t, name, content); err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
