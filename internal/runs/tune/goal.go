package tune

import (
	"cmp"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

// Goal is the figure that a tuning improves.
type Goal struct {
	// Figure is its name in a run.
	Figure string `json:"figure"`
	// Statistic is "p50" or "p95", or "max" where the requests are too few for that. A rate has none.
	Statistic string `json:"statistic,omitzero"`
}

const throughput = "throughput_tok_s"

// targets has the figure of each word of --target, which are also those of --slo.
var targets = map[string]string{
	"e2e": "e2e_ms", "first_output": "time_to_first_output_ms", "first_visible": "ttft_ms",
	"itl": "mean_inter_token_latency_ms", "throughput": throughput,
}

// Targets lists what a tuning can aim at.
func Targets() []string { return []string{"e2e", "first_output", "first_visible", "itl", "throughput"} }

// goalOf is the target's median, or else the tail of the figure in which the start does worst against the SLO.
func goalOf(target string, slo replay.SLO, start *replay.Cell) Goal {
	if target == "throughput" {
		return Goal{Figure: throughput}
	} else if target != "" || slo == (replay.SLO{}) {
		return Goal{targets[cmp.Or(target, "e2e")], "p50"}
	}
	worst, most := Goal{targets["e2e"], "p50"}, 0.0
	for i, limit := range []replay.Duration{slo.E2E, slo.FirstOutput, slo.FirstVisible, slo.ITL} {
		g := Goal{targets[Targets()[i]], "p95"}
		if g.of(start) == nil {
			g.Statistic = "max"
		}
		if ms := g.of(start); limit > 0 && ms != nil && *ms/time.Duration(limit).Seconds() > most {
			worst, most = g, *ms/time.Duration(limit).Seconds()
		}
	}
	return worst
}

// of is nil if the cell did not observe it.
func (g Goal) of(c *replay.Cell) *float64 {
	f := c.Figures[g.Figure]
	return map[string]*float64{"": c.ThroughputTokS, "p50": f.P50, "p95": f.P95, "max": f.Max}[g.Statistic]
}

// IsRate says that more is better.
func (g Goal) IsRate() bool { return g.Figure == throughput }

// gain is how many times better one value is than another.
func (g Goal) gain(from, to float64) float64 {
	if g.IsRate() {
		return to / from
	}
	return from / to
}
