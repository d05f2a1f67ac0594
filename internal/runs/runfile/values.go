package runfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Labels that shapes have a field for.
const (
	labelConfiguration = "configuration"
	labelCandidate     = "candidate"
	labelProfile       = "profile"
	labelGPU           = "gpu"
	labelRecipe        = "recipe"
	labelRecipeParsed  = "recipe_semantic_digest"
	labelRecipeRaw     = "registry_digest"
)

// As in replay, a prompt is cold under coldHit and warm from warmHit on.
const coldHit, warmHit = 0.05, 0.9

// notRecorded is the class of a failure whose cause a file does not give.
const notRecorded = "not_recorded"

func warn(run *replay.Run, code, format string, args ...any) {
	run.Warnings = append(run.Warnings, meter.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// formatCount writes a number for a sentence.
func formatCount[N int | float64](n N) string { return humanize.Comma(int64(math.Round(float64(n)))) }

func orZero[T any](p *T) T { return *cmp.Or(p, new(T)) }

func nilIfZero[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}

func asFloat(n *int) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}

func asInt(x *float64) *int {
	if x == nil {
		return nil
	}
	return new(int(math.Round(*x)))
}

// ratio is a / b, and unknown if either is or b is zero.
func ratio(a, b *float64) *float64 {
	if a == nil || b == nil || *b == 0 {
		return nil
	}
	return new(*a / *b)
}

func plus(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

func seconds(ms *float64) *float64 { return ratio(ms, new(1000.0)) }

func millis(seconds *float64) *float64 {
	if seconds == nil {
		return nil
	}
	return new(*seconds * 1000)
}

// medians makes the figures of n requests from their medians.
func medians(n int, values map[string]*float64) meter.Figures {
	figures := new(meter.Tally).Summary().Figures
	for name, value := range values {
		if value != nil && n == 1 {
			figures[name] = meter.Figure{N: 1, Mean: value, P50: value, Min: value, Max: value}
		} else if value != nil && n > 1 {
			figures[name] = meter.Figure{N: n, P50: value}
		}
	}
	return figures
}

// addCacheFigures works out what follows from the cached tokens of a lone request.
func addCacheFigures(values map[string]*float64) {
	prompt, cached := values["prompt_tokens"], values["cached_tokens"]
	if prompt != nil && cached != nil && *cached <= *prompt {
		values["uncached_tokens"], values["prefix_cache_hit"] = new(*prompt-*cached), ratio(cached, prompt)
		values["uncached_prefill_tok_s"] = ratio(values["uncached_tokens"], seconds(values["time_to_first_output_ms"]))
	}
}

// sizeOf verifies a size as replay does: to within 1% or 16 tokens.
func sizeOf(target int, clamped *int, actual *float64) replay.Size {
	size := replay.Size{TargetTokens: target, ActualTokens: asInt(actual)}
	if clamped != nil && *clamped != target {
		size.ClampedTokens = clamped
	}
	if aim := *cmp.Or(size.ClampedTokens, &target); actual != nil {
		size.SizeVerified = new(math.Abs(*actual-float64(aim)) <= float64(max(aim/100, 16)))
	}
	return size
}

func isFalse(verified *bool) bool { return verified != nil && !*verified }

func countsOf(valid, attempted int) replay.Counts {
	counts := replay.Counts{Attempted: attempted, Valid: valid, Failures: map[string]int{}}
	if valid < attempted {
		counts.Failures[notRecorded] = attempted - valid
	}
	return counts
}

// addCheck gives the run a check of which only the score is known.
func addCheck(run *replay.Run, name, group string, valid, attempted int) *replay.Check {
	c := &replay.Check{
		Name: name, Group: group, Status: replay.CheckNotRun, Detail: "the file has no result",
		Counts: countsOf(valid, attempted), Attempts: []replay.Attempt{},
	}
	if attempted > 0 {
		c.Status = replay.CheckPassed
		c.Detail = fmt.Sprintf("%d of %d", valid, attempted)
		c.PassRate = ratio(asFloat(&valid), asFloat(&attempted))
	}
	if valid < attempted {
		c.Status = replay.CheckFailed
	}
	run.Checks = append(run.Checks, c)
	return c
}

func newRung(size replay.Size, counts replay.Counts) *replay.Rung {
	return &replay.Rung{
		Size: size, Counts: counts, Cold: medians(0, nil), Cached: medians(0, nil),
		Intervals: map[string]replay.Interval{}, ColdAttempts: []replay.Attempt{}, CachedAttempts: []replay.Attempt{},
	}
}

func addOnce[T comparable](list *[]T, value T) {
	if !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}

func setLabels(run *replay.Run, values map[string]*string) {
	for name, value := range values {
		if orZero(value) != "" {
			run.Identity.Labels[name] = *value
		}
	}
}

// SetRecipe labels the run with a launch recipe's digests.
func (e Entry) SetRecipe(raw string, parsed *string) {
	if e.Identity.Labels == nil {
		e.Identity.Labels = map[string]string{}
	}
	e.Identity.Labels[labelRecipeRaw], e.Identity.Labels[labelRecipeParsed] = raw, orZero(parsed)
}

// labelOf returns the first run's value that has the label.
func labelOf(entries []Entry, name string) (value *string) {
	for _, e := range entries {
		value = cmp.Or(value, nilIfZero(e.Identity.Labels[name]))
	}
	return value
}

// oneSubject refuses runs that cannot be about one configuration.
func oneSubject(entries []Entry) error {
	var models, configurations []string
	for _, e := range entries {
		if e.Identity.Model != nil {
			addOnce(&models, *e.Identity.Model)
		}
		if name := e.Identity.Labels[labelConfiguration]; name != "" {
			addOnce(&configurations, name)
		}
		if e.from(ShapeScreening) {
			return errors.New("this shape describes one configuration, and an imported screening holds several")
		}
	}
	if len(models) > 1 || len(configurations) > 1 {
		return fmt.Errorf("this shape describes one configuration, and the runs are of %q: "+
			"export each one's runs apart",
			slices.Concat(configurations, models))
	}
	return nil
}

// gate is some checks taken together.
type gate []*replay.Check

func gateOf(entries []Entry, belongs func(*replay.Check) bool) (g gate) {
	for _, e := range entries {
		for _, c := range e.Checks {
			if belongs(c) {
				g = append(g, c)
			}
		}
	}
	return g
}

func group(entries []Entry, name string) gate {
	return gateOf(entries, func(c *replay.Check) bool { return c.Group == name })
}

func judged(c *replay.Check) bool {
	return c.Status == replay.CheckPassed || c.Status == replay.CheckFailed
}

// status is the worst verdict, and otherwise why there is none.
func (g gate) status() replay.CheckStatus {
	for _, status := range []replay.CheckStatus{replay.CheckFailed, replay.CheckPassed, replay.CheckUnsupported} {
		if slices.ContainsFunc(g, func(c *replay.Check) bool { return c.Status == status }) {
			return status
		}
	}
	return replay.CheckNotRun
}

func (g gate) passed() *bool {
	if !slices.ContainsFunc(g, judged) {
		return nil
	}
	return new(g.status() == replay.CheckPassed)
}

// score is unknown where nothing was judged.
func (g gate) score() (valid, attempted *int) {
	var sum replay.Counts
	for _, c := range g {
		if judged(c) {
			sum.Valid, sum.Attempted = sum.Valid+c.Valid, sum.Attempted+c.Attempted
		}
	}
	if sum.Attempted == 0 {
		return nil, nil
	}
	return &sum.Valid, &sum.Attempted
}

// finishReasons counts those of the gate's attempts. It is nil without their records.
func (g gate) finishReasons(entries []Entry) (counts map[string]int) {
	reasons := map[string]*string{}
	for _, e := range entries {
		for _, r := range e.Records {
			reasons[r.ID] = r.FinishReason
		}
	}
	for _, c := range g {
		for _, a := range c.Attempts {
			if reason := reasons[a.ID]; reason != nil && counts == nil {
				counts = map[string]int{*reason: 1}
			} else if reason != nil {
				counts[*reason]++
			}
		}
	}
	return counts
}

// usage is OpenAI's.
type usage struct {
	CompletionTokens *int `json:"completion_tokens"`
	PromptTokens     *int `json:"prompt_tokens"`
	TotalTokens      *int `json:"total_tokens"`
	Details          struct {
		CachedTokens *int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

func usageOf(f meter.Figures) (u usage) {
	prompt, output := f["prompt_tokens"].P50, f["output_tokens"].P50
	u.CompletionTokens, u.PromptTokens, u.TotalTokens = asInt(output), asInt(prompt), asInt(plus(prompt, output))
	u.Details.CachedTokens = asInt(f["cached_tokens"].P50)
	return u
}
