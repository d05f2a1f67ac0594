package meter

import (
	"cmp"
	"math"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
)

// Relative errors of sketched percentiles. Stored rollups depend on rollupAccuracy
// and roundingError: sketches of different accuracies do not merge.
const (
	gapAccuracy    = 0.02
	rollupAccuracy = 0.01
	// roundingError is the part of each that is set aside for rounding to four digits.
	roundingError = 0.0006
)

// Figure summarises one numeric field over some records. Percentiles are
// nearest rank. P95 is nil under 20 samples and P99 under 100, where each would
// only be the maximum.
type Figure struct {
	N    int      `json:"n"`
	Mean *float64 `json:"mean"`
	P50  *float64 `json:"p50"`
	P95  *float64 `json:"p95"`
	P99  *float64 `json:"p99"`
	Min  *float64 `json:"min"`
	Max  *float64 `json:"max"`
}

// bin is a value and how often it occurred.
type bin struct {
	value float64
	count int
}

// distribution holds non-negative samples: exactly at first, and as a sketch
// once compacted. Its count, sum and extremes are always exact.
type distribution struct {
	totals
	exact  []bin
	sketch *ddsketch.DDSketch
}

type totals struct {
	N   int     `json:"n"`
	Sum float64 `json:"sum"`
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

func (t *totals) merge(other totals) {
	if t.N == 0 {
		*t = other
	} else if other.N > 0 {
		*t = totals{t.N + other.N, t.Sum + other.Sum, min(t.Min, other.Min), max(t.Max, other.Max)}
	}
}

func (d *distribution) add(value float64, count int) {
	d.merge(totals{count, value * float64(count), value, value})
	d.place(bin{value, count})
}

func (d *distribution) place(b bin) {
	if d.sketch == nil {
		d.exact = append(d.exact, b)
		return
	}
	_ = d.sketch.AddWithCount(b.value, float64(b.count)) // fails only for NaN and infinities
}

func (d *distribution) compact(accuracy float64) {
	if d.sketch != nil {
		return
	}
	d.sketch = newSketch(accuracy)
	for _, b := range d.exact {
		d.place(b)
	}
	d.exact = nil
}

// newSketch makes one whose size no input can raise past maxBins, which span 60 powers of ten.
func newSketch(accuracy float64) *ddsketch.DDSketch {
	const maxBins = 8192
	index, _ := mapping.NewLogarithmicMapping(accuracy - roundingError) // the accuracies are valid constants
	return ddsketch.NewDDSketchFromStoreProvider(index, func() store.Store {
		return store.NewCollapsingLowestDenseStore(maxBins)
	})
}

// without takes some of its samples out of a sketch. An extreme that they may have held becomes an estimate.
func (d *distribution) without(part *distribution) *distribution {
	rest, left := &distribution{}, map[float64]int{}
	for _, b := range d.sketchBins() {
		left[b.value] += b.count
	}
	for _, b := range part.sketchBins() {
		left[b.value] -= b.count
	}
	for value, count := range left {
		if count > 0 {
			rest.add(min(max(value, d.Min), d.Max), count)
		}
	}
	rest.Sum = max(d.Sum-part.Sum, 0)
	if part.N == 0 || part.Min > d.Min {
		rest.Min = d.Min
	}
	if part.N == 0 || part.Max < d.Max {
		rest.Max = d.Max
	}
	return rest
}

// sketchBins has values that are rounded to four digits, in no order.
func (d *distribution) sketchBins() (bins []bin) {
	d.sketch.ForEach(func(value, count float64) bool {
		if value > 0 {
			scale := math.Pow10(3 - int(math.Floor(math.Log10(value))))
			value = math.Round(value*scale) / scale
		}
		bins = append(bins, bin{value, int(count)})
		return false
	})
	return bins
}

// bins returns the samples in order.
func (d *distribution) bins() []bin {
	bins := d.exact
	if d.sketch != nil {
		for _, b := range d.sketchBins() {
			bins = append(bins, bin{min(max(b.value, d.Min), d.Max), b.count})
		}
	}
	slices.SortFunc(bins, func(a, b bin) int { return cmp.Compare(a.value, b.value) })
	return bins
}

func (d *distribution) figure() Figure {
	f := Figure{N: d.N}
	if d.N == 0 {
		return f
	}
	bins := d.bins()
	percentile := func(percent, leastSamples int) *float64 {
		if d.N < leastSamples {
			return nil
		}
		rank := (int64(percent)*int64(d.N) + 99) / 100
		for _, b := range bins {
			rank -= int64(b.count)
			if rank <= 0 {
				return new(b.value)
			}
		}
		return new(d.Max)
	}
	f.Mean, f.Min, f.Max = new(d.Sum/float64(d.N)), new(d.Min), new(d.Max)
	f.P50, f.P95, f.P99 = percentile(50, 1), percentile(95, 20), percentile(99, 100)
	return f
}
