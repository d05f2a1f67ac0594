package bundle

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

// FuzzVerify requires that no archive passes but the one that was made.
func FuzzVerify(f *testing.F) {
	original, _ := bundleOf(f, measured(f, ""), Options{})
	f.Add(original)
	f.Fuzz(func(t *testing.T, archive []byte) {
		if v := Verify(archive); v.Verified != bytes.Equal(archive, original) || v.Verified != (len(v.Problems) == 0) {
			t.Fatalf("got %+v", v)
		}
	})
}

// FuzzSealedMembers gets past the hashes. What passes must be fit to import.
func FuzzSealedMembers(f *testing.F) {
	_, files := bundleOf(f, measured(f, ""), Options{})
	f.Add(files[indexName], []byte(gjson.GetBytes(files[runName("run1")], "@ugly").Raw))
	f.Fuzz(func(t *testing.T, about, run []byte) {
		v := Verify(repack(t, map[string][]byte{indexName: about, runName("run1"): run, ledgerName: files[ledgerName]}))
		if !v.Verified {
			return
		}
		var exported bytes.Buffer
		if err := runfile.Write(&exported, v.Entries...); err != nil {
			t.Fatal(err)
		}
		if e, err := runfile.Decode(exported.Bytes()); err != nil || e.ID != "run1" || (v.Runs[0].Recomputed && e.Differences() != nil) {
			t.Fatalf("%v in %s", err, &exported)
		}
	})
}

// FuzzRedaction requires that no note keeps a bundle from verifying, or a known key in it.
func FuzzRedaction(f *testing.F) {
	f.Add("http://gpu1.lan:80 in /home/me on 10.0.0.1", " [host-1] --api-key 12")
	f.Fuzz(func(t *testing.T, before, after string) {
		const key = "zq7-own-key"
		_, files := bundleOf(t, measured(t, before+key+after), Options{Private: Private{Home: "/home/me", Host: "desk", Keys: []string{key}}})
		if run := files[runName("run1")]; bytes.Contains(run, []byte(key)) {
			t.Fatalf("the key is in %s", run)
		}
	})
}

// FuzzRecipe requires the digest of JSON's values not to depend on their layout.
func FuzzRecipe(f *testing.F) {
	f.Add(`{"b":[1.0,1e400,"é\n",null],"a":{}}`)
	f.Add("a = 1\n[b]\nc = 2026-03-01\n")
	f.Add("a: &x [1, .nan]\nb: *x\n<<: {c: 2026-03-01}\n")
	f.Fuzz(func(t *testing.T, text string) {
		digest := func(name, text string) string {
			path := filepath.Join(t.TempDir(), name)
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			recipe, err := ReadRecipe(path)
			if err != nil {
				return "refused"
			}
			return *recipe.Parsed
		}
		for _, name := range []string{"a.toml", "a.yaml"} {
			if first, second := digest(name, text), digest(name, text); first != second {
				t.Fatalf("%s has the digests %s and %s", name, first, second)
			}
		}
		var indented bytes.Buffer
		if json.Indent(&indented, []byte(text), "", " ") == nil && digest("a.json", text) != digest("a.json", indented.String()) {
			t.Fatal("indenting changed the digest")
		}
	})
}
