package meter

import (
	"cmp"
	"maps"
	"slices"
)

// Summary describes a set of records. Counts cover every request; ratios and
// figures cover those that ended [OutcomeOK] and have the value.
type Summary struct {
	Requests     int                `json:"requests"`
	Outcomes     map[Outcome]int    `json:"outcomes"`
	ErrorClasses map[ErrorClass]int `json:"error_classes"`
	// PrefixCacheHitMean is the mean of each request's ratio.
	PrefixCacheHitMean *float64 `json:"prefix_cache_hit_mean"`
	// PrefixCacheHitWeighted is all cached tokens over all prompt tokens.
	PrefixCacheHitWeighted *float64 `json:"prefix_cache_hit_weighted"`
	// ReasoningShare is reasoning time over end-to-end time, in streams with output.
	ReasoningShare *float64 `json:"reasoning_share"`
	Figures        Figures  `json:"figures"`
	// PercentileError is the largest relative error of a percentile: 0 if exact.
	PercentileError float64 `json:"percentile_error"`
	// Warnings are in order of frequency.
	Warnings []WarningCount `json:"warnings"`
}

// WarningCount says how many requests carried a warning.
type WarningCount struct {
	Warning
	Requests int `json:"requests"`
}

// Tally gathers records for a [Summary]. The zero value is empty and exact.
// Once sketched, encoded or merged it holds sketches, whose size does not grow with the
// number of records and whose percentiles are within 1%.
type Tally struct {
	// Only, if set, names the figures to keep. Fewer merge much faster.
	Only []string

	sums     sums
	fields   map[string]*distribution
	sketched bool
}

// sums are the parts of a tally that simply add up. Their JSON is stored.
type sums struct {
	Outcomes     map[Outcome]int    `json:"outcomes"`
	ErrorClasses map[ErrorClass]int `json:"error_classes"`
	Warnings     map[string]int     `json:"warnings"`
	Cache        ratio              `json:"cache"`
	Reasoning    ratio              `json:"reasoning"`
}

// merge adds another's sums so many times.
func (s *sums) merge(other sums, times int) {
	increaseAll(&s.Outcomes, other.Outcomes, times)
	increaseAll(&s.ErrorClasses, other.ErrorClasses, times)
	increaseAll(&s.Warnings, other.Warnings, times)
	s.Cache.add(float64(times)*other.Cache.Part, float64(times)*other.Cache.Whole)
	s.Reasoning.add(float64(times)*other.Reasoning.Part, float64(times)*other.Reasoning.Whole)
}

type ratio struct {
	Part  float64 `json:"part"`
	Whole float64 `json:"whole"`
}

func (r *ratio) add(part, whole float64) { r.Part, r.Whole = r.Part+part, r.Whole+whole }

func (r ratio) value() *float64 {
	const least = 1e-4 // less is what rounding has left of a difference
	if r.Whole < least {
		return nil
	}
	return new(max(r.Part, 0) / r.Whole)
}

// Add counts a record.
func (t *Tally) Add(r *Record) {
	increase(&t.sums.Outcomes, r.Outcome, 1)
	if r.ErrorClass != nil {
		increase(&t.sums.ErrorClasses, *r.ErrorClass, 1)
	}
	for _, w := range r.Warnings {
		increase(&t.sums.Warnings, w.Code, 1)
	}
	if r.Outcome != OutcomeOK {
		return
	}
	for name, read := range figureFields {
		if !t.keeps(name) {
			continue
		}
		if value := read(r); value != nil {
			t.field(name).add(*value, 1)
		}
	}
	gaps := r.ChunkGapMS
	if t.keeps(chunkGapFigure) && gaps.addsUp() {
		pooled := t.field(chunkGapFigure)
		pooled.merge(totals{gaps.N, *gaps.Mean * float64(gaps.N), *gaps.Min, *gaps.Max})
		for _, pair := range gaps.Histogram {
			pooled.place(bin{min(max(pair[0], *gaps.Min), *gaps.Max), int(pair[1])})
		}
	}
	if r.PrefixCacheHit != nil && r.CachedTokens != nil && r.PromptTokens != nil {
		t.sums.Cache.add(float64(*r.CachedTokens), float64(*r.PromptTokens))
	}
	if r.TimeToFirstOutputMS != nil {
		t.sums.Reasoning.add(*cmp.Or(r.ReasoningMS, new(0.0)), r.E2EMS)
	}
}

func (t *Tally) keeps(figure string) bool { return t.Only == nil || slices.Contains(t.Only, figure) }

func increase[K comparable](counts *map[K]int, key K, n int) {
	if *counts == nil {
		*counts = map[K]int{}
	}
	(*counts)[key] += n
}

// increaseAll adds each count so many times, and keeps none that comes to zero.
func increaseAll[K comparable](counts *map[K]int, by map[K]int, times int) {
	for key, n := range by {
		increase(counts, key, times*n)
		if (*counts)[key] == 0 {
			delete(*counts, key)
		}
	}
}

func (t *Tally) field(name string) *distribution {
	if t.fields == nil {
		t.fields = map[string]*distribution{}
	}
	d := t.fields[name]
	if d == nil {
		d = &distribution{}
		if t.sketched {
			d.compact(rollupAccuracy)
		}
		t.fields[name] = d
	}
	return d
}

// Summary summarises what has been counted so far.
func (t *Tally) Summary() Summary {
	s := Summary{
		Outcomes:               map[Outcome]int{},
		ErrorClasses:           map[ErrorClass]int{},
		PrefixCacheHitWeighted: t.sums.Cache.value(),
		ReasoningShare:         t.sums.Reasoning.value(),
		Figures:                Figures{},
		Warnings:               []WarningCount{},
	}
	increaseAll(&s.Outcomes, t.sums.Outcomes, 1)
	increaseAll(&s.ErrorClasses, t.sums.ErrorClasses, 1)
	for _, n := range s.Outcomes {
		s.Requests += n
	}
	for _, name := range append(slices.Collect(maps.Keys(figureFields)), chunkGapFigure) {
		if t.keeps(name) {
			s.Figures[name] = t.field(name).figure()
		}
	}
	s.PrefixCacheHitMean = s.Figures["prefix_cache_hit"].Mean
	if t.sketched {
		s.PercentileError = rollupAccuracy
	}
	for code, n := range t.sums.Warnings {
		s.Warnings = append(s.Warnings, WarningCount{Warning{code, warningMessages[code]}, n})
	}
	slices.SortFunc(s.Warnings, func(a, b WarningCount) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Code, b.Code))
	})
	return s
}

// SummaryWithout summarises the records that are not among those of a part, which keeps
// the same figures. Both become sketches.
func (t *Tally) SummaryWithout(part *Tally) Summary {
	t.Sketch()
	part.Sketch()
	rest := Tally{Only: t.Only, fields: map[string]*distribution{}, sketched: true}
	rest.sums.merge(t.sums, 1)
	rest.sums.merge(part.sums, -1)
	for name, d := range t.fields {
		rest.fields[name] = d.without(part.field(name))
	}
	return rest.Summary()
}
