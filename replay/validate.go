package replay

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/input/secret"
)

// Limits of a plan, all far above what one machine can serve.
const (
	minContext      = 128
	maxTokens       = 1 << 24
	maxConcurrency  = 4096
	minRate         = 0.001
	maxRate         = 10_000
	maxStepRequests = 100_000
	maxRepeat       = 100
	maxCells        = 1000
	maxLabels       = 64
)

// PlanError is a mistake in a plan.
type PlanError struct {
	// Field is the setting's name in JSON.
	Field   string
	Problem string
}

func (e *PlanError) Error() string { return e.Field + ": " + e.Problem }

// validation keeps the first mistake in each field.
type validation struct{ mistakes []*PlanError }

func (v *validation) require(ok bool, field, format string, args ...any) {
	if !ok && !v.refused(field) {
		v.mistakes = append(v.mistakes, &PlanError{field, fmt.Sprintf(format, args...)})
	}
}

func (v *validation) refused(field string) bool {
	return slices.ContainsFunc(v.mistakes, func(mistake *PlanError) bool { return mistake.Field == field })
}

func (v *validation) first() error {
	if len(v.mistakes) == 0 {
		return nil
	}
	return v.mistakes[0]
}

func within[N int | float64](v *validation, field string, least, most N, values ...N) {
	for i, value := range values {
		v.require(value >= least && value <= most, field, "%v is not between %v and %v", value, least, most)
		v.require(!slices.Contains(values[:i], value), field, "%v is given twice", value)
	}
}

var thinkingLevel = regexp.MustCompile(`^(|on|off|none|minimal|low|medium|high|xhigh|max)$`)

// Validate returns the first mistake as a [*PlanError]. It needs no engine.
func (p Plan) Validate() error { return (&validation{p.Mistakes()}).first() }

// Mistakes has the first in each field.
func (p Plan) Mistakes() []*PlanError {
	var v validation
	suites := []Suite{SuiteContext, SuiteCapacity, SuiteGates, SuiteTraffic}
	v.require(slices.Contains(suites, p.Suite), "suite", "%q is not context, capacity, gates or traffic", p.Suite)
	given := p
	p = p.withDefaults()
	cells := len(p.Contexts) * max(len(p.Concurrency), 1) * max(len(p.Rate), 1) * max(len(p.Cache), 1)
	v.require(cells <= maxCells, "contexts", "the plan has over %d cells; split it", maxCells)
	if v.mistakes != nil {
		return v.mistakes
	}
	within(&v, "contexts", minContext, maxTokens, p.Contexts...)
	within(&v, "window", 0, maxTokens, p.Window)
	within(&v, "requests", 0, maxStepRequests, p.Requests)
	within(&v, "repeat", 1, maxRepeat, p.Repeat)
	within(&v, "words", 0, 100_000, p.Words)
	within(&v, "output_tokens", 0, maxTokens, *p.OutputTokens)
	within(&v, "answer_tokens", 1, maxTokens, p.AnswerTokens)
	within(&v, "reasoning_headroom", 0, maxTokens, *p.ReasoningHeadroom)
	v.require(p.Timeout > 0, "timeout", "it must be positive")
	v.require(p.MaxSilence >= 0, "max_silence", "it must be positive")
	v.require(len(p.Labels) <= maxLabels, "labels", "there are over %d", maxLabels)
	v.require(thinkingLevel.MatchString(p.Thinking), "thinking",
		"%q is not on, off, none, minimal, low, medium, high, xhigh or max", p.Thinking)
	v.extraBody(p.ExtraBody)
	if p.Suite == SuiteGates {
		v.gates(p)
	} else {
		v.require(!p.hasGatesSettings(), "suite", "the plan has settings that only gates takes")
	}
	if p.Suite == SuiteTraffic {
		v.traffic(p)
		given.FindMax = false
		given.SLO = SLO{}
	} else {
		v.require(!p.hasTrafficSettings(), "suite", "the plan has settings that only traffic takes")
	}
	if p.Suite == SuiteCapacity {
		v.capacity(p)
	} else {
		v.require(!given.hasCapacitySettings(), "suite", "the plan has settings that only capacity takes")
	}
	return v.mistakes
}

func (p Plan) hasGatesSettings() bool {
	voice := p.STTUpstream + p.STTModel + p.TTSUpstream + p.TTSModel + p.Voice
	return len(p.Gates) > 0 || p.MinPassRate != 0 || p.SuiteFile != nil || voice != ""
}

func (p Plan) hasTrafficSettings() bool {
	counts := p.Agents + p.Turns + len(p.Trace) + p.Scale + p.Limit
	return p.Recording != Recording{} || counts != 0 || p.MaxIdle != 0 || p.Speed != 0 || p.Spread != 0
}

func (p Plan) hasCapacitySettings() bool {
	counts := len(p.Concurrency) + len(p.Cache) + len(p.Rate) + p.Words
	return counts != 0 || p.Duration != 0 || p.Canary || p.FindMax || p.SLO != SLO{} ||
		p.SharedPrefix != 0 || p.Arrival != "" || p.WordsPolicy != ""
}

func (v *validation) extraBody(body []byte) {
	if len(body) == 0 {
		return
	}
	extra := gjson.ParseBytes(body)
	v.require(gjson.ValidBytes(body) && extra.IsObject(), "extra_body", `it must be a JSON object, like {"top_p":0.95}`)
	instead := map[string]string{
		"model": "set model", "max_tokens": "set output_tokens", "max_completion_tokens": "set output_tokens",
		"messages": "the suite writes them", "stream": "replay always streams", "n": "rates need a single choice",
	}
	for _, field := range slices.Sorted(maps.Keys(instead)) {
		v.require(!extra.Get(field).Exists(), "extra_body", "it cannot hold %s: %s", field, instead[field])
	}
	if !v.refused("extra_body") {
		v.noSecrets(extra)
	}
}

// noSecrets looks at strings only, since a schema may well describe a password.
func (v *validation) noSecrets(parent gjson.Result) {
	parent.ForEach(func(key, value gjson.Result) bool {
		if value.Type == gjson.JSON {
			v.noSecrets(value)
		}
		v.require(value.Type != gjson.String || !secret.IsMentioned(key.Str),
			"extra_body", "a plan is stored, so it cannot hold %s: use --api-key", key.Str)
		return true
	})
}

func (v *validation) capacity(p Plan) {
	within(v, "concurrency", 1, maxConcurrency, p.Concurrency...)
	within(v, "rate", minRate, maxRate, p.Rate...)
	for i, cache := range p.Cache {
		v.require(cache == CacheCold || cache == CacheWarm || cache == CacheShared,
			"cache", "%q is not cold, warm or shared", cache)
		v.require(!slices.Contains(p.Cache[:i], cache), "cache", "%s is given twice", cache)
	}
	if p.SharedPrefix != 0 {
		within(v, "shared_prefix", 0.1, 0.95, p.SharedPrefix)
		v.require(slices.Contains(p.Cache, CacheShared), "shared_prefix", "it needs shared among the cache states")
	}
	v.require(p.Arrival == "" || len(p.Rate) > 0, "arrival", "it needs a rate")
	v.require(slices.Contains([]string{"", arrivalConstant, arrivalPoisson}, p.Arrival),
		"arrival", "%q is not constant or poisson", p.Arrival)
	v.require(p.Duration >= 0, "duration", "it must be positive")
	v.require(p.Duration == 0 || p.Requests == 0, "duration", "give a duration or a number of requests, not both")
	for _, rate := range p.Rate {
		v.require(rate*p.Duration.millis()/1000 <= maxStepRequests,
			"duration", "at rate %v it makes over %d requests; shorten it", rate, maxStepRequests)
	}
	v.require(p.WordsPolicy == "" || p.Words > 0, "words_policy", "it needs a number of words")
	v.require(slices.Contains([]string{"", wordsObserve, wordsStrict}, p.WordsPolicy),
		"words_policy", "%q is not observe or strict", p.WordsPolicy)
	v.require(p.Words == 0 || *p.OutputTokens == 0,
		"words", "a reply of fixed length cannot stop after its words; leave out output_tokens")
	v.slo(p)
	v.require(!p.FindMax || (len(p.Concurrency) == 1 && len(p.Rate) <= 1),
		"find_max", "give one concurrency or one rate to start from")
}

func (v *validation) slo(p Plan) {
	v.require(min(p.SLO.FirstOutput, p.SLO.FirstVisible, p.SLO.ITL, p.SLO.E2E) >= 0,
		"slo", "its limits must be positive")
	v.require(!p.FindMax || p.SLO != SLO{}, "find_max", "it needs an SLO, like first_output=2s,itl=50ms")
}

func (v *validation) gates(p Plan) {
	const minRetrieval = 1024 // its facts take room
	var names []string
	for _, g := range gates {
		names = append(names, g.group, g.name)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range p.Gates {
		v.require(slices.Contains(names, name), "gates", "%q is not one of %s", name, strings.Join(names, ", "))
	}
	within(v, "contexts", minRetrieval, maxTokens, p.Contexts...)
	within(v, "min_pass_rate", 0.01, 1, p.MinPassRate)
	v.require(p.Requests == 0 && *p.OutputTokens == 0, "suite", "gates takes neither requests nor output_tokens")
	v.require(p.SuiteFile != nil || !slices.Contains(p.Gates, gateSuiteFile),
		"gates", "%s needs a suite file", gateSuiteFile)
	if p.SuiteFile != nil {
		v.require(p.selects(gateSuiteFile, groupQuality),
			"gates", "it leaves out the suite file: add %s", gateSuiteFile)
		if mistake, ok := errors.AsType[*PlanError](p.SuiteFile.Validate()); ok {
			v.mistakes = append(v.mistakes, mistake)
		}
	}
}

func (v *validation) traffic(p Plan) {
	recorded := p.Recording != Recording{}
	traced := len(p.Trace) > 0
	v.require(p.Agents > 0 || traced || !p.Since.IsZero(),
		"since", "say what to replay: --since 2h, --agents N or --trace FILE")
	v.require(!traced || !recorded, "trace", "give a trace or filters on recorded traffic, and not both")
	v.require(p.Agents == 0 || (!traced && !recorded && p.Scale+p.Limit == 0),
		"agents", "agents take no recording, trace, scale or limit")
	v.require(p.Agents > 0 || p.Turns == 0, "turns", "it needs agents")
	v.require(p.Until.IsZero() || p.Until.After(p.Since), "until", "it is before since")
	within(v, "agents", 0, searchedConcurrency, p.Agents)
	within(v, "scale", 0, searchedConcurrency, p.Scale)
	within(v, "turns", 0, maxStepRequests/max(p.Agents, 1), p.Turns)
	within(v, "limit", 0, maxStepRequests, p.Limit)
	within(v, "speed", 0.001, 1e6, p.Speed)
	v.require(p.MaxIdle >= 0, "max_idle", "it must be positive")
	v.require(p.Spread >= 0, "spread", "it must be positive")
	v.require(p.Spread == 0 || p.Agents == 0, "spread", "it is for copies, and agents are out of step already")
	v.require(len(p.Contexts)+p.Requests == 0, "suite", "traffic takes neither contexts nor requests")
	v.require(*p.OutputTokens > 0, "output_tokens", "traffic needs replies of a set length")
	v.require(p.Agents > 0 || *p.OutputTokens == *Plan{}.withDefaults().OutputTokens,
		"output_tokens", "it needs agents: other replies keep their own lengths")
	v.slo(p)
}
