package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/replay"
)

// Forecast writes what was fitted, how well that held, the scenarios, and how much load fits.
func (p Page) Forecast(a forecast.Answer) { writeSections(p, forecastSections(a, p.Now)) }

// OfForecast is a forecast as a page shows it.
func OfForecast(a forecast.Answer) Report {
	r := Report{Name: "Forecast", Title: "Forecast", Sections: pageSections(forecastSections(a, time.Time{}))}
	if a.Requests > 0 {
		r.About = []string{a.Model, "on " + a.Upstream, "from " + plural(a.Requests, "request")}
	}
	return r
}

func forecastSections(a forecast.Answer, now time.Time) []Section {
	holes := holesSection(a.Holes)
	warnings := Section{ID: "warnings", Title: "Bear in mind", Lines: warningLines(a.Warnings)}
	if a.Forecast == nil {
		holes.Title = "No forecast yet"
		return []Section{holes, warnings}
	}
	var subject facts
	subject.add("model", a.Model)
	subject.add("traffic", fmt.Sprintf("%s from %s to %s",
		plural(a.Requests, "request"), clock(*a.Since, now), clock(*a.Until, now)))
	return []Section{
		{Title: "Forecast for " + a.Upstream, Facts: append(subject, fitFacts(a.Fit)...), only: inText},
		loadCurve(a, firstOutput, a.SLO.FirstOutput),
		loadCurve(a, endToEnd, a.SLO.E2E),
		loadCurve(a, interToken, a.SLO.ITL),
		sloCurve(a),
		backtestSection(a.Backtest),
		scenariosSection(a),
		{ID: "fit", Title: "The engine, as fitted", Facts: fitFacts(a.Fit), only: onPage},
		warnings,
		holes,
		headroomSection(a),
	}
}

func fitFacts(fit *forecast.Fit) (f facts) {
	if fit.PrefillTokS != nil {
		f.add("prefill", decimal(*fit.PrefillTokS)+" tok/s for the mean prompt")
	}
	step := millis(fit.StepMS) + " a token alone"
	if fit.Scheduling == forecast.Independent {
		step = millis(fit.StepMS) + " a token, and requests do not slow each other"
	} else if fit.LargestBatch > 1 {
		step += fmt.Sprintf(", and %s with %d at once", millis(fit.BatchStepMS), fit.LargestBatch)
	}
	f.add("decode", step)
	slots := "no limit was met"
	if fit.Slots != nil {
		slots = count(*fit.Slots)
	}
	f.add("slots", slots)
	size := "was not seen to run out"
	if fit.CacheTokens != nil {
		size = "holds " + plural(*fit.CacheTokens, "token")
	}
	f.add("prefix cache", map[forecast.CacheKind]string{
		forecast.CacheOff:   "off, or too small to serve anything",
		forecast.CachePool:  "one pool, which " + size,
		forecast.CacheSlots: "a prompt in each slot, and host memory that " + size,
	}[fit.Cache])
	f.add("drift", "its speed varied by "+percent(fit.Drift))
	return f
}

func (f Figure) estimate(title string, e *forecast.Estimate) Value {
	column := Column{Title: strings.TrimSpace(f.Title() + " " + title), Meaning: f.Meaning}
	if e == nil {
		return column.unknown("The records support no figure.")
	}
	v := column.of(f.Unit.write(e.Value))
	if low, high := f.Unit.write(e.Low), f.Unit.write(e.High); low != high {
		v.Aside = "(" + low + "-" + high + ")"
	}
	return v
}

func backtestSection(b *forecast.Backtest) Section {
	s := Section{
		ID: "backtest", Title: "Backtest",
		About: "Each half of the requests is forecast from a fit to the other half.",
	}
	if b == nil {
		return s
	}
	var t Table
	add := func(f Figure, which string, trial *forecast.Trial) {
		if trial != nil {
			t.add(word("Figure", f.Label+" "+which).key(), number("Recorded", millis(trial.Observed)),
				f.estimate("", &trial.Estimate).titled("Forecast"), number("Error", signed(trial.Error)))
		}
	}
	add(firstOutput, "median", b.FirstOutput.P50)
	add(firstOutput, "p95", b.FirstOutput.P95)
	add(endToEnd, "median", b.E2E.P50)
	add(endToEnd, "p95", b.E2E.P95)
	s.Tables = []Table{t}
	return s
}

func scenariosSection(a forecast.Answer) Section {
	var t Table
	about := "Brackets hold 90% intervals."
	for i, o := range append([]forecast.Outlook{*a.Forecast}, a.WhatIf...) {
		scenario := word("Scenario", scenarioName(o.Scenario)).key()
		scenario.Strong = i == 0
		if o.Support == forecast.Extrapolated {
			scenario.Mark = &Mark{"*", doubt, "It goes beyond what the records show."}
			about = "Brackets hold 90% intervals. * goes beyond what the records show."
		}
		t.add(scenario,
			firstOutput.estimate("median", o.FirstOutput.P50), firstOutput.estimate("p95", o.FirstOutput.P95),
			endToEnd.estimate("median", o.E2E.P50), endToEnd.estimate("p95", o.E2E.P95),
			cacheHit.estimate("", o.CacheHit), sloMet.estimate("", o.SLOMet))
	}
	return Section{ID: "scenarios", Title: "What if", About: about, Tables: []Table{t}}
}

func scenarioName(s forecast.Scenario) string {
	var parts []string
	if s.Scale != 1 {
		parts = append(parts, timesText(s.Scale)+" the load")
	}
	if s.Engines > 1 {
		parts = append(parts, plural(s.Engines, "engine"))
	}
	if s.Slots > 0 {
		parts = append(parts, plural(s.Slots, "slot"))
	}
	if s.CacheTokens > 0 {
		parts = append(parts, "a cache of "+count(s.CacheTokens))
	}
	if s.Fix != "" {
		parts = append(parts, s.Fix+" fixed")
	}
	if parts == nil {
		return "today"
	}
	return strings.Join(parts, ", ")
}

func timesText(scale float64) string {
	digits := 10.0
	if scale < 1 {
		digits = 100
	}
	return strconv.FormatFloat(math.Round(scale*digits)/digits, 'f', -1, 64) + "x"
}

func holesSection(holes []forecast.Hole) Section {
	s := Section{ID: "holes", Title: "What the records do not show"}
	for _, h := range holes {
		s.Lines = append(s.Lines, sentences(doubt, h.Message)...)
		if h.Command != "" {
			s.Commands = append(s.Commands, Line{Text: Printable(h.Command),
				Label: "Measure it while the engine is idle, and then ask again:"})
		}
	}
	return s
}

var bottlenecks = map[forecast.Bottleneck]string{
	forecast.OutOfSlots:   "requests wait for a slot",
	forecast.OutOfMemory:  "requests wait for room in the KV cache",
	forecast.OutOfCache:   "conversations push each other out of the prefix cache",
	forecast.OutOfPrefill: "prefill takes too long",
	forecast.OutOfDecode:  "streams decode too slowly",
}

func headroomSection(a forecast.Answer) Section {
	s := Section{ID: "headroom", Title: "How much fits", leads: true}
	slo, m := limits(a.SLO), a.MaxLoad
	setup := a.Forecast.Scenario
	setup.Scale = 1
	if name := scenarioName(setup); name != "today" {
		s.Title += " with " + name
	}
	say := func(tone Tone, format string, args ...any) {
		s.Notes = append(s.Notes, sentences(tone, fmt.Sprintf(format, args...))...)
	}
	switch {
	case m == nil:
		say(doubt, "The records do not show how much load keeps %s.", slo)
	case m.Value == 0:
		say(bad, "Even at a quarter of today's load, over 5%% of requests miss %s, most often %s. The cause is that %s.",
			slo, m.Limit, bottlenecks[m.Bottleneck])
	case !m.Bounded:
		say(bold, "95%% of requests still keep %s at %s today's load, the most that was tried.", slo, timesText(m.Value))
	default:
		say(bold, "95%% of requests keep %s at up to %s today's load (%s to %s).",
			slo, timesText(m.Value), timesText(m.Low), timesText(m.High))
		say(plain, "Past that, %s, and %s is missed first.", bottlenecks[m.Bottleneck], m.Limit)
	}
	if m != nil && m.Support == forecast.Extrapolated {
		say(doubt, "That goes beyond what the records show.")
	}
	if a.SLO == (replay.SLO{ITL: a.SLO.ITL}) {
		say(doubt, "A request that waits for hours still keeps this SLO. Add a limit on first_output.")
	}
	if a.SLOAssumed {
		say(faint, "No SLO was given, so this one is twice today's p95.")
	}
	if a.Check != "" {
		s.Commands = []Line{{Label: "To check the first scenario on the engine:", Text: Printable(a.Check)}}
	}
	return s
}

// loadCurve draws a figure that the SLO limits, and first output always.
func loadCurve(a forecast.Answer, f Figure, limit replay.Duration) Section {
	if limit == 0 && f != firstOutput {
		return Section{}
	}
	of := func(o forecast.Outlook) forecast.Percentiles[forecast.Estimate] {
		return map[Figure]forecast.Percentiles[forecast.Estimate]{
			firstOutput: o.FirstOutput, endToEnd: o.E2E, interToken: o.ITL,
		}[f]
	}
	chart := curveChart(a, f, float64(limit)/float64(time.Millisecond),
		curveOf(a, "p95", 0, func(o forecast.Outlook) *forecast.Estimate { return of(o).P95 }),
		curveOf(a, "median", 1, func(o forecast.Outlook) *forecast.Estimate { return of(o).P50 }))
	chart.Y.Log = true
	const about = "Whiskers are 90% intervals."
	return Section{Title: f.Title() + " by load", Meaning: f.Meaning, About: about, Layout: layoutCharts, Chart: chart}
}

func sloCurve(a forecast.Answer) Section {
	const needed = 0.95
	chart := curveChart(a, sloMet, needed,
		curveOf(a, "requests", 0, func(o forecast.Outlook) *forecast.Estimate { return o.SLOMet }))
	chart.Y.Max = 1
	for i := range chart.Series[0].Points {
		chart.Series[0].Points[i].Tag = "" // there is no room above 100%
	}
	return Section{Title: "SLO met by load", About: "The load fits while 95% meet it.", Layout: layoutCharts, Chart: chart}
}

// curveChart adds the SLO as a level line, unless that is zero.
func curveChart(a forecast.Answer, f Figure, slo float64, series ...Series) *Chart {
	chart := &Chart{
		Label: f.Title(), X: Axis{Label: "Times today's load", Unit: asRate}, Y: f.axis(), Series: series,
		Empty: "The records support no figure.",
	}
	n := len(a.Curve)
	chart.X.Log = n > 0 && a.Curve[n-1].Scale > 8*a.Curve[0].Scale
	if n > 0 && slo > 0 {
		ends := []Point{{X: a.Curve[0].Scale, Y: &slo}, {X: a.Curve[n-1].Scale, Y: &slo}}
		chart.Series = append(chart.Series, Series{Label: "SLO", Index: 3, Dashed: true, Points: ends})
	}
	return chart
}

func curveOf(a forecast.Answer, label string, index int, of func(forecast.Outlook) *forecast.Estimate) Series {
	s := Series{Label: label, Index: index}
	for _, o := range a.Curve {
		if e := of(o); e != nil {
			point := Point{X: o.Scale, Y: &e.Value, Low: &e.Low, High: &e.High}
			if o.Support == forecast.Extrapolated {
				point.Note = "beyond what the records show"
			}
			if o.Scale == 1 && index == 0 {
				point.Tag = "today"
			}
			s.Points = append(s.Points, point)
		}
	}
	return s
}
