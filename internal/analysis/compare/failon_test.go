package compare_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

func TestFailOn(t *testing.T) {
	run := func(id string, rate []float64, ms float64) *replay.Run {
		return gate(runOf(id, set(set(cellOf(1, rate...), firstOutput, steady(ms)...), firstVisible, steady(ms)...)), "json", passed)
	}
	slower, faster, once := run("b", steady(90), 120), run("b", steady(150), 50), run("b", []float64{90}, 100)
	broken, spoilt := run("b", steady(150), 50), run("b", steady(150), 50)
	broken.Checks[0].Status, spoilt.Cells[0].Eligible = failed, false
	for _, c := range []struct {
		list      string
		candidate *replay.Run
		want      string
	}{
		{"", broken, ""},
		{"gates", slower, ""},
		{"gates", broken, "b: it fails json"},
		{"throughput=5%", broken, "b: it fails json"},
		{"worse", slower, "b: the verdict is worse"},
		{"worse", once, ""},
		{"inconclusive", once, "b: the verdict is inconclusive"},
		{"inconclusive", slower, "b: the verdict is worse"},
		{"inconclusive, first_output=0%,throughput=0%", faster, ""},
		{"first_output=20%,throughput=10%", slower, ""},
		{"first_output=19%,throughput=10%", slower, "b: first_output in 2k cold x1 changed by +20.0%, beyond the limit of 19%"},
		{"first_visible=19%", slower, "b: first_visible in 2k cold x1 changed by +20.0%, beyond the limit of 19%"},
		{"throughput=5%", once, "b: throughput in 2k cold x1 changed by -10.0%, beyond the limit of 5%"},
		{"throughput=5%", spoilt, "b: throughput in 2k cold x1 could not be judged"},
		{"decode=5%", faster, "b: decode was not measured, so its limit cannot be checked"},
	} {
		var failOn compare.FailOn
		comparison, err := compare.Runs([]*replay.Run{run("a", steady(100), 100), c.candidate})
		if err == nil && c.list != "" {
			err = failOn.Set(c.list)
		}
		if got := strings.Join(failOn.Breaches(comparison), "; "); err != nil || got != c.want {
			t.Errorf("%q: got %q and %v, want %q", c.list, got, err, c.want)
		}
	}
}

func TestFailOnRefusesWhatCouldNeverFail(t *testing.T) {
	for _, list := range []string{"", "worst", "worse,", "ttft=5%", "decode", "decode=5", "decode=-5%", "e2e=NaN%", "e2e=Inf%", "decode=100%"} {
		if err := new(compare.FailOn).Set(list); err == nil {
			t.Errorf("%q was taken", list)
		}
	}
}
