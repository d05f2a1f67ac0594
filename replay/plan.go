package replay

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/input/units"
)

// Suite names a kind of run.
type Suite string

// The suites.
const (
	SuiteContext  Suite = "context"
	SuiteCapacity Suite = "capacity"
	SuiteGates    Suite = "gates"
	SuiteTraffic  Suite = "traffic"
)

// Cache says what a cell's prompts should find in the prefix cache.
type Cache string

// The cache states.
const (
	CacheCold   Cache = "cold"   // nothing
	CacheWarm   Cache = "warm"   // the whole prompt
	CacheShared Cache = "shared" // a beginning that all prompts share
)

// Plan says what a run sends. Only Suite is required: zero values take their
// defaults, and a run's own plan has them filled in. It never holds a secret.
type Plan struct {
	Suite Suite `json:"suite"`
	// Upstream is an upstream's name. Empty means the first.
	Upstream string            `json:"upstream"`
	Model    string            `json:"model"`
	Labels   map[string]string `json:"labels,omitempty"`
	// Window stands in for the one that the engine reports.
	Window int `json:"window,omitzero"`
	// Seed fixes the text and the arrivals. Nonces are fresh in every run.
	Seed int `json:"seed"`

	// Contexts are prompt sizes in tokens.
	Contexts []int `json:"contexts"`
	// Requests is the number in each repeat of a cell or rung. Zero suits it to each.
	Requests int `json:"requests,omitzero"`
	Repeat   int `json:"repeat,omitzero"`

	// OutputTokens fixes the length of timed replies, reasoning included. With 0
	// they end by themselves, as checked answers always do, within AnswerTokens
	// plus ReasoningHeadroom.
	OutputTokens      *int `json:"output_tokens"`
	AnswerTokens      int  `json:"answer_tokens,omitzero"`
	ReasoningHeadroom *int `json:"reasoning_headroom"`
	// Thinking is "on", "off" or a level of effort. Empty leaves it to the engine.
	Thinking string `json:"thinking,omitzero"`
	// ExtraBody is a JSON object that is merged into every request.
	ExtraBody json.RawMessage `json:"extra_body,omitempty"`

	// MaxSilence is how long the engine may give no output before the run stops. Zero suits it to the load.
	MaxSilence   Duration `json:"max_silence,omitzero"`
	Timeout      Duration `json:"timeout,omitzero"`
	WhenIdle     bool     `json:"when_idle,omitzero"`
	SampleEngine bool     `json:"sample_engine,omitzero"`

	// These are for the gates suite.

	// Gates names gates or groups of them. Empty means all.
	Gates []string `json:"gates,omitempty"`
	// MinPassRate is the share of a gate's attempts that must pass.
	MinPassRate float64    `json:"min_pass_rate,omitzero"`
	SuiteFile   *SuiteFile `json:"suite_file,omitempty"`
	// The voice gate's upstreams default to Upstream, and its models to their first.
	STTUpstream string `json:"stt_upstream,omitzero"`
	STTModel    string `json:"stt_model,omitzero"`
	TTSUpstream string `json:"tts_upstream,omitzero"`
	TTSModel    string `json:"tts_model,omitzero"`
	Voice       string `json:"voice,omitzero"`

	// These are for the traffic suite, which takes one of a recording, Agents and
	// Trace. It also takes SLO and FindMax.

	Recording
	// Agents each take so many Turns.
	Agents int `json:"agents,omitzero"`
	Turns  int `json:"turns,omitzero"`
	// Trace holds the paths of files or folders.
	Trace []string `json:"trace,omitempty"`
	// Scale is the number of independent copies of a recording or trace.
	Scale int `json:"scale,omitzero"`
	// Spread is the most by which a copy's conversations begin later. With zero the copies
	// begin within a second, and so meet each of their requests' twins.
	Spread Duration `json:"spread,omitzero"`
	// MaxIdle shortens longer silences, and Speed then divides all times.
	MaxIdle Duration `json:"max_idle,omitzero"`
	Speed   float64  `json:"speed,omitzero"`
	Limit   int      `json:"limit,omitzero"`

	// These are for the capacity suite.

	// Concurrency is the number of clients, or with Rate the most in flight.
	Concurrency []int   `json:"concurrency,omitempty"`
	Cache       []Cache `json:"cache,omitempty"`
	// SharedPrefix is the share of a prompt that shared cells have in common.
	SharedPrefix float64 `json:"shared_prefix,omitzero"`
	// Rate is in requests a second, and makes the loop open.
	Rate []float64 `json:"rate,omitempty"`
	// Arrival is "constant" or "poisson".
	Arrival  string   `json:"arrival,omitzero"`
	Duration Duration `json:"duration,omitzero"`
	Canary   bool     `json:"canary,omitzero"`
	Words    int      `json:"words,omitzero"`
	// WordsPolicy is "observe" or "strict".
	WordsPolicy string `json:"words_policy,omitzero"`
	SLO         SLO    `json:"slo,omitzero"`
	FindMax     bool   `json:"find_max,omitzero"`

	// Totals is worked out from the rest, and ignored as input. It is nil where
	// the number of requests depends on the engine's speed.
	Totals *Totals `json:"totals"`
}

// SLO holds the limits that a good request keeps. Zero is no limit.
type SLO struct {
	FirstOutput  Duration `json:"first_output,omitzero"`
	FirstVisible Duration `json:"first_visible,omitzero"`
	// ITL limits a request's mean inter-token latency.
	ITL Duration `json:"itl,omitzero"`
	E2E Duration `json:"e2e,omitzero"`
}

// Totals is what a plan sends.
type Totals struct {
	Requests     int `json:"requests"`
	PromptTokens int `json:"prompt_tokens"`
	// OutputTokens is the most that the requests allow.
	OutputTokens int `json:"output_tokens"`
	// SetupRequests warm the engine and fill its cache, and are not in the above.
	SetupRequests int `json:"setup_requests"`

	// These are for traffic. SharedTokens were in earlier prompts, and BestCacheHit
	// is their share: the hit of a cache that never forgets.
	SharedTokens int      `json:"shared_tokens,omitzero"`
	BestCacheHit *float64 `json:"best_cache_hit,omitempty"`
	// LeastSeconds is how long the pauses alone take. Only a dry run has it.
	LeastSeconds float64 `json:"least_seconds,omitzero"`
}

func (t *Totals) add(requests, promptTokens, outputTokens int) {
	t.Requests += requests
	t.PromptTokens += requests * promptTokens
	t.OutputTokens += requests * outputTokens
}

// Duration is written in JSON as people type it, like "1.5s".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := units.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

func (d Duration) millis() float64 { return time.Duration(d).Seconds() * 1000 }

const (
	arrivalConstant = "constant"
	arrivalPoisson  = "poisson"
	wordsObserve    = "observe"
	wordsStrict     = "strict"
)

// withDefaults fills in what does not depend on the engine.
func (p Plan) withDefaults() Plan {
	if p.Suite == SuiteGates {
		p.Repeat = cmp.Or(p.Repeat, 3)
		p.MinPassRate = cmp.Or(p.MinPassRate, 1)
		p.OutputTokens = cmp.Or(p.OutputTokens, new(0))
	}
	p.Repeat = cmp.Or(p.Repeat, 1)
	p.AnswerTokens = cmp.Or(p.AnswerTokens, max(256, 2*p.Words+32))
	p.ReasoningHeadroom = cmp.Or(p.ReasoningHeadroom, new(2048))
	p.Timeout = cmp.Or(p.Timeout, Duration(30*time.Minute))
	p.Totals = nil
	if p.Canary || p.Words > 0 {
		p.OutputTokens = cmp.Or(p.OutputTokens, new(0)) // a fixed length could end within the reasoning
	}
	p.OutputTokens = cmp.Or(p.OutputTokens, new(128))
	if p.Suite == SuiteTraffic && p.Agents > 0 {
		p.Speed = cmp.Or(p.Speed, 1)
		p.Turns = cmp.Or(p.Turns, 8)
	} else if p.Suite == SuiteTraffic {
		p.Speed = cmp.Or(p.Speed, 1)
		p.Scale = cmp.Or(p.Scale, 1)
	}
	if p.Suite != SuiteCapacity {
		p.Contexts = append([]int{}, p.Contexts...) // a list even before the window gives the ladder
		return p
	}

	p.Contexts = orElse(p.Contexts, 2048)
	p.Cache = orElse(p.Cache, CacheCold)
	switch {
	case len(p.Rate) > 0:
		p.Concurrency = orElse(p.Concurrency, searchedConcurrency)
		p.Arrival = cmp.Or(p.Arrival, arrivalConstant)
	case p.FindMax:
		p.Concurrency = orElse(p.Concurrency, 1)
	default:
		p.Concurrency = orElse(p.Concurrency, 1, 4, 16)
	}
	if slices.Contains(p.Cache, CacheShared) {
		p.SharedPrefix = cmp.Or(p.SharedPrefix, 0.5)
	}
	if p.Words > 0 {
		p.WordsPolicy = cmp.Or(p.WordsPolicy, wordsObserve)
	}
	return p
}

func orElse[T any](given []T, defaults ...T) []T {
	if len(given) == 0 {
		return defaults
	}
	return given
}
