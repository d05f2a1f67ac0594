package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

// note gives the run a warning, unless it has one with that code.
func (r *runner) note(code, format string, args ...any) {
	r.mu.Lock()
	known := r.noted(code)
	r.mu.Unlock()
	if !known {
		r.update(func() { r.noteLocked(code, format, args...) })
	}
}

func (r *runner) noted(code string) bool {
	return slices.ContainsFunc(r.notes, func(w meter.Warning) bool { return w.Code == code })
}

func (r *runner) noteLocked(code, format string, args ...any) {
	if !r.noted(code) {
		r.notes = append(r.notes, meter.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

// A subject is a cell or a rung, in the terms that they share.
type subject struct {
	Size
	name                       string
	figures                    meter.Figures
	valid, live                int
	cacheVerified, outputFixed *bool
	cell                       *Cell // nil for a rung
}

func (run *Run) subjects() (all []subject) {
	for _, c := range run.Cells {
		all = append(all, subject{
			Size:          c.Size,
			name:          c.String(),
			figures:       c.Figures,
			valid:         c.Valid,
			live:          c.LiveRequests,
			cacheVerified: c.CacheVerified,
			outputFixed:   c.OutputFixed,
			cell:          c,
		})
	}
	for _, r := range run.Rungs {
		verified := r.CachedVerified
		if isFalse(r.ColdVerified) {
			verified = r.ColdVerified
		}
		all = append(all, subject{
			Size:          r.Size,
			name:          r.String(),
			figures:       r.Cold,
			valid:         len(validOf(r.ColdAttempts)),
			live:          r.LiveRequests,
			cacheVerified: verified,
			outputFixed:   r.OutputFixed,
		})
	}
	return all
}

func isFalse(b *bool) bool { return b != nil && !*b }

// A doubt is a reason not to take some subjects' figures at face value. Its
// message has a place for their names.
type doubt struct {
	code    string
	applies func(Plan, subject) bool
	message string
}

var doubts = []doubt{
	{
		code:    "size_clamped",
		applies: func(_ Plan, s subject) bool { return s.ClampedTokens != nil },
		message: "The target of %s leaves no room in the window, so it was clamped.",
	},
	{
		code:    "size_missed",
		applies: func(_ Plan, s subject) bool { return isFalse(s.SizeVerified) },
		message: "Prompts of %s missed their sizes. The engine may cut long prompts, so give --window; " +
			"and none can be shorter than its template.",
	},
	{
		code:    "usage_missing",
		applies: func(_ Plan, s subject) bool { return s.figures["output_tokens"].N < s.valid },
		message: "The engine sent no token counts for %s, so sizes are guesses and there are no rates.",
	},
	{
		code:    "cache_mismatch",
		applies: func(_ Plan, s subject) bool { return isFalse(s.cacheVerified) },
		message: "The cache hits of %s are not what was meant, so the figures describe another state. " +
			"The prefix cache may be off, too small, or in blocks that are large beside these prompts.",
	},
	{
		code: "cache_mixed",
		applies: func(_ Plan, s subject) bool {
			return s.cell != nil && s.cell.FiguresByHit != nil && !isFalse(s.cacheVerified)
		},
		message: "A few requests of %s had another cache hit than was meant.",
	},
	{
		code: "cache_unverified",
		applies: func(_ Plan, s subject) bool {
			return s.valid > 0 && s.figures["prefix_cache_hit"].N == 0
		},
		message: "The engine reported no cache hits or misses, so the cache state of %s is unverified. " +
			"Its prefix cache may be off, or not reported: `streamgauge doctor` names the flags.",
	},
	{
		code:    "output_not_fixed",
		applies: func(_ Plan, s subject) bool { return isFalse(s.outputFixed) },
		message: "The output length of %s was not fixed, so throughput depends on how long the answers were.",
	},
	{
		code: "no_visible_text",
		applies: func(p Plan, s subject) bool {
			return s.figures["ttft_ms"].N < s.valid && p.Suite != SuiteTraffic
		},
		message: "Some replies of %s ended while still reasoning, and have no first visible time. " +
			"To get it, raise --output-tokens or use --thinking off.",
	},
	{
		code:    "thinking_not_off",
		applies: func(p Plan, s subject) bool { return thinkingOff(p.Thinking) && s.reasoned() },
		message: "Thinking was switched off, but %s reasoned. The model may need another switch: see --extra-body.",
	},
	{
		code: "thinking_not_on",
		applies: func(p Plan, s subject) bool {
			return p.Thinking != "" && !thinkingOff(p.Thinking) && s.valid > 0 && !s.reasoned()
		},
		message: "Thinking was switched on, but no reasoning came in %s.",
	},
	{
		code:    "live_traffic",
		applies: func(_ Plan, s subject) bool { return s.live > 0 },
		message: "Live requests overlapped %s and shared the engine. --when-idle waits for quiet.",
	},
	{
		code: "few_requests",
		applies: func(p Plan, s subject) bool {
			closedLoop := s.cell != nil && s.cell.Rate == nil
			return closedLoop && p.Requests > 0 && p.Requests < s.cell.Concurrency && !p.FindMax
		},
		message: "There are fewer requests than clients in %s, so that concurrency is never reached.",
	},
	{
		code: "search_short",
		applies: func(p Plan, s subject) bool {
			const leastMS = 10_000
			searchedByRate := p.FindMax && s.cell != nil && s.cell.Rate != nil
			return searchedByRate && s.cell.meetsSLO() && *s.cell.WallMS < leastMS*float64(p.Repeat)
		},
		message: "The tries at %s were too short for a backlog to build, so the highest rate may be too high. " +
			"Give a longer --duration.",
	},
	{
		code:    "runner_lag",
		applies: func(_ Plan, s subject) bool { return s.lagged() },
		message: "Requests of %s waited in the runner, at the --concurrency limit or for CPU. " +
			"The wait is part of their times.",
	},
}

const gpuThrottled = "gpu_throttled"

// isDoubt reports whether a warning follows from the figures.
func isDoubt(w meter.Warning) bool {
	return w.Code == gpuThrottled || slices.ContainsFunc(doubts, func(d doubt) bool { return d.code == w.Code })
}

func thinkingOff(thinking string) bool { return thinking == "off" || thinking == "none" }

func (s subject) reasoned() bool {
	most := s.figures["reasoning_characters"].Max
	return most != nil && *most > grade.EmptyThinkBlock
}

// lagged reports a wait that shows beside the time to first output.
func (s subject) lagged() bool {
	const leastMS, share = 20, 0.1
	wait := s.figures["runner_wait_ms"].Max
	first := s.figures["time_to_first_output_ms"].P50
	return wait != nil && first != nil && *wait > max(leastMS, share**first)
}

// doubts gives the warnings that follow from the figures.
func (run *Run) doubts() (warnings []meter.Warning) {
	const mostNames = 4
	subjects := run.subjects()
	for _, d := range doubts {
		var names []string
		for _, s := range subjects {
			if d.applies(run.Plan, s) {
				names = append(names, s.name)
			}
		}
		if more := len(names) - mostNames; more > 0 {
			names = append(names[:mostNames], fmt.Sprintf("%d more", more))
		}
		if len(names) > 0 {
			message := fmt.Sprintf(d.message, english.WordSeries(names, "and"))
			warnings = append(warnings, meter.Warning{Code: d.code, Message: message})
		}
	}
	for _, gpu := range run.GPUs {
		// Running at the power cap is normal under load.
		if slices.ContainsFunc(gpu.Throttled, func(reason string) bool { return reason != engine.PowerCap }) {
			message := fmt.Sprintf("GPU %d was slowed down (%s), so some figures may reflect its cooling or power.",
				gpu.Index, strings.Join(gpu.Throttled, ", "))
			warnings = append(warnings, meter.Warning{Code: gpuThrottled, Message: message})
		}
	}
	return warnings
}
