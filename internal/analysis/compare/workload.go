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
	// Where it is not ranked it gets the slowest's share, or what it measured if that is less. Nil if Cells is 0.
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
	runs = slices.DeleteFunc(slices.Clone(runs), func(run *replay.Run) bool {
		return HoldsSeveral(run) || len(stepsOf(run)) == 0
	})
	traits := map[*replay.Run]map[trait]string{}
	bySuite := map[replay.Suite][]map[trait]string{}
	byLabel := map[string]map[trait]string{}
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
				names[run] = strings.TrimSpace(names[run] + " " + t.describe(traits[run][t]))
			}
		}
	}
	return names
}

// A contest is the entrants that are ranked in one cell, in order.
type contest []entrant

func (e entrant) speed() float64 {
	by := rankedBy(e.suite)
	if by.rate {
		return *e.sample(by).value()
	}
	return 1 / *e.sample(by).value()
}

func (e entrant) hasSpeed() bool { return e.whole() && e.sample(rankedBy(e.suite)).value() != nil }

func bySpeed(a, b entrant) int { return cmp.Compare(a.speed(), b.speed()) }

func (c contest) find(name string) int {
	return slices.IndexFunc(c, func(e entrant) bool { return e.of.Name == name })
}

func comparePlaces(a, b place) int {
	return cmp.Or(
		cmp.Compare(a.suite, b.suite),
		cmp.Compare(a.workload, b.workload),
		cmp.Compare(a.target, b.target),
		trueFirst(a.cache == replay.CacheCold, b.cache == replay.CacheCold),
		cmp.Compare(a.cache, b.cache),
		cmp.Compare(a.rate, b.rate),
		cmp.Compare(a.concurrency, b.concurrency),
	)
}

func (r *Ranking) rank(byPlace map[place][]entrant) {
	var cells [][]entrant // of one workload
	places := slices.SortedFunc(maps.Keys(byPlace), comparePlaces)
	for i, p := range places {
		cells = append(cells, byPlace[p])
		if i == len(places)-1 || places[i+1].suite != p.suite || places[i+1].workload != p.workload {
			r.rankWorkload(p.suite, p.workload, cells)
			cells = nil
		}
	}
	slices.SortStableFunc(r.Workloads, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Suite, b.Suite), b.entries()-a.entries())
	})
}

// rankWorkload adds a workload, unless none of its cells can be ranked.
func (r *Ranking) rankWorkload(suite replay.Suite, name string, cells [][]entrant) {
	w := Workload{Name: name, Suite: suite, By: rankedBy(suite).field, Overall: []Standing{}}
	var contested, attempted []contest
	var entered []*Configuration
	for _, tried := range cells {
		for _, e := range tried {
			if !slices.Contains(entered, e.of) {
				entered = append(entered, e.of)
			}
		}
		c := contest(r.admit(tried))
		if len(c) == 0 {
			continue
		}
		slices.SortStableFunc(c, func(a, b entrant) int {
			return cmp.Or(len(a.of.FailedGates)-len(b.of.FailedGates), bySpeed(b, a))
		})
		w.Cells = append(w.Cells, c.ranked())
		if len(tried) > 1 {
			contested, attempted = append(contested, c), append(attempted, tried)
		}
	}
	if len(contested) > 0 {
		w.rankOverall(entered, contested, attempted)
	}
	if len(w.Cells) > 0 {
		r.Workloads = append(r.Workloads, w)
	}
}

func (w Workload) entries() (n int) {
	for _, cell := range w.Cells {
		n += len(cell.Entries)
	}
	return n
}

func (c contest) ranked() RankedCell {
	cell, fastest := RankedCell{Name: c[0].name}, slices.MaxFunc(c, bySpeed).speed()
	for i, e := range c {
		cell.Entries = append(cell.Entries, Entry{
			Rank:                i + 1,
			Configuration:       e.of.Name,
			FailedGates:         len(e.of.FailedGates),
			Share:               e.speed() / fastest,
			ThroughputTokS:      e.sample(throughput).value(),
			TimeToFirstOutputMS: e.sample(firstOutput).value(),
			DecodeTokS:          e.sample(decode).value(),
			OutputTokens:        e.outputTokens(),
			Requests:            e.requests(),
		})
	}
	if len(c) > 1 && len(c[0].of.FailedGates) < len(c[1].of.FailedGates) {
		cell.Lead = &Lead{Over: c[1].of.Name, Basis: LeadByGates}
	} else if len(c) > 1 {
		cell.Lead = leadOf(c[0].of.Name, c[1].of.Name, []contest{c}, len(c))
	}
	return cell
}

// rankOverall takes each contested cell twice: as it is ranked, and with all that attempted it.
func (w *Workload) rankOverall(entered []*Configuration, contested, attempted []contest) {
	w.ContestedCells = len(contested)
	for _, c := range entered {
		w.Overall = append(w.Overall, standingOf(c, contested, attempted))
	}
	scoreOf := func(s Standing) float64 { return *cmp.Or(s.Score, new(0.0)) }
	slices.SortStableFunc(w.Overall, func(a, b Standing) int {
		return cmp.Or(a.FailedGates-b.FailedGates, b.Cells-a.Cells, cmp.Compare(scoreOf(b), scoreOf(a)))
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

// standingOf leaves the rank to be filled in.
func standingOf(of *Configuration, contested, attempted []contest) Standing {
	s, logs := Standing{Configuration: of.Name, FailedGates: len(of.FailedGates)}, 0.0
	for i, c := range contested {
		e := slices.MinFunc(c, bySpeed)
		at, own := c.find(of.Name), attempted[i].find(of.Name)
		if at >= 0 {
			e = c[at]
			s.Cells++
		} else if own >= 0 && attempted[i][own].hasSpeed() {
			e = slices.MinFunc(contest{e, attempted[i][own]}, bySpeed)
		}
		if at == 0 {
			s.Wins++
		}
		logs += math.Log(e.speed() / slices.MaxFunc(c, bySpeed).speed())
	}
	if s.Cells > 0 {
		s.Score = new(math.Exp(logs / float64(len(contested))))
	}
	return s
}
