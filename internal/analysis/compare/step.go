package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// A step is a cell, or one turn of a rung, in the terms that they share.
type step struct {
	place
	run  *replay.Run
	name string
	// configuration is set only in a run that holds several.
	configuration string

	counts        replay.Counts
	eligible      bool
	cacheVerified *bool
	hit           *float64
	live          int
	actualTokens  *int
	throughput    *float64
	figures       meter.Figures
	intervals     map[string]replay.Interval
	prefix        string // of its names in intervals
	// tokenHit is the cache hit by tokens, of a traffic cell alone.
	tokenHit *float64
	// rounds is nil unless it stands for several.
	rounds []step
}

// A place is what two steps must share to be compared.
type place struct {
	suite               replay.Suite
	target, concurrency int
	rate                float64
	cache               replay.Cache
	workload            string
}

func (s step) matches(other step) bool { return s.place == other.place }

const cachedTurn replay.Cache = "cached"

func stepsOf(run *replay.Run) (steps []step) {
	for _, c := range run.Cells {
		steps = append(steps, cellStep(run, c))
	}
	for _, r := range run.Rungs {
		steps = append(steps, turnStep(run, r, replay.CacheCold, r.Cold, r.ColdVerified))
		if r.Cached[firstOutput.field].P50 != nil || r.Valid < r.Attempted || r.Attempted == 0 {
			steps = append(steps, turnStep(run, r, cachedTurn, r.Cached, r.CachedVerified))
		}
	}
	return steps
}

func cellStep(run *replay.Run, c *replay.Cell) step {
	configuration, workload, _ := strings.Cut(c.Configuration, "/")
	suite, verified := replay.SuiteCapacity, c.CacheVerified
	var tokenHit *float64
	if c.Cache == replay.CacheTraffic {
		suite, verified = replay.SuiteTraffic, new(true) // its hits are a result, not a premise
		tokenHit = c.PrefixCacheHitWeighted
	}
	return step{
		place:         place{suite, c.TargetTokens, c.Concurrency, *cmp.Or(c.Rate, new(0.0)), c.Cache, workload},
		run:           run,
		name:          c.String(),
		configuration: configuration,
		counts:        c.Counts,
		eligible:      c.Eligible,
		cacheVerified: verified,
		hit:           c.PrefixCacheHitMean,
		live:          c.LiveRequests,
		actualTokens:  c.ActualTokens,
		throughput:    c.ThroughputTokS,
		figures:       c.Figures,
		intervals:     c.Intervals,
		tokenHit:      tokenHit,
	}
}

func turnStep(run *replay.Run, r *replay.Rung, turn replay.Cache, figures meter.Figures, verified *bool) step {
	return step{
		place:         place{suite: replay.SuiteContext, target: r.TargetTokens, cache: turn},
		run:           run,
		name:          r.String() + " " + string(turn),
		counts:        r.Counts,
		eligible:      r.Valid == r.Attempted,
		cacheVerified: verified,
		hit:           figures["prefix_cache_hit"].Mean,
		live:          r.LiveRequests,
		actualTokens:  r.ActualTokens,
		figures:       figures,
		intervals:     r.Intervals,
		prefix:        string(turn) + ".",
	}
}

func (s step) sample(f figure) sample {
	if s.rounds != nil {
		return s.overRounds(f)
	}
	pooled := s.figures[f.field].P50
	if f == throughput {
		pooled = s.throughput
	}
	return sample{s.intervals[s.prefix+f.field].Repeats, pooled}
}

func (s step) promptTokens() *float64 {
	if s.actualTokens != nil {
		return new(float64(*s.actualTokens))
	}
	return s.figures["prompt_tokens"].Mean
}

func (s step) outputTokens() *float64 { return s.figures["output_tokens"].Mean }

// requests leaves out the other turn, which a rung's counts include.
func (s step) requests() (n int) {
	for _, round := range s.everyRound() {
		if s.suite == replay.SuiteContext {
			n += round.figures[firstOutput.field].N
		} else {
			n += round.counts.Valid
		}
	}
	return n
}

// meanHit is over the rounds.
func (s step) meanHit() *float64 {
	total := 0.0
	for _, round := range s.everyRound() {
		if round.tokenHit == nil {
			return nil
		}
		total += *round.tokenHit
	}
	return new(total / float64(len(s.everyRound())))
}

// Why a cell is not compared or ranked.
const (
	notMeasured     = "not_measured"
	ineligible      = "ineligible"
	cacheMismatch   = "cache_mismatch"
	cacheUnverified = "cache_unverified"
	sizeDiffers     = "size_differs"
)

// whole reports whether it ran to its end with every request valid.
func (s step) whole() bool { return s.counts.Attempted > 0 && s.eligible }

// coldByNonce reports whether its prompts were new, though the engine does not confirm it.
func (s step) coldByNonce() bool {
	return s.whole() && s.cacheVerified == nil && s.cache == replay.CacheCold
}

func (s step) fromAnotherTool() bool {
	return s.run.Imported != nil && s.run.Imported.Shape != "streamgauge"
}

// flaw says why the figures do not describe what the step's name says, or is nil.
func (s step) flaw() *meter.Warning {
	switch {
	case s.counts.Attempted == 0:
		return warning(notMeasured, "it was not measured")
	case !s.eligible && s.counts.Valid == s.counts.Attempted:
		return warning(ineligible, "it was stopped midway")
	case !s.eligible:
		classes := " (" + strings.Join(slices.Sorted(maps.Keys(s.counts.Failures)), ", ") + ")"
		return warning(ineligible, "%d of %d requests failed%s",
			s.counts.Attempted-s.counts.Valid, s.counts.Attempted, strings.TrimSuffix(classes, " ()"))
	case s.cacheVerified == nil:
		return warning(cacheUnverified, "the engine reported no cache hits or misses")
	case !*s.cacheVerified && s.hit != nil:
		return warning(cacheMismatch, "a cache hit of %.0f%% is not %s", *s.hit*100, s.cache)
	case !*s.cacheVerified:
		return warning(cacheMismatch, "the cache hits were not those of %s prompts", s.cache)
	}
	return nil
}

func warning(code, format string, args ...any) *meter.Warning {
	return &meter.Warning{Code: code, Message: fmt.Sprintf(format, args...)}
}
