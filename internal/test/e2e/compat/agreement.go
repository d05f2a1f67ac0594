package compat

import (
	"math"
	"slices"
)

// Agreement sets the records of a load tool's requests against what the tool and the engine report of each.
type Agreement struct {
	Requests int `json:"requests"`
	// SameCounts is the number of requests whose prompt, cached and output tokens are the tool's.
	SameCounts int `json:"same_counts"`
	// FirstOutputMS is our median, for scale.
	FirstOutputMS float64 `json:"first_output_ms"`

	// These are ours minus the tool's, in milliseconds. The target is 2 ms or 2%.
	FirstOutput Differences `json:"first_output"`
	EndToEnd    Differences `json:"end_to_end"`
	// These are ours minus theirs, in percent of theirs. The target is 0.5%.
	ToolDecode   Differences `json:"tool_decode"`
	EngineDecode Differences `json:"engine_decode"`
	// EngineTime takes the engine's rate as (N − 1) over its decode time, since llama.cpp divides N by that.
	EngineTime Differences `json:"engine_time"`
}

// Differences summarise one figure over the N requests for which both sides have it.
type Differences struct {
	N        int     `json:"n"`
	OnTarget int     `json:"on_target"`
	Median   float64 `json:"median"`
	// Worst is the farthest from zero.
	Worst float64 `json:"worst"`
}

// A Pair is one figure of one request, as we and the other side measured it.
type Pair struct{ Ours, Theirs float64 }

// CompareTimes takes milliseconds.
func CompareTimes(pairs []Pair) Differences {
	return compare(pairs, func(p Pair) (float64, float64) { return p.Ours - p.Theirs, max(2, p.Theirs*0.02) })
}

// CompareRates takes rates in any one unit.
func CompareRates(pairs []Pair) Differences {
	return compare(pairs, func(p Pair) (float64, float64) { return (p.Ours - p.Theirs) / p.Theirs * 100, 0.5 })
}

func compare(pairs []Pair, measure func(Pair) (difference, allowed float64)) Differences {
	d := Differences{N: len(pairs)}
	var all []float64
	for _, pair := range pairs {
		difference, allowed := measure(pair)
		all = append(all, difference)
		if math.Abs(difference) <= allowed {
			d.OnTarget++
		}
		if math.Abs(difference) > math.Abs(d.Worst) {
			d.Worst = difference
		}
	}
	d.Median = Median(all)
	return d
}

// Median is by nearest rank, and 0 for no values.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}
