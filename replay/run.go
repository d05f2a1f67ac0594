package replay

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/meter"
)

// Schema names the format of a [Run].
const Schema = "streamgauge.run/v1"

// Run is one suite's result. It holds no prompt, answer or secret. Nil means
// not observed.
type Run struct {
	Schema    string     `json:"schema"`
	ID        string     `json:"run_id"`
	Suite     Suite      `json:"suite"`
	Status    Status     `json:"status"`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at"`
	// Error says why a failed run stopped.
	Error *string `json:"error"`
	// Progress is nil unless the run is going on.
	Progress *Progress `json:"progress"`
	Identity Identity  `json:"identity"`
	Plan     Plan      `json:"plan"`
	// InterleavedWith names the runs that took turns with this one, repeat by repeat.
	InterleavedWith []string `json:"interleaved_with,omitempty"`
	// Imported is nil for a run that was made here.
	Imported *Imported `json:"imported,omitempty"`

	// MaxPromptTokens is the window less the room kept for output.
	MaxPromptTokens *int `json:"max_prompt_tokens"`
	// UsableContextTokens is the largest prompt whose needle was found.
	UsableContextTokens *int `json:"usable_context_tokens"`
	// EffectiveContextTokens is the largest size at which retrieval held up.
	EffectiveContextTokens *int `json:"effective_context_tokens"`
	// Original summarises the recorded traffic that a traffic run made again.
	Original *meter.Summary `json:"original,omitempty"`
	MaxLoads []MaxLoad      `json:"max_loads"`

	Cells  []*Cell  `json:"cells"`
	Rungs  []*Rung  `json:"rungs"`
	Checks []*Check `json:"checks"`

	Samples []Sample `json:"samples"`
	// GPUs is nil where GPUsUnavailable gives the reason.
	GPUs            []GPUPeaks      `json:"gpus"`
	GPUsUnavailable *string         `json:"gpus_unavailable"`
	Warnings        []meter.Warning `json:"warnings"`
}

// Imported says what file a run was read from.
type Imported struct {
	// Shape is "streamgauge", or the kind of another tool's result file.
	Shape  string `json:"shape"`
	SHA256 string `json:"sha256"`
	// Rest is what the file held that a run has no place for.
	Rest json.RawMessage `json:"rest,omitempty"`
}

// Status says how far a run got.
type Status string

// The statuses. A run whose checks failed is still completed.
const (
	StatusPlanned     Status = "planned" // nothing was sent
	StatusRunning     Status = "running"
	StatusCompleted   Status = "completed"
	StatusInterrupted Status = "interrupted"
	StatusFailed      Status = "failed"
)

// Progress says where a run is.
type Progress struct {
	Step string `json:"step"`
	// Requests counts the measured requests that have ended.
	Requests    int      `json:"requests"`
	SecondsLeft *float64 `json:"seconds_left"`
}

// Identity is what the engine says of itself. Only Labels are the user's words.
type Identity struct {
	Upstream string  `json:"upstream"`
	URL      string  `json:"url"`
	Engine   *string `json:"engine"`
	Version  *string `json:"version"`
	Model    *string `json:"model"`
	Window   *int    `json:"window"`
	// Slots is how many requests run at once, if the engine says.
	Slots              *int              `json:"slots,omitempty"`
	StreamgaugeVersion string            `json:"streamgauge_version"`
	Labels             map[string]string `json:"labels"`
	// Command started the engine, if a plan file did that. Keys in it are hidden.
	Command []string `json:"command,omitempty"`
}

// Size sets a prompt's requested size beside its actual one.
type Size struct {
	TargetTokens int `json:"target_tokens"`
	// ClampedTokens is what was aimed at in place of a target beyond the window.
	ClampedTokens *int `json:"clamped_tokens"`
	// ActualTokens is the median of the engine's counts.
	ActualTokens *int `json:"actual_tokens"`
	// SizeVerified says that every count is within 1% or 16 tokens of the aim.
	SizeVerified *bool `json:"size_verified"`
}

func (s Size) aim() int {
	if s.ClampedTokens != nil {
		return *s.ClampedTokens
	}
	return s.TargetTokens
}

// Counts says how some attempts ended.
type Counts struct {
	Attempted int `json:"attempted"`
	Valid     int `json:"valid"`
	// Failures counts the others by class.
	Failures map[string]int `json:"failures"`
}

// Attempt ties a record to its place in a run, with the verdict on its text.
type Attempt struct {
	ID string `json:"id"`
	// Repeat counts from 1.
	Repeat int `json:"repeat"`
	// Failure is empty for a valid attempt.
	Failure      string `json:"failure,omitzero"`
	CanaryPassed *bool  `json:"canary_passed,omitempty"`
	WordsExact   *bool  `json:"words_exact,omitempty"`

	// TargetTokens and OutputTokens are the sizes that a turn of traffic was to have.
	TargetTokens int `json:"target_tokens,omitzero"`
	OutputTokens int `json:"output_tokens,omitzero"`

	// Item names what a gate asked, and Note says more of a failure.
	Item string `json:"item,omitzero"`
	Note string `json:"note,omitzero"`
	// Before and After are the ids of the other requests of an attempt that has several.
	Before []string `json:"before,omitempty"`
	After  []string `json:"after,omitempty"`
}

// Interval is a figure's mean over repeats, with its 95% confidence interval.
type Interval struct {
	Repeats []float64 `json:"repeats"`
	Mean    float64   `json:"mean"`
	Low     float64   `json:"low"`
	High    float64   `json:"high"`
}

// Cell is one prompt size, load and cache state of the capacity suite. Its
// times include any wait inside the runner.
type Cell struct {
	// Configuration is set only in an imported run that holds several.
	Configuration string `json:"configuration,omitzero"`
	Size
	Concurrency   int      `json:"concurrency"`
	Rate          *float64 `json:"rate"`
	Cache         Cache    `json:"cache"`
	CacheVerified *bool    `json:"cache_verified"`

	Counts
	// Partial marks a cell that was stopped in the middle of a repeat.
	Partial bool `json:"partial"`
	// Eligible says that the cell is whole and every attempt valid.
	Eligible bool `json:"eligible"`
	// LiveRequests counts clients' requests that overlapped the cell.
	LiveRequests int `json:"live_requests"`

	WallMS *float64 `json:"wall_ms"`
	// ThroughputTokS is ValidTokS for an eligible cell, and otherwise nil.
	ThroughputTokS *float64 `json:"throughput_tok_s"`
	ValidTokS      *float64 `json:"valid_tok_s"`
	RequestsS      *float64 `json:"requests_s"`
	MeanInFlight   *float64 `json:"mean_in_flight"`
	// SLOMet is the share of all attempts that were valid and within the SLO.
	SLOMet           *float64 `json:"slo_met"`
	GoodputRequestsS *float64 `json:"goodput_requests_s"`

	PrefixCacheHitMean     *float64 `json:"prefix_cache_hit_mean"`
	PrefixCacheHitWeighted *float64 `json:"prefix_cache_hit_weighted"`
	// OutputFixed says that every valid reply had the plan's length.
	OutputFixed    *bool    `json:"output_fixed"`
	CanariesPassed *int     `json:"canaries_passed"`
	WordsAdherence *float64 `json:"words_adherence"`

	Figures meter.Figures `json:"figures"`
	// FiguresByHit splits them into "cold", "partial" and "warm" if any request's
	// hit was not what the cell meant.
	FiguresByHit map[string]meter.Figures `json:"figures_by_hit"`
	Intervals    map[string]Interval      `json:"intervals"`
	Attempts     []Attempt                `json:"attempts"`
}

// String names the cell for people.
func (c *Cell) String() string {
	if c.Cache == CacheTraffic {
		return fmt.Sprintf("traffic x%d", c.Concurrency)
	}
	if c.Rate != nil {
		rate := fmt.Sprintf("%.3g", *c.Rate)
		if *c.Rate >= 100 {
			rate = fmt.Sprintf("%.0f", *c.Rate)
		}
		rate += "/s"
		if c.Concurrency != searchedConcurrency {
			rate += fmt.Sprintf(" x%d", c.Concurrency)
		}
		return fmt.Sprintf("%s %s at %s", units.FormatSize(c.TargetTokens), c.Cache, rate)
	}
	return fmt.Sprintf("%s %s x%d", units.FormatSize(c.TargetTokens), c.Cache, c.Concurrency)
}

// MaxLoad is the highest load at which 95% of attempts met the SLO. Concurrency
// and Rate are both nil if none did.
type MaxLoad struct {
	TargetTokens int      `json:"target_tokens"`
	Cache        Cache    `json:"cache"`
	Concurrency  *int     `json:"concurrency"`
	Rate         *float64 `json:"rate"`
	// Bounded says that a higher load was tried and missed.
	Bounded bool `json:"bounded"`
}

// Rung is one prompt size of the context suite: new prompts, and a follow-up
// turn to each.
type Rung struct {
	Size
	Counts
	LiveRequests   int   `json:"live_requests"`
	ColdVerified   *bool `json:"cold_verified"`
	CachedVerified *bool `json:"cached_verified"`
	OutputFixed    *bool `json:"output_fixed"`

	Cold           meter.Figures       `json:"cold"`
	Cached         meter.Figures       `json:"cached"`
	Intervals      map[string]Interval `json:"intervals"`
	ColdAttempts   []Attempt           `json:"cold_attempts"`
	CachedAttempts []Attempt           `json:"cached_attempts"`
}

// String names the rung for people.
func (r *Rung) String() string { return units.FormatSize(r.TargetTokens) }

// Check is a verdict apart from the timings. One that judges other requests
// has no attempts of its own.
type Check struct {
	Name   string      `json:"name"`
	Status CheckStatus `json:"status"`
	Detail string      `json:"detail"`
	// Group is a gate's: function, session, thinking, retrieval, vision, voice or quality.
	Group string `json:"group,omitzero"`
	// TargetTokens is the prompt size that the check is about, if any, and Depth
	// how far into the prompt its facts were.
	TargetTokens *int     `json:"target_tokens"`
	Depth        *float64 `json:"depth,omitempty"`
	Counts
	PassRate *float64 `json:"pass_rate"`
	// Items counts a gate's distinct questions. Nil for other checks.
	Items *Items `json:"items,omitempty"`
	// Switch is the thinking switch that was observed to work.
	Switch string `json:"switch,omitzero"`
	// Figures cover the attempts that were answered, rightly or not. The voice
	// gate adds "voice.stt_ms", "voice.llm_ms", "voice.tts_ms",
	// "voice.time_to_first_audio_ms" and "voice.turn_ms".
	Figures  meter.Figures `json:"figures"`
	Attempts []Attempt     `json:"attempts"`
}

// String names the check for people.
func (c *Check) String() string {
	name := c.Name
	if c.TargetTokens != nil {
		name += " at " + units.FormatSize(*c.TargetTokens)
	}
	if c.Depth != nil {
		name += fmt.Sprintf(", %.0f%%", *c.Depth*100)
	}
	return name
}

// Items counts questions, since repeating one adds little evidence. An item
// passes if all its attempts do.
type Items struct {
	Distinct int `json:"distinct"`
	Passed   int `json:"passed"`
	// Low and High bound the share that would pass, with 95% confidence.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// CheckStatus is a verdict. Only [CheckFailed] is a failure.
type CheckStatus string

// The verdicts.
const (
	CheckPassed      CheckStatus = "passed"
	CheckFailed      CheckStatus = "failed"
	CheckUnsupported CheckStatus = "unsupported"
	CheckNotRun      CheckStatus = "not_run"
)
