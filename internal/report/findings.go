package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/replay"
)

func runFindings(run *replay.Run) []string {
	return slices.Concat(contextFindings(run), needleFinding(run), loadFindings(run), gateFindings(run))
}

func loadFindings(run *replay.Run) []string {
	switch {
	case run.Suite == replay.SuiteTraffic:
		return trafficFindings(run)
	case len(run.Cells) > 0 && run.Cells[0].Configuration != "":
		return []string{screeningFinding(run)}
	}
	var findings []string
	for _, l := range run.MaxLoads {
		findings = append(findings, maxLoadFinding(l))
	}
	return slices.Concat(findings, wordsFinding(run), capacityFindings(run), goodputFinding(run))
}

// trend words how a rate went from one value to another.
func trend(from, to float64) string {
	const steady = 0.02
	if math.Abs(to/from-1) < steady {
		return fmt.Sprintf("holds steady (%s to %s)", decimal(from), decimal(to))
	}
	verb := "falls"
	if to > from {
		verb = "rises"
	}
	return fmt.Sprintf("%s %s (%s to %s)", verb, percent(math.Abs(to/from-1)), decimal(from), decimal(to))
}

func contextFindings(run *replay.Run) (findings []string) {
	decode, prefill := observedIn(run.Rungs, decodeRate, engineDecode).Field, prefillRate.Field
	if decode == engineDecode.Field {
		prefill = enginePrefill.Field
	}
	rungs := where(run.Rungs, func(r *replay.Rung) bool { return r.ActualTokens != nil && r.Cold[decode].P50 != nil })
	if len(rungs) == 0 {
		return nil
	}
	slices.SortFunc(rungs, func(a, b *replay.Rung) int { return *a.ActualTokens - *b.ActualTokens })
	low, high := rungs[0], rungs[len(rungs)-1]
	if low != high {
		finding := fmt.Sprintf("From %s to %s tokens, decode tok/s %s",
			count(*low.ActualTokens), count(*high.ActualTokens), trend(*low.Cold[decode].P50, *high.Cold[decode].P50))
		if from, to := low.Cold[prefill].P50, high.Cold[prefill].P50; from != nil && to != nil {
			finding += " and prefill tok/s " + trend(*from, *to)
		}
		findings = append(findings, finding+".")
	}
	if high.Cached[firstOutput.Field].N > 0 {
		findings = append(findings, fmt.Sprintf(
			"At %s tokens, first output takes %s for a new prompt and %s for the next turn (%s).",
			count(*high.ActualTokens), firstOutput.p50(high.Cold), firstOutput.p50(high.Cached),
			plural(high.Cold[firstOutput.Field].N, "sample")))
	}
	for _, c := range checksThat(run, replay.CheckPassed) {
		if c.Name == "thinking" {
			findings = append(findings, detailed("With thinking on, first output takes "+firstOutput.p50(c.Figures),
				"first visible %s", firstVisible.p50(c.Figures),
				"%s tok/s", decodeRate.Unit.of(c.Figures[decode].P50),
				"%s characters of reasoning", asWhole.of(c.Figures["reasoning_characters"].P50),
				"%s visible", asWhole.of(c.Figures["visible_characters"].P50))+".")
		}
	}
	return findings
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
		return []string{"Usable context is " + count(*usable) + " tokens, the largest prompt whose needle was found; " +
			"at " + units.FormatSize(missed) + " it was not."}
	case usable != nil:
		return []string{"Usable context is at least " + count(*usable) + " tokens: " +
			"the needle was found in the largest prompt that was answered."}
	case missed > 0:
		return []string{"No needle was found, so this run shows no usable context. The timings hold all the same."}
	}
	return nil
}

// capacityFindings draws only on cells that were all valid and not in the wrong cache state.
func capacityFindings(run *replay.Run) []string {
	sound := where(cellsOf(run), namedCell.isSound)
	if len(sound) == 0 {
		return nil
	}
	// The hardest case says the most: the largest prompt, and cold if that was run.
	largest := where(sound, func(c namedCell) bool { return c.TargetTokens == sound[len(sound)-1].TargetTokens })
	light := largest[0]
	alike := where(largest, func(c namedCell) bool { return c.Cache == light.Cache })
	best := slices.MaxFunc(alike, func(a, b namedCell) int { return cmp.Compare(*a.ThroughputTokS, *b.ThroughputTokS) })
	what := "throughput"
	if len(alike) > 1 {
		what = "the best throughput"
	}
	finding := fmt.Sprintf("With %s prompts, %s was %s tok/s at %s",
		promptsOf(best.Cell), what, decimal(*best.ThroughputTokS), best.load)
	if first := firstOutput.p50(best.Figures); first != unknown {
		finding += ", with first output after " + first
	}
	if best.SLOMet != nil && *best.SLOMet < 1 {
		finding += " and " + percent(*best.SLOMet) + " of attempts within the SLO"
	}
	if best != light {
		finding += fmt.Sprintf(". At %s that is %s tok/s and %s",
			light.load, decimal(*light.ThroughputTokS), firstOutput.p50(light.Figures))
	}
	findings := []string{finding + "."}
	for _, c := range largest {
		if light.Cache == replay.CacheCold && c.Cache != light.Cache && c.CacheVerified != nil && c.load == light.load {
			findings = append(findings, fmt.Sprintf("At %s, first output takes %s with a %s cache, against %s cold.",
				c.load, firstOutput.p50(c.Figures), c.Cache, firstOutput.p50(light.Figures)))
		}
	}
	return findings
}

func screeningFinding(run *replay.Run) string {
	cells := cellsOf(run)
	eligible := where(cells, func(c namedCell) bool { return c.Eligible })
	contradicted := where(cells, func(c namedCell) bool { return isFalse(c.CacheVerified) })
	return fmt.Sprintf(
		"%s of %s: %s eligible, and %s in another cache state than was meant. `streamgauge compare %s` ranks them.",
		plural(len(cells), "cell"), plural(len(byArm(cells)), "configuration"),
		count(len(eligible)), count(len(contradicted)), run.ID)
}

func wordsFinding(run *replay.Run) []string {
	var counted, exact int
	for _, c := range run.Cells {
		for _, a := range c.Attempts {
			if a.WordsExact == nil {
				continue
			}
			counted++
			if *a.WordsExact {
				exact++
			}
		}
	}
	if counted == 0 {
		return nil
	}
	length := plural(run.Plan.Words, "word")
	return []string{fmt.Sprintf("%s of %s replies had exactly %s.", count(exact), count(counted), length)}
}

func goodputFinding(run *replay.Run) []string {
	all := where(run.Cells, func(c *replay.Cell) bool { return c.GoodputRequestsS != nil && *c.GoodputRequestsS != 0 })
	if len(all) == 0 {
		return nil
	}
	best := slices.MaxFunc(all, func(a, b *replay.Cell) int {
		return cmp.Compare(*a.GoodputRequestsS, *b.GoodputRequestsS)
	})
	return []string{fmt.Sprintf(
		"Goodput is highest in %s: %s requests a second within the SLO, which is %s of its attempts.",
		nameOf(run, best), goodput.Unit.of(best.GoodputRequestsS), sloMet.Unit.of(best.SLOMet))}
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
