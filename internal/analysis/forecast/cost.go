package forecast

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// A timing is what each kind of work costs, with what shows how sure that is.
type timing struct {
	cost    work
	spans   []span
	weights []float64
	// kinds are those that the spans can tell apart.
	kinds []int
	// noise holds the ratios of spans' times to what the costs make of them.
	noise []float64
	// drift is the deviation of the logarithm of the engine's speed, from one stretch of time to the next.
	drift float64
}

// timingOf fits costs that are not negative, by least squares. A span's variance is taken to grow with
// its length, and one far from the fit, such as a model's load, counts for less.
func timingOf(spans []span, batch int) timing {
	t := timing{spans: spans, weights: make([]float64, len(spans))}
	unclear := map[int]bool{workStream: batch < 2, workBatch: batch < 3, workArrivalSize: !showHits(spans)}
	for kind := range kindsOfWork {
		if !unclear[kind] {
			t.kinds = append(t.kinds, kind)
		}
	}
	for i, s := range spans {
		t.weights[i] = 1 / max(s.ms, 1)
	}
	for range 3 {
		t.cost = t.solve(t.weights)
		for i, s := range spans {
			expected := max(s.at(&t.cost), 1)
			t.weights[i] = min(1, expected/math.Abs(s.ms-expected)) / max(expected, s.ms/2)
		}
	}
	t.cost = t.solve(t.weights)
	t.measureNoise()
	return t
}

// showHits reports whether enough prompts were cached to tell the cost of a prompt's size from that of its prefill.
func showHits(spans []span) bool {
	var prompts, prefilled float64
	for _, s := range spans {
		if s.work[workArrival] > 0 {
			prompts, prefilled = prompts+s.work[workArrivalSize], prefilled+s.work[workToken]
		}
	}
	return prefilled < 0.7*prompts
}

// solve drops each kind whose cost comes out negative, and solves again.
func (t timing) solve(weights []float64) (cost work) {
	products, totals := mat.NewSymDense(kindsOfWork, nil), mat.NewVecDense(kindsOfWork, nil)
	for i := range t.spans {
		amounts := mat.NewVecDense(kindsOfWork, t.spans[i].work[:])
		products.SymRankOne(products, weights[i], amounts)
		totals.AddScaledVec(totals, weights[i]*t.spans[i].ms, amounts)
	}
	size := func(kind int) float64 { return math.Sqrt(products.At(kind, kind)) }
	kinds := where(t.kinds, func(kind int) bool { return size(kind) > 0 })
	for len(kinds) > 0 {
		const ridge = 1e-7 // shares a cost among kinds that always come together
		a, b := mat.NewSymDense(len(kinds), nil), mat.NewVecDense(len(kinds), nil)
		for i, row := range kinds {
			b.SetVec(i, totals.AtVec(row)/size(row))
			for j, column := range kinds[:i] {
				a.SetSym(i, j, products.At(row, column)/size(row)/size(column))
			}
			a.SetSym(i, i, 1+ridge)
		}
		var x mat.VecDense
		if x.SolveVec(a, b) != nil {
			break
		}
		scaled := x.RawVector().Data
		if least := slices.Min(scaled); least < 0 {
			at := slices.Index(scaled, least)
			kinds = slices.Delete(kinds, at, at+1)
			continue
		}
		for i, kind := range kinds {
			cost[kind] = scaled[i] / size(kind)
		}
		break
	}
	return cost
}

func (t *timing) measureNoise() {
	const stretches = 6
	var expected, taken [stretches]float64
	lengths := []float64{0}
	for i, s := range t.spans {
		ms := s.at(&t.cost)
		lengths = append(lengths, ms)
		expected[i*stretches/len(t.spans)] += ms
		taken[i*stretches/len(t.spans)] += min(s.ms, 3*ms)
	}
	// A short span's error is mostly that of where it was cut.
	long := quantile(lengths, 0.5)
	for _, s := range t.spans {
		if ms := s.at(&t.cost); ms >= long && ms > 0 {
			t.noise = append(t.noise, min(max(s.ms/ms, 0.5), 3))
		}
	}
	var speeds []float64
	for i := range stretches {
		if expected[i] > 0 {
			speeds = append(speeds, math.Log(taken[i]/expected[i]))
		}
	}
	if len(speeds) > 1 {
		t.drift = stat.StdDev(speeds, nil)
	}
}

// misfit is the share of the spans' time by which the costs miss them.
func (t timing) misfit() float64 {
	var missed, all float64
	for _, s := range t.spans {
		missed, all = missed+math.Abs(s.ms-s.at(&t.cost)), all+s.ms
	}
	return missed / all
}

// resampled gives costs that the spans could have had as well. Neighbours are weighted together,
// since they err together.
func (t timing) resampled(random *rand.Rand) work {
	const blocks = 24
	weights, factor := slices.Clone(t.weights), 0.0
	for i := range weights {
		if i%(len(weights)/blocks+1) == 0 {
			factor = random.ExpFloat64()
		}
		weights[i] *= factor
	}
	return t.solve(weights)
}

// quantile is by nearest rank. It sorts the values.
func quantile(values []float64, share float64) float64 {
	slices.Sort(values)
	return stat.Quantile(share, stat.Empirical, values, nil)
}
