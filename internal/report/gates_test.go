package report_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

func TestWhatGatesSay(t *testing.T) {
	of3 := func(valid int, class string) replay.Counts {
		return replay.Counts{Attempted: 3, Valid: valid, Failures: map[string]int{class: 3 - valid}}
	}
	voice := meter.Figures{}
	for name, ms := range map[string]float64{"stt": 200, "llm": 300, "tts": 150, "time_to_first_audio": 600, "turn": 650} {
		voice["voice."+name+"_ms"] = meter.Figure{P50: &ms}
	}
	missed := replay.Check{Group: "retrieval", TargetTokens: new(2048), Counts: of3(0, "deterministic_check_failed")}
	for name, c := range map[string]struct {
		check     replay.Check
		effective *int
		says, not string
	}{
		"a switch":       {replay.Check{Group: "thinking", Switch: "s", Counts: of3(3, "")}, nil, "switch s is verified", "not verified"},
		"a flaky switch": {replay.Check{Group: "thinking", Switch: "s", Counts: of3(2, "")}, nil, "not verified: it was seen to work in 2 of 3", "is verified"},
		"voice": {replay.Check{Group: "voice", Counts: of3(3, ""), Figures: voice}, nil,
			"takes 650ms, with first audio after 600ms (speech-to-text 200ms, model 300ms, text-to-speech 150ms)", "Retrieval"},
		"no whole turn": {replay.Check{Name: "voice", Status: "failed", Group: "voice", Counts: of3(0, "")}, nil, "voice failed", "turn"},
		"quality": {replay.Check{Name: "quality", Group: "quality", Counts: of3(3, ""), Items: &replay.Items{Distinct: 10, Passed: 10, Low: 0.69, High: 1}}, nil,
			"10 of 10 distinct items passed. With 95% confidence the share on such items is 69% to 100%", "Retrieval"},
		"an effective context": {missed, new(8200), "holds up to 8,200 tokens", "did not"},
		"none":                 {missed, nil, "did not hold up", "holds up"},
		"an import without sizes": {replay.Check{Name: "retrieval", Status: "failed", Group: "retrieval", Counts: missed.Counts}, nil,
			"retrieval failed", "smallest size"},
		"out of budget": {replay.Check{Name: "retrieval", TargetTokens: new(250_000), Depth: new(0.5), Status: "failed", Group: "retrieval",
			Counts: of3(0, "reasoning_budget_exhausted")}, nil, "50% failed", "did not hold up"},
	} {
		run := &replay.Run{Checks: []*replay.Check{&c.check}, EffectiveContextTokens: c.effective}
		if got := flat(text(func(p report.Page) { p.Run(run) })); !strings.Contains(got, c.says) || strings.Contains(got, c.not) {
			t.Errorf("%s: want %q and not %q in\n%s", name, c.says, c.not, got)
		}
	}
}
