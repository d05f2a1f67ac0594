package forecast

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/streamgauge/streamgauge/meter"
)

// gaps are what the scenarios asked of the engine that the records do not show.
type gaps struct {
	// batch is the most streams that decoded at once, where that was more than were seen.
	batch          int
	prefill, cache bool
	// unplayed is the share of the live requests' time that is in none that are played.
	unplayed float64
}

// matters is the share of a scenario that may rest on what was not seen.
const matters = 0.05

// supportOf judges the plays of a scenario, and notes what they lacked.
func (f *forecaster) supportOf(s Scenario, t *tally) Support {
	m, support := f.model, Seen
	if f.gaps.unplayed > matters {
		support = Extrapolated
	}
	hits := orZero(estimateOf(t.hits))
	if !m.cacheKnown && s.CacheTokens == 0 && hits.High-hits.Low > 2*matters {
		f.gaps.cache, support = true, Extrapolated
	}
	if float64(t.beyond) > matters*float64(t.tokens) {
		f.gaps.prefill, support = true, Extrapolated
	}
	if t.usage.beyond > matters*t.usage.total() {
		f.gaps.batch, support = max(f.gaps.batch, t.usage.batch), Extrapolated
		if m.batch == 1 {
			return Unsupported
		}
	}
	return support
}

func (f *forecaster) addHole(code, command, format string, args ...any) {
	f.answer.Holes = append(f.answer.Holes, Hole{code, fmt.Sprintf(format, args...), command})
}

func (f *forecaster) nameHoles() {
	m := f.model
	switch {
	case f.gaps.batch == 0:
	case m.batch > 1:
		f.addHole("batch", f.batchCommand(), "No more than %d streams were timed at once, so the cost of more is "+
			"extrapolated%s.", m.batch, map[bool]string{false: ", and the engine may have a limit on them"}[m.slotsKnown])
	case m.slots == 1:
		f.addHole("batch", "", "The engine runs one request at a time, so nothing shows what more slots would do. "+
			"`streamgauge tune` tries them.")
	default:
		f.addHole("batch", f.batchCommand(), "No two streams were timed at once, so nothing shows how they share the engine.")
	}
	if f.gaps.unplayed > matters {
		f.addHole("other_load", "", "Requests that cannot be played, such as another model's or those that were abandoned, "+
			"took %.0f%% of the time. Their load is left out, so less fits than is forecast.", 100*f.gaps.unplayed)
	}
	if f.sampledFrom > 0 {
		f.warn("traffic_sampled", "From %.3g times the load on, only pieces of the traffic are played, "+
			"so a long overload looks milder than it would be.", f.sampledFrom)
	}
	if f.gaps.prefill {
		longest := slices.MaxFunc(f.chosen, func(a, b *request) int { return a.prompt - b.prompt }).prompt
		f.addHole("prefill", f.command("context", "--contexts", strconv.Itoa(max(longest, 256)), "--requests", "2"),
			"The longest prefill had %d tokens, so the cost of longer ones is extrapolated.", m.longestPrefill)
	}
	if f.gaps.cache {
		f.addHole("cache", "", "The cache was never seen to run out, so its size is a guess, of %d tokens or more. "+
			"Give it with --cache-tokens.", m.leastCache)
	}
}

func (f *forecaster) lackRequests() {
	f.addHole("requests", "", "A forecast needs %d whole generations with token counts, and there are %d. "+
		"Send more traffic through `streamgauge serve`, or give a longer --since.", LeastRequests, len(f.chosen))
}

func (f *forecaster) lackTimings() {
	f.addHole("timings", f.batchCommand(), "The records do not show where the engine's time went: replies that are "+
		"not streamed, or have no token counts, overlap nearly all the time.")
}

// batchCommand times batches of each size up to what was needed.
func (f *forecaster) batchCommand() string {
	const mostStreams = 64
	sizes, most := []string{"1"}, 1
	for most < min(max(f.gaps.batch, 4), mostStreams) {
		most *= 2
		sizes = append(sizes, strconv.Itoa(most))
	}
	return f.command("capacity", "--contexts", strconv.Itoa(min(max(f.meanPrompt(), 256), 2048)),
		"--concurrency", strings.Join(sizes, ","), "--requests", strconv.Itoa(most), "--output-tokens", "32")
}

// command names the upstream as the records do, so that a later forecast finds what it measures.
func (f *forecaster) command(suite string, flags ...string) string {
	upstream := cmp.Or(f.Identity.URL, "URL")
	if !strings.HasSuffix(upstream, "://"+f.Upstream) {
		upstream = f.Upstream + "=" + upstream
	}
	words := []string{"streamgauge", "replay", suite, "--upstream", upstream}
	if len(f.Identity.Models) > 1 {
		words = append(words, "--model", f.Model)
	}
	return shellquote.Join(slices.Concat(words, flags, f.Flags)...)
}

// checkCommand is empty for what a replay cannot do.
func (f *forecaster) checkCommand() string {
	q := f.question
	live := !slices.ContainsFunc(f.chosen, func(r *request) bool { return r.record.Source != meter.SourceLive })
	if !live || len(f.chosen) < len(f.played) || q.Engines > 1 || q.Fix != "" || q.Scale != math.Trunc(q.Scale) {
		return ""
	}
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	flags := []string{
		"--from-upstream", f.Upstream,
		"--since", stamp(*f.answer.Since), "--until", stamp(f.answer.Until.Add(time.Second)),
	}
	if q.Scale > 1 {
		flags = append(flags, "--scale", fmt.Sprint(q.Scale), "--spread", q.Spread.String())
	}
	return f.command("traffic", flags...)
}

// noteRecords says what the records leave out.
func (f *forecaster) noteRecords() {
	var liveMS float64
	for _, r := range f.requests {
		if r.played || r.record.Source == meter.SourceLive {
			liveMS += r.record.E2EMS
		}
		if !r.played && r.record.Source == meter.SourceLive {
			f.gaps.unplayed += r.record.E2EMS
		}
	}
	f.gaps.unplayed /= max(liveMS, 1)
	all := 0
	for i := range f.Records {
		if f.Chosen(&f.Records[i]) {
			all++
		}
	}
	if left := all - len(f.chosen); left > 0 {
		f.warn("requests_left_out", "%d of %d requests are left out with their load, since they failed, generated "+
			"no text or have no token counts. `serve --ask-usage` gets counts.", left, all)
	}
	silent := where(f.chosen, func(r *request) bool { return r.record.CachedTokens == nil })
	if 2*len(silent) > len(f.chosen) {
		f.warn("cache_assumed", "The engine does not say what it had cached, so every shared prefix is taken to "+
			"have been. `streamgauge doctor` names the flag.")
	}
	if others := len(f.played) - len(f.chosen); others > 0 {
		f.warn("other_traffic", "Other requests shared the engine (%d). They are played too, at today's load.", others)
	}
}
