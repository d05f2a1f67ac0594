package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/streamgauge/streamgauge/replay"
)

// RoundLabel numbers the runs of a configuration that took turns with others, each from a new start of
// its engine. The rounds of a cell stand in for its repeats.
const RoundLabel = "round"

func roundOf(run *replay.Run) string {
	if run.Identity.Labels[configurationLabel] == "" {
		return ""
	}
	return run.Identity.Labels[RoundLabel]
}

// takes reports whether another step is a further round of this one.
func (s step) takes(other step) bool {
	taken := func(earlier step) bool { return roundOf(earlier.run) == roundOf(other.run) }
	return roundOf(s.run) != "" && roundOf(other.run) != "" && !slices.ContainsFunc(s.everyRound(), taken)
}

func (s step) everyRound() []step {
	if s.rounds == nil {
		return []step{s}
	}
	return s.rounds
}

// with adds a round. What is wrong with any round is wrong with all.
func (s step) with(round step) step {
	rounds := append(slices.Clone(s.everyRound()), round)
	slices.SortStableFunc(rounds, func(a, b step) int { return a.run.StartedAt.Compare(b.run.StartedAt) })
	if s.flaw() == nil && round.flaw() != nil {
		s, round = round, s
	}
	s.rounds, s.live = rounds, s.live+round.live
	return s
}

// overRounds takes each round's figure as a repeat, and their geometric mean as the figure.
func (s step) overRounds(f figure) (all sample) {
	for _, round := range s.rounds {
		value := round.sample(f).value()
		if value == nil {
			return sample{}
		}
		all.repeats = append(all.repeats, *value)
	}
	all.pooled = new(math.Exp(stat.Mean(all.logs(), nil)))
	return all
}

// paired reports whether two steps took turns, by repeats or by rounds.
func paired(a, b step) bool {
	if len(a.rounds) == 0 || len(a.rounds) != len(b.rounds) {
		return interleaved(a.run, b.run)
	}
	for i := range len(a.rounds) - 1 {
		before := func(x, y step) bool { return x.run.StartedAt.Before(y.run.StartedAt) }
		if !before(a.rounds[i], b.rounds[i+1]) || !before(b.rounds[i], a.rounds[i+1]) {
			return false
		}
	}
	return true
}

// OfRounds judges a figure that was taken once in each of the same rounds. A rate is better when it is higher.
func OfRounds(field string, rate bool, baseline, candidate []float64) Change {
	return changeOf(figure{field: field, rate: rate}, sample{repeats: baseline}, sample{repeats: candidate}, true)
}
