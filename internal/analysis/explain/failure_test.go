package explain

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func failed(id string, outcome meter.Outcome, class meter.ErrorClass, ms float64) meter.Record {
	return meter.Record{
		ID: id, StartedAt: noon, Upstream: "gpu", Client: new("codex"), Stream: true, InFlight: 1,
		Outcome: outcome, ErrorClass: &class, E2EMS: ms,
	}
}

func on(kind string, window int, r meter.Record) meter.Record {
	r.Engine = &meter.Engine{Kind: &kind, WindowTokens: &window}
	return r
}

func TestFailuresAreFindingsWithTheNextStep(t *testing.T) {
	overflow := func(kind string, prompt int, output *int) meter.Record {
		r := on(kind, 8192, failed("over", meter.OutcomeHTTPError, meter.ClassContextOverflow, 5))
		r.Overflow = &meter.Overflow{PromptTokens: &prompt, MaxTokens: output}
		return r
	}
	queued := on("llama.cpp", 8192, failed("late", meter.OutcomeClientAbort, meter.ClassClientLeft, 30_000))
	queued.InFlight = 4
	type records = []meter.Record
	for _, test := range []struct {
		records        records
		evidence, step string
	}{
		{records{overflow("llama.cpp", 9000, nil), overflow("llama.cpp", 20_000, nil), overflow("llama.cpp", 12_000, nil)},
			`"prompt_tokens":20000,"max_tokens":null,"window_tokens":8192`, "--ctx-size to 21504 or more, with --kv-unified"},
		{records{overflow("vllm", 9000, new(4000))}, `"max_tokens":4000`, "On vLLM, set --max-model-len to 13312 or more."},
		{records{overflow("vllm", 8000, new(32_000))}, `"prompt_tokens":8000`, "ask for 192 tokens or fewer"},
		{records{overflow("vllm", 0, new(32_000))}, `"max_tokens":32000`, "far fewer than 8192 tokens"},
		{records{overflow("vllm", 9000, new(9000))}, `"max_tokens":9000`, "--max-model-len to 18432"},
		{records{failed("500", meter.OutcomeHTTPError, meter.ClassServerError, 5)}, `"longest_ms":5`, "engine's log"},
		{records{queued, prefilling("served", -9000, -3000)}, `"most_in_flight":4`, "--parallel 4 --kv-unified --ctx-size 24576"},
	} {
		found := unsampled.ReviewOf(test.records, everyRecord).Findings
		if len(found) != 1 || found[0].Kind != Failure {
			t.Fatalf("found %+v", found)
		}
		if !strings.Contains(jsonOf(found[0].Failures), test.evidence) || !strings.Contains(found[0].Remedy, test.step) {
			t.Errorf("got %s, want %s and %q", jsonOf(found[0]), test.evidence, test.step)
		}
	}
}

func TestAClientThatChangesItsMindIsNoFailure(t *testing.T) {
	read := failed("read", meter.OutcomeClientAbort, meter.ClassClientLeft, 5000)
	read.TimeToFirstOutputMS = new(100.0)
	checkNobodyIsBlamed(t, []meter.Record{read, failed("quick", meter.OutcomeClientAbort, meter.ClassClientLeft, 40)})
}

func TestAdviceNamesOnlyTheEngineInUse(t *testing.T) {
	queued := waiting(&meter.ServerFigures{PrefillMS: new(100.0), QueueMS: new(990.0)})
	for kind, want := range map[string]string{
		// The context is never cut, since then prompts that fit today would not.
		"llama.cpp": "On llama.cpp, set --parallel 2 --kv-unified --ctx-size 32768, if its memory allows.",
		"ollama":    "On Ollama, set OLLAMA_NUM_PARALLEL=2, if its memory allows.",
	} {
		got := unsampled.StoryOf(on(kind, 32768, queued), nil).Remedies
		if len(got) != 1 || !strings.HasSuffix(got[0], "run more. "+want) {
			t.Errorf("%s: %q", kind, got)
		}
	}
}

func TestATimeoutWithoutAStreamIsNotLaidToPrefill(t *testing.T) {
	r := meter.Record{
		ID: "r1", StartedAt: noon, InFlight: 1, E2EMS: 60000,
		Outcome: meter.OutcomeClientAbort, ErrorClass: new(meter.ClassClientLeft),
	}
	remedy := unsampled.StoryOf(r, nil).Failure.Remedy
	if !strings.Contains(remedy, "longer timeout") || strings.Contains(remedy, "prefill") {
		t.Errorf("it may have been decoding, but the remedy is %q", remedy)
	}
}
