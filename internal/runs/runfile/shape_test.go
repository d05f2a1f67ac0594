package runfile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/replay"
)

var foreign = runfile.Shapes()[1:]

func load(t *testing.T, folder string, shape runfile.Shape) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, string(shape)+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parse(t *testing.T, text string) runfile.Entry {
	t.Helper()
	file, err := runfile.Parse([]byte(text))
	if err != nil || len(file.Entries) != 1 {
		t.Fatalf("%d runs, %v", len(file.Entries), err)
	}
	return file.Entries[0]
}

func export(t *testing.T, shape runfile.Shape, entries ...runfile.Entry) string {
	t.Helper()
	var out bytes.Buffer
	if err := runfile.WriteShape(&out, shape, entries...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// set replaces a value with raw JSON, or with "" removes it.
func set(t *testing.T, text, path, raw string) string {
	t.Helper()
	changed, err := sjson.SetRaw(text, path, raw)
	if raw == "" {
		changed, err = sjson.Delete(text, path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return changed
}

func sameValues(t *testing.T, got, want string) {
	t.Helper()
	if !reflect.DeepEqual(gjson.Parse(got).Value(), gjson.Parse(want).Value()) {
		t.Errorf("got\n%.3000s\nwant\n%.3000s", got, want)
	}
}

// has checks values by path, against their JSON.
func has(t *testing.T, text string, want map[string]string) {
	t.Helper()
	for path, value := range want {
		if got := gjson.Get(text, path).Get("@ugly").Raw; got != value {
			t.Errorf("%s is %s, want %s", path, got, value)
		}
	}
}

func warns(t *testing.T, e runfile.Entry, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(e.Warnings), phrase) {
			t.Errorf("no %q in %v", phrase, e.Warnings)
		}
	}
}

// leaves lists the path of every value, lists and objects included.
func leaves(value gjson.Result, path string) (paths []string) {
	if value.Type != gjson.JSON {
		return nil
	}
	value.ForEach(func(key, child gjson.Result) bool {
		at := strings.TrimPrefix(path+"."+gjson.Escape(key.String()), ".")
		paths = append(append(paths, at), leaves(child, at)...)
		return true
	})
	return paths
}

func TestEachShapeGivesBackItsValuesAlsoAfterOurOwnExport(t *testing.T) {
	for _, shape := range foreign {
		text := set(t, load(t, "testdata", shape), "added_later", `{"delta":-3,"list":[null,{"0":1}]}`)
		e := parse(t, text)
		if e.Imported.Shape != string(shape) {
			t.Errorf("%s was taken for %s", shape, e.Imported.Shape)
		}
		sameValues(t, export(t, shape, e), text)
		sameValues(t, export(t, shape, parse(t, export(t, runfile.ShapeOwn, e))), text)
		if again := parse(t, gjson.Get(text, `@pretty:{"sortKeys":true}`).Raw); again.ID != e.ID || !runfile.Same(again.Run, e.Run) {
			t.Errorf("%s in another layout is another run", shape)
		}
	}
}

func TestOnlyWhatARunHasNoPlaceForIsKeptBesideIt(t *testing.T) {
	for shape, want := range map[runfile.Shape]string{
		runfile.ShapeBakeoff: "chars_per_token repetitions usable_context_tokens", runfile.ShapeScreening: "",
		runfile.ShapeCandidate: "available_kv_cache_gib gpu_kv_cache_tokens stop", runfile.ShapeLadder: "tokenized_prompt_tokens",
	} {
		var numbers []string
		rest := gjson.ParseBytes(parse(t, load(t, "testdata", shape)).Imported.Rest)
		for _, path := range leaves(rest, "") {
			if rest.Get(path).Type == gjson.Number {
				numbers = append(numbers, path[strings.LastIndex(path, ".")+1:])
			}
		}
		if got := strings.Join(numbers, " "); got != want {
			t.Errorf("%s keeps the numbers %q, want %q", shape, got, want)
		}
	}
	e := parse(t, load(t, "testdata", runfile.ShapeScreening))
	e.Cells[0].ThroughputTokS = new(1.5)
	has(t, export(t, runfile.ShapeScreening, e), map[string]string{"rows.0.throughput_tok_s": "1.5"})
}

func TestWhatEachShapeBecomes(t *testing.T) {
	for shape, c := range map[runfile.Shape]struct {
		run      map[string]string
		warnings []string
	}{
		runfile.ShapeBakeoff: {map[string]string{
			"suite": `"context"`, "identity.labels.configuration": `"tp1"`, "usable_context_tokens": "null", "rungs.0.actual_tokens": "6000",
			"rungs.0.cold_verified": "false", "rungs.0.cold.ttft_ms.p50": "1250", "rungs.0.cold.ttft_ms.p95": "null", `checks.#(name="tool").status`: `"not_run"`,
		}, []string{"8,000 tokens was really 6,000", "24,000 tok/s was 2,000 without the cache", "80% of ttft_ms is reasoning", "no failure"}},
		runfile.ShapeCandidate: {map[string]string{
			"cells.0.concurrency": "2", "cells.0.cache_verified": "null", "cells.0.actual_tokens": "null", "effective_context_tokens": "7000",
			"checks.#.status": `["passed","passed","passed","failed","passed"]`, "checks.#.attempted": "[11,4,20,6,12]",
		}, []string{"really 1,700 to 1,750", "4 distinct questions, so the share that would pass may be as low as 40%"}},
		runfile.ShapeScreening: {map[string]string{
			"cells.#.configuration": `["old","old","new-fp8","new-fp8","new-fp8/strict8-n50"]`, "cells.#.cache_verified": "[true,false,false,true,null]",
			"cells.#.eligible": "[true,true,false,true,false]", "cells.0.figures.prompt_tokens.p50": "null",
		}, []string{"2 warm cells of 3 had a mean hit under 90%, and 1 of them", "2,048 tokens were really about 1,500", "failed in 2 cells"}},
		runfile.ShapeLadder: {map[string]string{
			"rungs.#.cold.time_to_first_output_ms.p50": "[625,5500]", "rungs.0.cold.ttft_ms.p50": "null", "rungs.0.cold.decode_tok_s.p50": "null",
			`rungs.0.cold.server\.decode_tok_s.p50`: "60.25", "rungs.0.cached_verified": "true", "gpus.0.peak_temperature_c": "83",
		}, []string{"at 8k rest on one request", "0.50 s longer", "83 C"}},
	} {
		t.Run(string(shape), func(t *testing.T) {
			e := parse(t, load(t, "testdata", shape))
			has(t, export(t, runfile.ShapeOwn, e), c.run)
			warns(t, e, c.warnings...)
		})
	}
}

func TestMistakesInAShapeAreNamed(t *testing.T) {
	for _, c := range []struct {
		shape           runfile.Shape
		path, raw, says string
	}{
		{runfile.ShapeScreening, "rows", "[]", "rows is empty"},
		{runfile.ShapeScreening, "rows.1", "null", "rows[1].artifact is missing"},
		{runfile.ShapeScreening, "rows.1.valid", "", "rows[1].valid is missing"},
		{runfile.ShapeScreening, "rows.1.valid", "9", "do not add up"},
		{runfile.ShapeScreening, "rows.2.eligible", "true", "rows[2] is eligible with 7 valid of 8"},
		{runfile.ShapeScreening, "rows.0.artifact", `"x.json"`, "tells no configuration"},
		{runfile.ShapeScreening, "rows.0.prefix_cache_hit_avg", "97", "not a percentage"},
		{runfile.ShapeScreening, "rows.0.valid", `"8"`, "line 6: rows.valid must be a whole number"},
		{runfile.ShapeLadder, "contexts.0.prompt_tokens", "-1", "contexts[0].prompt_tokens is -1"},
		{runfile.ShapeBakeoff, "context.targets.0.e2e_ms", "1e300", "context.targets[0].e2e_ms is 1e+300"},
		{runfile.ShapeBakeoff, "identity.started_at", `"yesterday"`, "is not a time like"},
		{runfile.ShapeCandidate, "quality_diagnostic.attempts", "3", "attempts is 3, but 12 passed"},
	} {
		if _, err := runfile.Parse([]byte(set(t, load(t, "testdata", c.shape), c.path, c.raw))); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s = %s: got %v, want %q", c.path, c.raw, err, c.says)
		}
	}
}

// useEveryWay does with a run whatever the commands may.
func useEveryWay(t *testing.T, e runfile.Entry) {
	t.Helper()
	if _, err := json.Marshal(e); err != nil {
		t.Fatal(err)
	}
	report.Page{Out: io.Discard}.Run(e.Run)
	if err := report.JUnit(io.Discard, []*replay.Run{e.Run}); err != nil {
		t.Fatal(err)
	}
	for _, shape := range foreign {
		_ = runfile.WriteShape(io.Discard, shape, e) // most do not suit the run
	}
}

// damage calls use with each file that one changed value leaves acceptable.
func damage(t *testing.T, text string, paths []string, use func(changed string, e runfile.Entry)) {
	t.Helper()
	accepted := 0
	for _, path := range paths {
		for _, raw := range []string{"", "null", "0", "-1", "1e300", "[]"} {
			changed := set(t, text, path, raw)
			file, err := runfile.Parse([]byte(changed))
			if err != nil {
				continue
			}
			func() {
				defer func() {
					if cause := recover(); cause != nil {
						t.Errorf("%s = %q: panic: %v", path, raw, cause)
					}
				}()
				useEveryWay(t, file.Entries[0])
				use(changed, file.Entries[0])
			}()
			accepted++
		}
	}
	if accepted < len(paths)/2 {
		t.Errorf("only %d files from %d paths were accepted, so little was tested", accepted, len(paths))
	}
}

func TestADamagedShapeIsRefusedOrKeepsEveryValue(t *testing.T) {
	for _, shape := range foreign {
		text := load(t, "testdata", shape)
		damage(t, text, leaves(gjson.Parse(text), ""), func(changed string, e runfile.Entry) {
			file, got := gjson.Parse(changed), gjson.Parse(export(t, shape, e))
			for _, path := range leaves(file, "") {
				if want := file.Get(path); want.Type != gjson.JSON && got.Get(path).Value() != want.Value() {
					t.Fatalf("%s became %s in the export of\n%s", path, got.Get(path).Raw, changed)
				}
			}
		})
	}
}

func TestRealResults(t *testing.T) {
	folder := os.Getenv("STREAMGAUGE_TEST_RESULTS")
	if folder == "" {
		t.Skip("set STREAMGAUGE_TEST_RESULTS to a folder with the real bakeoff.json, candidate.json, screening.json and ladder.json")
	}
	for _, shape := range foreign {
		text := load(t, folder, shape)
		sameValues(t, export(t, shape, parse(t, text)), text)
	}
	warns(t, parse(t, load(t, folder, runfile.ShapeBakeoff)), "192,000 tokens was really 143,003", "126,228 tok/s was 3,300 without")
	screening, arms := parse(t, load(t, folder, runfile.ShapeScreening)), map[string]bool{}
	for _, c := range screening.Cells {
		arms[strings.Split(c.Configuration, "/")[0]] = true
	}
	if len(arms) != 13 {
		t.Errorf("%d arms", len(arms))
	}
	has(t, export(t, runfile.ShapeOwn, screening), map[string]string{
		"cells.#": "114", "cells.#(eligible==true)#|#": "108", "cells.#(cache_verified==false)#|#": "17",
	})
	warns(t, screening, "17 warm cells", "10 of them had no hits to speak of")
}

func TestCountsAndTimesAsPythonWritesThem(t *testing.T) {
	text := set(t, load(t, "testdata", runfile.ShapeBakeoff), "context.max_model_len", "16384.0")
	text = set(t, set(t, text, "identity.started_at", `"2025-01-02 04:04:05+0100"`), "identity.engine", `"v1.0"`)
	e := parse(t, set(t, text, "context.targets.0.e2e_ms", "2250.05"))
	has(t, export(t, runfile.ShapeOwn, e), map[string]string{
		"identity.window": "16384", "started_at": `"2025-01-02T04:04:05+01:00"`, "identity.engine": `"v1.0"`, "rungs.0.cold.e2e_ms.p50": "2250.05",
	})
}
