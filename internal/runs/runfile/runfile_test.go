package runfile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// measured is a run with a cell, two rungs and some gates, and a record for each attempt.
func measured(t *testing.T) runfile.Entry {
	t.Helper()
	e := runfile.Entry{Run: &replay.Run{
		Schema: replay.Schema, ID: "run1", Suite: replay.SuiteContext, Status: replay.StatusCompleted, StartedAt: time.Unix(1e9, 0).UTC(),
		Identity: replay.Identity{Model: new("m"), Labels: map[string]string{"configuration": "a/b"}},
		Plan:     replay.Plan{Seed: -7, Repeat: 1, MinPassRate: 1, SLO: replay.SLO{E2E: replay.Duration(time.Minute)}},
	}}
	attempt := func(failure string) []replay.Attempt {
		id, ms := fmt.Sprint("r", len(e.Records)), 100*float64(len(e.Records)+1)
		e.Records = append(e.Records, meter.Record{
			ID: id, StartedAt: e.StartedAt, Source: meter.SourceReplay, RunID: &e.ID, Outcome: meter.OutcomeOK, FinishReason: new("stop"),
			TimeToFirstOutputMS: &ms, E2EMS: 2 * ms, DecodeTokS: new(50.0), PromptTokens: new(1000), OutputTokens: new(10),
		})
		return []replay.Attempt{{ID: id, Repeat: 1, Failure: failure}}
	}
	e.Cells = []*replay.Cell{{Size: replay.Size{TargetTokens: 1000}, Concurrency: 1, Cache: replay.CacheCold, Attempts: attempt("")}}
	for _, size := range []int{1000, 2000} {
		e.Rungs = append(e.Rungs, &replay.Rung{Size: replay.Size{TargetTokens: size}, ColdAttempts: attempt("")})
	}
	e.Checks = []*replay.Check{
		{Name: "tool", Group: "function", Attempts: append(attempt(""), attempt("tool_call_failed")...)},
		{Name: "quality", Group: "quality", Attempts: attempt("")},
	}
	e.Checks[0].Attempts[0].Before = []string{attempt("")[0].ID}
	if err := e.Recompute(e.Records); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestAnImportedRunIsNeitherRunningNorLive(t *testing.T) {
	text := export(t, runfile.ShapeOwn, measured(t))
	for path, raw := range map[string]string{"status": `"running"`, "progress": "{}", "records.0.source": `"live"`, "records.0.run_id": `"other"`} {
		text = set(t, text, path, raw)
	}
	has(t, export(t, runfile.ShapeOwn, parse(t, text)), map[string]string{
		"status": `"interrupted"`, "progress": "null", "records.0.source": `"replay"`, "records.0.run_id": `"run1"`,
		"imported.shape": `"streamgauge"`, `warnings.#(code="figures_differ")#`: "[]",
	})
	warns(t, parse(t, set(t, text, "cells.0.throughput_tok_s", "99")), "cells[0].throughput_tok_s: it says 99, and the records give 50")
}

func TestListsAndRunsWithoutRecords(t *testing.T) {
	one := set(t, export(t, runfile.ShapeOwn, measured(t)), "records", "")
	for text, want := range map[string]int{"[" + one + "]": 1, export(t, runfile.ShapeOwn, parse(t, one), measured(t)): 2} {
		if file, err := runfile.Parse([]byte(text)); err != nil || !file.Listed || len(file.Entries) != want || len(file.Entries[0].Cells) != 1 {
			t.Errorf("got %d runs, %v; want a list of %d", len(file.Entries), err, want)
		}
	}
}

func TestMistakesInARunAreNamed(t *testing.T) {
	good := export(t, runfile.ShapeOwn, measured(t))
	for says, text := range map[string]string{
		"it is empty":                       " \n",
		"line 2: it is not one JSON":        "{\n,}",
		"neither a run":                     `{"suite":"capacity"}`,
		`line 2: "a" is given twice`:        "{\"a\":{},\n\"\\u0061\":1}",
		"nested deeper":                     strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"list of runs is empty":             `{"runs":[]}`,
		"run 1 of the list: it has no sche": `{"runs":[{"run_id":"a"}]}`,
		`the schema "streamgauge.run/v2"`:   set(t, good, "schema", `"streamgauge.run/v2"`),
		`run_id is "../x"`:                  set(t, good, "run_id", `"../x"`),
		"dry run":                           set(t, good, "status", `"planned"`),
		"cells[0] is null":                  set(t, good, "cells.0", "null"),
		"rungs is missing":                  set(t, good, "rungs", ""),
		"cells[0].attempted is -1":          set(t, good, "cells.0.attempted", "-1"),
		"cells[0].figures.e2e_ms.p50 is 1e": set(t, good, "cells.0.figures.e2e_ms.p50", "1e300"),
		`checks[0].status is "ok"`:          set(t, good, "checks.0.status", `"ok"`),
		"the record r1 is given twice":      set(t, good, "records.0.id", `"r1"`),
		`names the record "r6"`:             set(t, good, "records.6", ""),
	} {
		if _, err := runfile.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestADamagedRunIsRefusedOrCanBeShown(t *testing.T) {
	text := set(t, export(t, runfile.ShapeOwn, measured(t)), "records", "")
	// Figures without samples would only make the test slow.
	for _, path := range leaves(gjson.Parse(text), "") {
		if gjson.Get(text, path+".n").Raw == "0" {
			text = set(t, text, path, "")
		}
	}
	text = gjson.Get(text, "@ugly").Raw
	paths := slices.DeleteFunc(leaves(gjson.Parse(text), ""), func(path string) bool {
		return slices.ContainsFunc([]string{".mean", ".p95", ".p99"}, func(end string) bool { return strings.HasSuffix(path, end) })
	})
	damage(t, text, paths, func(string, runfile.Entry) {})
}

func TestARenamedRunStillFollowsFromItsRecords(t *testing.T) {
	e := measured(t)
	renamed := e.Renamed(0)
	if renamed.ID == e.ID || renamed.ID != e.Renamed(0).ID || renamed.Records[0].ID == "r0" || e.Records[0].ID != "r0" || e.Cells[0].Attempts[0].ID != "r0" {
		t.Errorf("renamed to %s with record %s", renamed.ID, renamed.Records[0].ID)
	}
	if found := renamed.Differences(); found != nil {
		t.Error(found)
	}
}

func TestOurRunsInTheOtherShapes(t *testing.T) {
	e := measured(t)
	for shape, want := range map[runfile.Shape]map[string]string{
		runfile.ShapeBakeoff: {
			"context.targets.#.time_to_first_output_ms": "[200,300]", "context.targets.0.ttft_ms": "null", "timing.chat.e2e_p95_ms": "null",
			"score_inputs.tool_call_passed": "false", "score_inputs.session_recall_passed": "null", "failures.#.item": `["tool"]`,
		},
		runfile.ShapeLadder: {"contexts.#.cold_first_token_seconds": "[0.2,0.3]", "contexts.0.generation_tokens_per_second": "null", "peak_GPU_used_MiB": "null"},
		runfile.ShapeScreening: {
			"rows.0.artifact": `"capacity/a_b-ctx1000-c1-cold.json"`, "rows.0.throughput_tok_s": "50", "rows.0.prefix_cache_hit_avg": "null",
		},
		runfile.ShapeCandidate: {
			"functional_gates.functional_observations_passed": "1", "functional_gates.functional_observations_failed": "1",
			"functional_gates.vision_attempts": "null", "quality_diagnostic.finish_reason_counts": `{"stop":1}`, "capacity.throughput_tok_s": "50", "promoted": "false",
		},
	} {
		text := export(t, shape, e)
		has(t, text, want)
		sameValues(t, export(t, shape, parse(t, text)), text)
		fixture := load(t, "testdata", shape)
		for _, path := range leaves(gjson.Parse(fixture), "") {
			if !strings.ContainsAny(path, "123456789") && !strings.HasSuffix(path, ".0") && !gjson.Get(text, path).Exists() {
				t.Errorf("our %s lacks %s", shape, path)
			}
		}
	}
}

func TestADigestOfSeveralRunsIsOfOneConfigurationAndPromotesNothing(t *testing.T) {
	promoted, ours := parse(t, set(t, load(t, "testdata", runfile.ShapeCandidate), "promoted", "true")), measured(t)
	if err := runfile.WriteShape(new(strings.Builder), runfile.ShapeCandidate, promoted, ours); err == nil || !strings.Contains(err.Error(), "one configuration") {
		t.Errorf("got %v", err)
	}
	ours.Identity.Labels = nil
	has(t, export(t, runfile.ShapeCandidate, promoted, ours), map[string]string{"promoted": "false", "functional_gates.functional_observations_passed": "12"})
}

func TestKeysAreHidden(t *testing.T) {
	for text, want := range map[string]string{
		`{"API_KEY":"k","hf_token":["k"],"max_tokens":"5","output_token_source":"usage"}`: `{"API_KEY":"[hidden]","hf_token":["[hidden]"],"max_tokens":"5","output_token_source":"usage"}`,
		`["serve","--api-key","k","--max-tokens","5","--hf-token=k"]`:                     `["serve","--api-key","[hidden]","--max-tokens","5","--hf-token=[hidden]"]`,
		`"VLLM_API_KEY=k serve --api-key 'k k' --token k -c 5"`:                           `"VLLM_API_KEY=[hidden] serve --api-key [hidden] --token [hidden] -c 5"`,
		`"http://me:p@ss@h/v1 Bearer abcdef.g sk-0123456789abcdef"`:                       `"http://[hidden]@h/v1 Bearer [hidden] [hidden]"`,
		`"https://h/m?rev=1&X-Amz-Signature=k"`:                                           `"https://h/m?rev=1\u0026X-Amz-Signature=[hidden]"`,
		`{"key":"a","eos_token":"b","detail":"first token: 5"}`:                           `{"key":"a","eos_token":"b","detail":"first token: 5"}`,
		`{"error":"give --api-key to serve; it said my-own-word is wrong"}`:               `{"error":"give --api-key to serve; it said [hidden] is wrong"}`,
	} {
		if got, _, err := runfile.HideKeys([]byte(text), "my-own-word"); string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
	e := parse(t, set(t, load(t, "testdata", runfile.ShapeBakeoff), "source_recipe.serve_command", `"serve --api-key opensesame"`))
	if text := export(t, runfile.ShapeOwn, e); strings.Contains(text, "opensesame") || e.Identity.Command != nil {
		t.Errorf("the key or the command is in\n%s", text)
	}
}

func TestACellOfTrafficImportsButIsNoCapacityCell(t *testing.T) {
	e := parse(t, set(t, set(t, export(t, runfile.ShapeOwn, measured(t)), "records", ""), "cells.0.cache", `"traffic"`))
	has(t, export(t, runfile.ShapeCandidate, e), map[string]string{"capacity.throughput_tok_s": "null"})
	if err := runfile.WriteShape(new(strings.Builder), runfile.ShapeScreening, e); err == nil {
		t.Error("it was exported as a screening")
	}
}

func TestAnUndatedRunIsExportedWithoutADate(t *testing.T) {
	text := export(t, runfile.ShapeOwn, parse(t, load(t, "testdata", runfile.ShapeLadder)))
	has(t, text, map[string]string{"started_at": "null"})
	if again := parse(t, text); !again.StartedAt.IsZero() {
		t.Errorf("it began at %v", again.StartedAt)
	}
}
