package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

// Workload ranks the cells that asked for the same kind of reply.
type Workload struct {
	// Name is empty for the plain or only workload of its suite.
	Name  string       `json:"name"`
	Suite replay.Suite `json:"suite"`
	// By is the figure that gives the order.
	By string `json:"by"`
	// Overall covers the ContestedCells: those that at least two configurations tried.
	Overall        []Standing   `json:"overall"`
	ContestedCells int          `json:"contested_cells"`
	Lead           *Lead        `json:"lead"`
	Cells          []RankedCell `json:"cells"`
}

// Standing is a configuration's place over a workload. The order is by failed
// gates, then by Cells, and then by Score.
type Standing struct {
	Rank          int    `json:"rank"`
	Configuration string `json:"configuration"`
	FailedGates   int    `json:"failed_gates"`
	// Cells counts the contested cells in which it was ranked, and Wins those that it led.
	Cells int `json:"cells"`
	Wins  int `json:"wins"`
	// Score is the geometric mean of its speed as a share of each cell's fastest.
	// Where it is not ranked it gets the slowest's share. Nil if Cells is 0.
	Score *float64 `json:"score"`
}

// RankedCell is the order in one cell.
type RankedCell struct {
	Name    string  `json:"name"`
	Entries []Entry `json:"entries"`
	// Lead is nil with one entry.
	Lead *Lead `json:"lead"`
}

// Entry is a configuration's place in a cell.
type Entry struct {
	Rank          int    `json:"rank"`
	Configuration string `json:"configuration"`
	FailedGates   int    `json:"failed_gates"`
	// Share is its speed over the fastest's.
	Share               float64  `json:"share"`
	ThroughputTokS      *float64 `json:"throughput_tok_s"`
	TimeToFirstOutputMS *float64 `json:"time_to_first_output_ms"`
	DecodeTokS          *float64 `json:"decode_tok_s"`
	OutputTokens        *float64 `json:"output_tokens"`
	// Requests counts those that the figures rest on.
	Requests int `json:"requests"`
}

// workloadsOf names each run's workload by the settings in which those of its suite differ.
func workloadsOf(runs []*replay.Run) map[*replay.Run]string {
	settings := []string{"output_tokens", "words", "words_policy", "canary", "shared_prefix", "arrival"}
	runs = slices.DeleteFunc(slices.Clone(runs), func(run *replay.Run) bool { return HoldsSeveral(run) || len(stepsOf(run)) == 0 })
	traits, bySuite, byLabel := map[*replay.Run]map[trait]string{}, map[replay.Suite][]map[trait]string{}, map[string]map[trait]string{}
	for _, run := range runs {
		traits[run] = traitsOf(run)
		bySuite[run.Suite] = append(bySuite[run.Suite], traits[run])
		// These tell configurations apart, unless one was measured both ways.
		if label := run.Identity.Labels[configurationLabel]; label != "" {
			key := string(run.Suite) + " " + label
			for _, name := range []string{"thinking", "extra_body"} {
				if t := (trait{kindPlan, name}); byLabel[key] != nil && byLabel[key][t] != traits[run][t] {
					settings = append(settings, name)
				}
			}
			byLabel[key] = traits[run]
		}
	}
	names := map[*replay.Run]string{}
	for _, run := range runs {
		for _, t := range varying(bySuite[run.Suite]...) {
			if t.kind == kindPlan && slices.Contains(settings, t.name) {
				names[run] = strings.TrimSpace(names[run] + " " + t.say(traits[run][t]))
			}
		}
	}
	return names
}

// A field is the entrants that are ranked in one cell, in order.
type field []entrant

func (e entrant) speed() float64 {
	by := rankedBy(e.suite)
	if by.rate {
		return *e.sample(by).value()
	}
	return 1 / *e.sample(by).value()
}

func bySpeed(a, b entrant) int { return cmp.Compare(a.speed(), b.speed()) }

func (f field) find(name string) int {
	return slices.IndexFunc(f, func(e entrant) bool { return e.of.Name == name })
}

func (r *Ranking) rank(contests map[place][]entrant) {
	places := slices.SortedFunc(maps.Keys(contests), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.suite, b.suite), cmp.Compare(a.workload, b.workload), cmp.Compare(a.target, b.target),
			cmp.Compare(order(a.cache != replay.CacheCold), order(b.cache != replay.CacheCold)), cmp.Compare(a.cache, b.cache),
			cmp.Compare(a.rate, b.rate), cmp.Compare(a.concurrency, b.concurrency))
	})
	for len(places) > 0 {
		w := Workload{Name: places[0].workload, Suite: places[0].suite, By: rankedBy(places[0].suite).field, Overall: []Standing{}}
		var contested []field
		var entered []*Configuration
		for ; len(places) > 0 && places[0].workload == w.Name && places[0].suite == w.Suite; places = places[1:] {
			tried := contests[places[0]]
			for _, e := range tried {
				if !slices.Contains(entered, e.of) {
					entered = append(entered, e.of)
				}
			}
			if f := field(r.admit(tried)); len(f) > 0 {
				slices.SortStableFunc(f, func(a, b entrant) int { return cmp.Or(len(a.of.FailedGates)-len(b.of.FailedGates), bySpeed(b, a)) })
				if w.Cells = append(w.Cells, f.ranked()); len(tried) > 1 {
					contested = append(contested, f)
				}
			}
		}
		if len(w.Cells) > 0 {
			w.total(entered, contested)
			r.Workloads = append(r.Workloads, w)
		}
	}
	slices.SortStableFunc(r.Workloads, func(a, b Workload) int { return cmp.Or(cmp.Compare(a.Suite, b.Suite), b.entries()-a.entries()) })
}

func (w Workload) entries() (n int) {
	for _, cell := range w.Cells {
		n += len(cell.Entries)
	}
	return n
}

func (f field) ranked() RankedCell {
	cell, fastest := RankedCell{Name: f[0].name}, slices.MaxFunc(f, bySpeed).speed()
	for i, e := range f {
		cell.Entries = append(cell.Entries, Entry{
			i + 1, e.of.Name, len(e.of.FailedGates), e.speed() / fastest,
			e.sample(throughput).value(), e.sample(firstOutput).value(), e.sample(decode).value(), e.outputTokens(), e.requests(),
		})
	}
	if len(f) > 1 && len(f[0].of.FailedGates) < len(f[1].of.FailedGates) {
		cell.Lead = &Lead{Over: f[1].of.Name, Basis: LeadByGates}
	} else if len(f) > 1 {
		cell.Lead = leadOf(f[0].of.Name, f[1].of.Name, []field{f}, len(f))
	}
	return cell
}

func (w *Workload) total(entered []*Configuration, contested []field) {
	if w.ContestedCells = len(contested); len(contested) == 0 {
		return
	}
	for _, c := range entered {
		s, logs := Standing{Configuration: c.Name, FailedGates: len(c.FailedGates)}, 0.0
		for _, f := range contested {
			e := slices.MinFunc(f, bySpeed)
			if at := f.find(c.Name); at >= 0 {
				e, s.Cells, s.Wins = f[at], s.Cells+1, s.Wins+order(at == 0)
			}
			logs += math.Log(e.speed() / slices.MaxFunc(f, bySpeed).speed())
		}
		if s.Cells > 0 {
			s.Score = new(math.Exp(logs / float64(len(contested))))
		}
		w.Overall = append(w.Overall, s)
	}
	slices.SortStableFunc(w.Overall, func(a, b Standing) int {
		return cmp.Or(a.FailedGates-b.FailedGates, b.Cells-a.Cells, cmp.Compare(*cmp.Or(b.Score, new(0.0)), *cmp.Or(a.Score, new(0.0))))
	})
	for i := range w.Overall {
		w.Overall[i].Rank = i + 1
	}
	switch first, second := w.Overall[0], w.Overall[1]; {
	case first.FailedGates < second.FailedGates:
		w.Lead = &Lead{Over: second.Configuration, Basis: LeadByGates}
	case first.Cells > second.Cells:
		w.Lead = &Lead{Over: second.Configuration, Basis: LeadByCells}
	default:
		w.Lead = leadOf(first.Configuration, second.Configuration, contested, len(entered))
	}
}
