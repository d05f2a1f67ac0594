package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

// change words how a figure went from one value to another.
func change(u unit, from, to float64) string {
	const steady = 0.02
	if math.Abs(to/from-1) < steady {
		return fmt.Sprintf("holds steady (%s to %s)", u(from), u(to))
	}
	verb := "falls"
	if to > from {
		verb = "rises"
	}
	return fmt.Sprintf("%s %s (%s to %s)", verb, percent(math.Abs(to/from-1)), u(from), u(to))
}

func contextFindings(run *replay.Run) (findings []string) {
	decode, prefill := decodeRate.field, prefillRate.field
	if !slices.ContainsFunc(run.Rungs, func(r *replay.Rung) bool { return r.Cold[decode].N > 0 }) {
		decode, prefill = engineDecode.field, enginePrefill.field // an imported ladder has no others
	}
	rungs := slices.DeleteFunc(slices.Clone(run.Rungs), func(r *replay.Rung) bool {
		return r.ActualTokens == nil || r.Cold[decode].P50 == nil
	})
	if len(rungs) == 0 {
		return needleFinding(run)
	}
	slices.SortFunc(rungs, func(a, b *replay.Rung) int { return *a.ActualTokens - *b.ActualTokens })
	low, high := rungs[0], rungs[len(rungs)-1]
	if low != high {
		finding := fmt.Sprintf("From %s to %s tokens, decode tok/s %s", count(*low.ActualTokens), count(*high.ActualTokens),
			change(decimal, *low.Cold[decode].P50, *high.Cold[decode].P50))
		if from, to := low.Cold[prefill].P50, high.Cold[prefill].P50; from != nil && to != nil {
			finding += " and prefill tok/s " + change(decimal, *from, *to)
		}
		findings = append(findings, finding+".")
	}
	if high.Cached[firstOutput.field].N > 0 {
		findings = append(findings, fmt.Sprintf("At %s tokens, first output takes %s for a new prompt and %s for the next turn (%s).",
			count(*high.ActualTokens), firstOutput.p50(high.Cold), firstOutput.p50(high.Cached), plural(high.Cold[firstOutput.field].N, "sample")))
	}
	for _, c := range run.Checks {
		if c.Name == "thinking" && c.Status == replay.CheckPassed {
			findings = append(findings, detailed("With thinking on, first output takes "+firstOutput.p50(c.Figures),
				"first visible %s", firstVisible.p50(c.Figures), "%s tok/s", decodeRate.unit.of(c.Figures[decode].P50),
				"%s characters of reasoning", unit(whole).of(c.Figures["reasoning_characters"].P50),
				"%s visible", unit(whole).of(c.Figures["visible_characters"].P50))+".")
		}
	}
	return append(findings, needleFinding(run)...)
}

// needleFinding speaks of a limit only where a needle was asked for and missed.
func needleFinding(run *replay.Run) []string {
	var found, missed int // the largest targets
	for _, c := range run.Checks {
		switch {
		case c.Name != "needle" || c.TargetTokens == nil:
		case c.Status == replay.CheckPassed:
			found = max(found, *c.TargetTokens)
		case c.Status == replay.CheckFailed:
			missed = max(missed, *c.TargetTokens)
		}
	}
	switch usable := run.UsableContextTokens; {
	case usable != nil && missed > found:
		return []string{fmt.Sprintf("Usable context is %s tokens, the largest prompt whose needle was found; at %s it was not.",
			count(*usable), units.FormatSize(missed))}
	case usable != nil:
		return []string{fmt.Sprintf("Usable context is at least %s tokens: the needle was found in the largest prompt that was answered.", count(*usable))}
	case missed > 0:
		return []string{"No needle was found, so this run shows no usable context. The timings hold all the same."}
	}
	return nil
}

// capacityFindings draws only on cells that were all valid and not in the wrong cache state.
func capacityFindings(run *replay.Run) (findings []string) {
	if len(run.Cells) > 0 && run.Cells[0].Configuration != "" {
		return screeningFinding(run)
	}
	for _, l := range run.MaxLoads {
		findings = append(findings, maxLoadFinding(l))
	}
	findings = append(findings, wordsFinding(run)...)
	sound := slices.DeleteFunc(slices.Clone(run.Cells), func(c *replay.Cell) bool {
		return c.ThroughputTokS == nil || (c.CacheVerified != nil && !*c.CacheVerified)
	})
	if len(sound) == 0 {
		return findings
	}
	// The hardest case says the most: the largest prompt, and cold if that was run.
	slices.SortStableFunc(sound, func(a, b *replay.Cell) int {
		return cmp.Or(b.TargetTokens-a.TargetTokens, cmp.Compare(a.Cache, b.Cache), cmp.Compare(loadOf(a), loadOf(b)))
	})
	light, best, what := sound[0], sound[0], "throughput"
	for _, c := range sound[1:] {
		if c.TargetTokens == light.TargetTokens && c.Cache == light.Cache {
			if what = "the best throughput"; *c.ThroughputTokS > *best.ThroughputTokS {
				best = c
			}
		}
	}
	finding := fmt.Sprintf("With %s %s prompts, %s was %s tok/s at %s",
		units.FormatSize(best.TargetTokens), best.Cache, what, decimal(*best.ThroughputTokS), loadText(run.Plan, best))
	if first := firstOutput.p50(best.Figures); first != unknown {
		finding += ", with first output after " + first
	}
	if best.SLOMet != nil && *best.SLOMet < 1 {
		finding += " and " + percent(*best.SLOMet) + " of attempts within the SLO"
	}
	if best != light {
		finding += fmt.Sprintf(". At %s that is %s tok/s and %s", loadText(run.Plan, light), decimal(*light.ThroughputTokS), firstOutput.p50(light.Figures))
	}
	findings = append(findings, finding+".")
	for _, c := range sound {
		if light.Cache == replay.CacheCold && c.Cache != light.Cache && c.CacheVerified != nil && c.TargetTokens == light.TargetTokens &&
			loadText(run.Plan, c) == loadText(run.Plan, light) {
			findings = append(findings, fmt.Sprintf("At %s, first output takes %s with a %s cache, against %s cold.",
				loadText(run.Plan, c), firstOutput.p50(c.Figures), c.Cache, firstOutput.p50(light.Figures)))
		}
	}
	return append(findings, goodputFinding(run)...)
}

func screeningFinding(run *replay.Run) []string {
	arms, eligible, contradicted := map[string]bool{}, 0, 0
	for _, c := range run.Cells {
		arm, _ := armOf(c)
		if arms[arm] = true; c.Eligible {
			eligible++
		}
		if c.CacheVerified != nil && !*c.CacheVerified {
			contradicted++
		}
	}
	return []string{fmt.Sprintf("%s of %s: %s eligible, and %s in another cache state than was meant. `streamgauge compare %s` ranks them.",
		plural(len(run.Cells), "cell"), plural(len(arms), "configuration"), count(eligible), count(contradicted), run.ID)}
}

func wordsFinding(run *replay.Run) []string {
	var counted, exact int
	for _, c := range run.Cells {
		for _, a := range c.Attempts {
			if a.WordsExact != nil {
				if counted++; *a.WordsExact {
					exact++
				}
			}
		}
	}
	if counted == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s of %s replies had exactly %s.", count(exact), count(counted), plural(run.Plan.Words, "word"))}
}

func goodputFinding(run *replay.Run) []string {
	all := slices.DeleteFunc(slices.Clone(run.Cells), func(c *replay.Cell) bool { return c.GoodputRequestsS == nil || *c.GoodputRequestsS == 0 })
	if len(all) == 0 {
		return nil
	}
	best := slices.MaxFunc(all, func(a, b *replay.Cell) int { return cmp.Compare(*a.GoodputRequestsS, *b.GoodputRequestsS) })
	return []string{fmt.Sprintf("Goodput is highest in %s: %s requests a second within the SLO, which is %s of its attempts.",
		nameOf(run, best), requestRate(*best.GoodputRequestsS), unit(percent).of(best.SLOMet))}
}

func maxLoadFinding(l replay.MaxLoad) string {
	with := fmt.Sprintf("With %s %s prompts, ", units.FormatSize(l.TargetTokens), l.Cache)
	var load string
	switch {
	case l.Rate != nil:
		load = requestRate(*l.Rate) + " requests a second"
	case l.Concurrency != nil:
		load = "a concurrency of " + count(*l.Concurrency)
	default:
		return with + "no load that was tried met the SLO."
	}
	if !l.Bounded {
		return with + "the SLO still holds at " + load + ", the highest that was tried."
	}
	return with + "the SLO holds for 95% of attempts up to " + load + "."
}
