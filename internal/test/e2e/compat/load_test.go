package compat

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// The load is one request at a time, so that the order pairs each with its record.
const (
	loadRequests     = 10
	loadPromptTokens = 32
	loadOutputTokens = 32
)

// An opinion is what a load tool reports of one request.
type opinion struct {
	tokens
	start                                   float64
	firstOutputMS, endToEndMS, interTokenMS float64
}

type loadTool struct {
	name string
	run  func(h *home, url, model, tokenizer string) ([]opinion, error)
}

// TestLoadTool fails on counts alone. How the times agree depends on the machine, so that is only reported.
func TestLoadTool(t *testing.T) {
	for _, tool := range loadTools {
		t.Run(tool.name, tool.test)
	}
}

func (tool loadTool) test(t *testing.T) {
	engine := engineFor(t, tool.name)
	fetch := exec.Command("../testdata/engines/fetch-model", "hf")
	fetch.Env = append(os.Environ(), "MODEL="+engine.model)
	h := newHome(t, filepath.Join(t.TempDir(), "home"), install(t, tool.name))
	gauge := serve(t, engine.url)
	opinions, err := tool.run(h, gauge.url, engine.model, printedPath(t, fetch))
	if err != nil {
		t.Fatal(err)
	}
	records := gauge.records(t, len(opinions))
	if len(opinions) != loadRequests || len(records) != loadRequests {
		t.Fatalf("of %d requests the tool reports %d, and %d were recorded", loadRequests, len(opinions), len(records))
	}
	slices.SortFunc(opinions, func(a, b opinion) int { return cmp.Compare(a.start, b.start) })
	t.Attr("agreement", string(must(json.Marshal(agreement(t, records, opinions)))))
}

func agreement(t *testing.T, records []meter.Record, opinions []opinion) Agreement {
	a := Agreement{Requests: len(records)}
	var firstOutputs []float64
	var firstOutput, endToEnd, toolDecode, engineDecode, engineTime []Pair
	for i, r := range records {
		o := opinions[i]
		if r.Outcome != meter.OutcomeOK || r.TimeToFirstOutputMS == nil {
			t.Fatalf("request %d ended %s, and its first output is %v", i, r.Outcome, r.TimeToFirstOutputMS)
		}
		if tokensOf(r) == o.tokens {
			a.SameCounts++
		} else {
			t.Errorf("for request %d the tool counted %+v, and the record %+v", i, o.tokens, tokensOf(r))
		}
		firstOutputs = append(firstOutputs, *r.TimeToFirstOutputMS)
		firstOutput = append(firstOutput, Pair{*r.TimeToFirstOutputMS, o.firstOutputMS})
		endToEnd = append(endToEnd, Pair{r.E2EMS, o.endToEndMS})
		ours, engines := orZero(r.DecodeTokS), orZero(orZero(r.Server).DecodeTokS)
		if ours > 0 && o.interTokenMS > 0 {
			toolDecode = append(toolDecode, Pair{ours, 1000 / o.interTokenMS})
		}
		if ours > 0 && engines > 0 {
			engineDecode = append(engineDecode, Pair{ours, engines})
		}
		if ms := orZero(orZero(r.Server).DecodeMS); ours > 0 && ms > 0 {
			engineTime = append(engineTime, Pair{ours, float64(tokensOf(r).Output-1) / ms * 1000})
		}
		t.Logf("%+v %s; ours / the tool's: first output %.2f / %.2f ms, end %.2f / %.2f ms, "+
			"%.2f / %.2f tok/s (the engine's %.2f)", o.tokens, orZero(r.FinishReason),
			*r.TimeToFirstOutputMS, o.firstOutputMS, r.E2EMS, o.endToEndMS, ours, 1000/o.interTokenMS, engines)
	}
	a.FirstOutputMS = Median(firstOutputs)
	a.FirstOutput, a.EndToEnd = CompareTimes(firstOutput), CompareTimes(endToEnd)
	a.ToolDecode = CompareRates(toolDecode)
	a.EngineDecode, a.EngineTime = CompareRates(engineDecode), CompareRates(engineTime)
	return a
}
