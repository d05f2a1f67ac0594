// Package forecast says how an engine would serve more of some recorded traffic, or the same with other
// settings. It fits the cost of the engine's steps to the records, and plays them again through a model of
// its scheduler and its cache. It does no I/O, and docs/forecast.md has the method.
package forecast

import (
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Traffic is what one engine served while it stayed the same.
type Traffic struct {
	Upstream, Model string
	Identity        engine.Identity
	// Records are all of the engine's, in any order. Chosen reports those that are asked about.
	Records []meter.Record
	Chosen  func(*meter.Record) bool
	// Flags are added to the commands that an answer prints.
	Flags []string
}

// Serves reports whether a request for a model is one for the traffic's. An engine that has only one serves it
// under any name.
func (t Traffic) Serves(model string) bool { return model == t.Model || len(t.Identity.Models) == 1 }

// Question is what is asked. Its zero value asks about today.
type Question struct {
	Scenario
	// SLO defaults to twice today's p95 of first output and of the total time.
	SLO replay.SLO
	// Spread is the most by which a copy of the traffic is out of step. The default is a minute.
	Spread time.Duration
}

// Scenario is how things differ from today. Zero values are today's.
type Scenario struct {
	// Scale multiplies the load.
	Scale       float64 `json:"scale"`
	Engines     int     `json:"engines"`
	Slots       int     `json:"slots,omitzero"`
	CacheTokens int     `json:"cache_tokens,omitzero"`
	// Fix is the cause of a finding that is taken to be fixed.
	Fix string `json:"fix,omitzero"`
}

// Answer is a forecast. Its pointers are nil where the records support none, and Holes then say why.
type Answer struct {
	Upstream string `json:"upstream"`
	Model    string `json:"model"`
	// Requests counts those that were played, which began from Since to Until.
	Requests int        `json:"requests"`
	Since    *time.Time `json:"since"`
	Until    *time.Time `json:"until"`
	SLO      replay.SLO `json:"slo"`
	// SLOAssumed says that none was given.
	SLOAssumed bool `json:"slo_assumed"`

	Fit      *Fit      `json:"fit"`
	Backtest *Backtest `json:"backtest"`
	// Forecast is of the question's scenario. MaxLoad and Curve are of that at other scales.
	Forecast *Outlook  `json:"forecast"`
	MaxLoad  *MaxLoad  `json:"max_load"`
	Curve    []Outlook `json:"curve"`
	// WhatIf has that scenario with one more change each.
	WhatIf []Outlook `json:"what_if"`
	// Check is the command that measures the forecast, once the engine is set up as in the scenario.
	Check    string          `json:"check"`
	Holes    []Hole          `json:"holes"`
	Warnings []meter.Warning `json:"warnings"`
}

// Fit is what was learnt of the engine.
type Fit struct {
	Scheduling Scheduling `json:"scheduling"`
	// Slots is nil if no limit was reported or met. LargestBatch is the most streams that were timed together.
	Slots        *int      `json:"slots"`
	LargestBatch int       `json:"largest_batch"`
	Cache        CacheKind `json:"cache"`
	// CacheTokens is nil if the size was neither reported nor met.
	CacheTokens *int `json:"cache_tokens"`
	// These are at the traffic's mean prompt. BatchStepMS is of the largest batch.
	PrefillTokS *float64 `json:"prefill_tok_s"`
	StepMS      float64  `json:"step_ms"`
	BatchStepMS float64  `json:"batch_step_ms"`
	// Drift is how much the engine's speed varied over the records, as a share.
	Drift float64 `json:"drift"`
}

// Estimate is a value with its 90% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Percentiles are nil without enough requests.
type Percentiles[T any] struct {
	P50 *T `json:"p50"`
	P95 *T `json:"p95"`
}

// Trial sets an estimate beside what was recorded. Error is Value over Observed, less 1.
type Trial struct {
	Estimate
	Observed float64 `json:"observed"`
	Error    float64 `json:"error"`
}

// Backtest forecasts each half of the requests from a fit to the other half.
type Backtest struct {
	Requests    int                `json:"requests"`
	FirstOutput Percentiles[Trial] `json:"time_to_first_output_ms"`
	E2E         Percentiles[Trial] `json:"e2e_ms"`
}

// Support says how far the records bear an answer out.
type Support string

// The degrees of support.
const (
	Seen         Support = "seen"
	Extrapolated Support = "extrapolated"
	Unsupported  Support = "unsupported" // it has no figures
)

// Outlook is how the chosen requests would be served in a scenario.
type Outlook struct {
	Scenario
	Support     Support               `json:"support"`
	FirstOutput Percentiles[Estimate] `json:"time_to_first_output_ms"`
	E2E         Percentiles[Estimate] `json:"e2e_ms"`
	ITL         Percentiles[Estimate] `json:"mean_inter_token_latency_ms"`
	CacheHit    *Estimate             `json:"prefix_cache_hit"`
	SLOMet      *Estimate             `json:"slo_met"`

	usage usage
	// misses counts the requests over each limit of the SLO.
	misses [len(limitNames)]int
}

// MaxLoad is the largest scale at which 95% of the chosen requests meet the SLO.
type MaxLoad struct {
	Estimate
	// Bounded is false if the SLO still held at the largest scale that was tried.
	Bounded bool    `json:"bounded"`
	Support Support `json:"support"`
	// Limit is the one of the SLO that most requests then miss, and Bottleneck what gives out.
	Limit      string     `json:"limit,omitzero"`
	Bottleneck Bottleneck `json:"bottleneck,omitzero"`
}

// Bottleneck is what an engine runs out of.
type Bottleneck string

// The bottlenecks.
const (
	OutOfSlots   Bottleneck = "slots"
	OutOfMemory  Bottleneck = "kv_cache"     // running requests fill it
	OutOfCache   Bottleneck = "prefix_cache" // conversations push each other out
	OutOfPrefill Bottleneck = "prefill"
	OutOfDecode  Bottleneck = "decode"
)

// Hole is something that the records do not show. Command, if there is one, measures it.
type Hole struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Command string `json:"command,omitzero"`
}
