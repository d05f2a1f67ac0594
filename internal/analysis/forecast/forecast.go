package forecast

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	// LeastRequests is what a fit and its backtest need.
	LeastRequests = 20
	// draws is how many plays make an interval.
	draws = 40
)

// A forecaster answers one question.
type forecaster struct {
	Traffic
	question Question
	requests []*request
	// played are those of them that are played, and chosen those of these that are asked about.
	played, chosen []*request
	model          *model
	designs        []design
	answer         Answer
	gaps           gaps
	outlooks       map[Scenario]Outlook
	// sampledFrom is the least scale at which only pieces of the traffic were played, or zero.
	sampledFrom float64
}

// Make answers a valid question. The same records give the same answer. It fails only if ctx ends.
func Make(ctx context.Context, t Traffic, q Question) (Answer, error) {
	f := newForecaster(t, q)
	if f.fit() {
		f.backtest(ctx)
		f.answer.Forecast = new(f.outlook(ctx, f.question.Scenario))
		f.findMaxLoad(ctx)
		for _, s := range f.alternatives() {
			f.answer.WhatIf = append(f.answer.WhatIf, f.outlook(ctx, s))
		}
		f.answer.Check = f.checkCommand()
		f.nameHoles()
	}
	return f.answer, ctx.Err()
}

// Outlooks gives only the figures of some scenarios, or nil if the records support none.
func Outlooks(ctx context.Context, t Traffic, scenarios []Scenario) (all []Outlook) {
	f := newForecaster(t, Question{})
	if !f.fit() {
		return nil
	}
	for _, s := range scenarios {
		all = append(all, f.outlook(ctx, s.withDefaults()))
	}
	return all
}

func (s Scenario) withDefaults() Scenario {
	s.Scale, s.Engines = cmp.Or(s.Scale, 1), cmp.Or(s.Engines, 1)
	return s
}

func newForecaster(t Traffic, q Question) *forecaster {
	q.Scenario, q.Spread = q.withDefaults(), cmp.Or(q.Spread, time.Minute)
	f := &forecaster{Traffic: t, question: q, requests: requestsOf(t), outlooks: map[Scenario]Outlook{}}
	f.played = where(f.requests, func(r *request) bool { return r.played })
	f.chosen = where(f.played, func(r *request) bool { return r.chosen })
	f.answer = Answer{
		Upstream: t.Upstream, Model: t.Model, Requests: len(f.chosen), SLO: q.SLO,
		Curve: []Outlook{}, WhatIf: []Outlook{}, Holes: []Hole{}, Warnings: []meter.Warning{},
	}
	if len(f.chosen) > 0 {
		f.answer.Since, f.answer.Until = &f.chosen[0].record.StartedAt, &f.chosen[len(f.chosen)-1].record.StartedAt
	}
	f.noteRecords()
	return f
}

func (f *forecaster) warn(code, format string, args ...any) {
	f.answer.Warnings = append(f.answer.Warnings, meter.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

func (f *forecaster) modelOf(requests []*request) *model {
	return modelOf(requests, f.Identity, f.Identity.Served(f.Model))
}

// fit is false if the records are too few, or hide the engine's work.
func (f *forecaster) fit() bool {
	if len(f.chosen) < LeastRequests {
		f.lackRequests()
		return false
	}
	f.model = f.modelOf(f.requests)
	if !f.model.isTimed() {
		f.lackTimings()
		return false
	}
	f.designs = f.model.designs()
	f.answer.Fit = f.describe()
	if f.answer.SLO == (replay.SLO{}) {
		f.answer.SLO, f.answer.SLOAssumed = f.twiceToday(), true
	}
	return true
}

func (m *model) isTimed() bool { return len(m.timing.spans) >= LeastRequests/2 && m.cost != work{} }

func (m *model) designs() []design {
	all, random := make([]design, draws), rand.New(rand.NewPCG(1, 0))
	for i := range all {
		all[i] = m.draw(random)
	}
	return all
}

func (f *forecaster) meanPrompt() int {
	total := 0
	for _, r := range f.chosen {
		total += r.prompt
	}
	return total / max(len(f.chosen), 1)
}

func (f *forecaster) describe() *Fit {
	m, prompt := f.model, f.meanPrompt()
	fit := &Fit{
		Scheduling: m.scheduling, LargestBatch: m.batch, Cache: m.cache.kind, Drift: m.timing.drift,
		StepMS: m.stepMS(1, float64(prompt)), BatchStepMS: m.stepMS(m.batch, float64(m.batch*prompt)),
	}
	if m.scheduling == Independent {
		fit.BatchStepMS = fit.StepMS
	}
	var w work
	w.addPrefill(prompt, 0, true)
	if ms := w.at(&m.cost); ms > 0 {
		fit.PrefillTokS = new(1000 * float64(prompt) / ms)
	}
	if m.slotsKnown {
		fit.Slots = &m.slots
	}
	if m.cacheKnown && m.cache.kind != CacheOff {
		fit.CacheTokens = &m.cache.tokens
	}
	return fit
}

func (f *forecaster) twiceToday() (slo replay.SLO) {
	twice := func(values []float64) replay.Duration {
		if len(values) < LeastRequests {
			return 0
		}
		ms := max(2*quantile(values, 0.95), 1)
		unit := math.Pow(10, math.Floor(math.Log10(ms))-1) // two digits
		return replay.Duration(duration(math.Ceil(ms/unit) * unit).Round(100 * time.Microsecond))
	}
	first, total := recordedTimes(f.chosen)
	return replay.SLO{FirstOutput: twice(first), E2E: twice(total)}
}

// alternatives are the changes that are worth showing.
func (f *forecaster) alternatives() (all []Scenario) {
	m := f.model
	with := func(change func(*Scenario)) {
		s := f.question.Scenario
		change(&s)
		all = append(all, s)
	}
	with(func(s *Scenario) { s.Scale *= 2 })
	with(func(s *Scenario) { s.Engines++ })
	with(func(s *Scenario) { s.Scale, s.Engines = 2*s.Scale, s.Engines+1 })
	if m.slotsKnown || f.question.Slots > 0 {
		with(func(s *Scenario) { s.Slots = 2 * cmp.Or(s.Slots, m.slots) })
	}
	if size := cmp.Or(f.question.CacheTokens, orZero(f.answer.Fit.CacheTokens)); size > 0 {
		with(func(s *Scenario) { s.CacheTokens = 2 * size })
	}
	if f.question.Fix == "" {
		for _, cause := range f.costlyBreaks() {
			with(func(s *Scenario) { s.Fix = cause })
		}
	}
	return all
}

// costlyBreaks are the causes of cache misses that make a twentieth of the prefill.
func (f *forecaster) costlyBreaks() []string {
	lost, all := map[string]int{}, 0
	for _, r := range f.chosen {
		all += r.uncached()
		if v := r.record.Cache; v != nil {
			lost[string(v.Cause)] += orZero(v.LostTokens)
		}
	}
	return slices.DeleteFunc(Fixable(), func(cause string) bool { return 20*lost[cause] < all })
}
