package compare

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Difference is something besides speed that the sides do not share. A value is
// nil where that side has none.
type Difference struct {
	// Kind is "identity", "label", "plan" or "traffic".
	Kind      string  `json:"kind"`
	Name      string  `json:"name"`
	Baseline  *string `json:"baseline"`
	Candidate *string `json:"candidate"`
}

const (
	kindIdentity, kindLabel, kindPlan, kindTraffic = "identity", "label", "plan", "traffic"

	configurationLabel = "configuration"
	// driftGap is how long a machine is trusted to stay as it was.
	driftGap = time.Hour
)

// A trait is one thing that is known of a run.
type trait struct{ kind, name string }

var upstreamName = trait{kindIdentity, "upstream"}

var identityTraits = []string{
	"model", "engine", "version", "window", "slots", "upstream", "url", "command", "streamgauge_version",
}

func traitsOf(run *replay.Run) map[trait]string {
	id, all := run.Identity, map[trait]string{}
	text := func(s *string) string {
		if s == nil {
			return ""
		}
		return *s
	}
	number := func(n *int) string {
		if n == nil {
			return ""
		}
		return strconv.Itoa(*n)
	}
	for i, value := range []string{
		text(id.Model), text(id.Engine), text(id.Version), number(id.Window), number(id.Slots),
		id.Upstream, id.URL, strings.Join(id.Command, " "), id.StreamgaugeVersion,
	} {
		all[trait{kindIdentity, identityTraits[i]}] = value
	}
	if _, address, _ := strings.Cut(id.URL, "://"); address == id.Upstream {
		delete(all, upstreamName) // it has no name of its own
	}
	for key, value := range id.Labels {
		if key != RoundLabel || roundOf(run) == "" {
			all[trait{kindLabel, key}] = value
		}
	}
	// Going by the JSON keeps up with new settings. It fails only on a broken extra body.
	plan, _ := json.Marshal(run.Plan)
	for key, value := range gjson.ParseBytes(plan).Map() {
		if value.IsObject() || value.IsArray() {
			value = value.Get(`@pretty:{"sortKeys":true}|@ugly`)
		}
		inIdentity := key == "upstream" || key == "labels" || key == "model" && value.Str == text(id.Model)
		if !inIdentity && key != "totals" {
			all[trait{kindPlan, key}] = value.String()
		}
	}
	if file := run.Plan.SuiteFile; file != nil {
		all[trait{kindPlan, "suite_file"}] = fmt.Sprintf("%s, %d items %.12s", file.Suite, len(file.Evals), file.SHA256)
	}
	maps.DeleteFunc(all, func(_ trait, value string) bool { return value == "" || value == "[]" })
	return all
}

func compareTraits(a, b trait) int {
	if a.kind == kindIdentity && b.kind == kindIdentity {
		return slices.Index(identityTraits, a.name) - slices.Index(identityTraits, b.name)
	}
	return strings.Compare(a.kind+"."+a.name, b.kind+"."+b.name)
}

// varying lists the traits that some do not share.
func varying(all ...map[trait]string) (traits []trait) {
	for _, one := range all {
		for t, value := range one {
			differs := func(other map[trait]string) bool { return other[t] != value }
			if !slices.Contains(traits, t) && slices.ContainsFunc(all, differs) {
				traits = append(traits, t)
			}
		}
	}
	slices.SortFunc(traits, compareTraits)
	return traits
}

// incidental traits name a run or choose its cells, and do not explain a change.
var incidental = map[string][]string{
	kindIdentity: {"upstream", "url", "streamgauge_version"},
	kindLabel:    {configurationLabel},
	kindPlan: {
		"suite", "seed", "repeat", "contexts", "concurrency", "cache", "rate",
		"timeout", "max_silence", "when_idle", "slo", "find_max", "gates",
	},
}

// describe fills in what differs, between the runs of each suite that both sides have.
func (c *Candidate) describe(base, other *configuration) {
	var pairs [][2]*replay.Run
	for _, a := range base.runs {
		if at := slices.IndexFunc(other.runs, func(b *replay.Run) bool { return a.Suite == b.Suite }); at >= 0 {
			pairs = append(pairs, [2]*replay.Run{a, other.runs[at]})
		}
	}
	if pairs == nil {
		pairs = append(pairs, [2]*replay.Run{base.runs[0], other.runs[0]})
	}
	var seen []trait
	var causes []string
	for _, pair := range pairs {
		a, b := traitsOf(pair[0]), traitsOf(pair[1])
		for _, t := range varying(a, b) {
			if slices.Contains(seen, t) {
				continue
			}
			seen = append(seen, t)
			c.Differences = append(c.Differences, Difference{t.kind, t.name, known(a[t]), known(b[t])})
			if !implied(t, a, b) && !slices.Contains(incidental[t.kind], t.name) && !slices.Contains(causes, t.name) {
				causes = append(causes, t.name)
			}
		}
	}
	if len(causes) > 1 {
		c.Warnings = append(c.Warnings, *warning("several_differences",
			"Several things differ (%s), so a change cannot be put down to any one of them.", series(causes)))
	}
	for _, pair := range pairs {
		if w := drift(pair[0], pair[1]); w != nil {
			c.Warnings = append(c.Warnings, *w)
			break
		}
	}
	c.Warnings = append(c.Warnings, runWarnings(slices.Concat(base.runs, other.runs))...)
}

// implied reports a difference that only follows from another, or that one side's run was too old to record.
func implied(t trait, a, b map[trait]string) bool {
	differs := func(name string) bool { return a[trait{kindIdentity, name}] != b[trait{kindIdentity, name}] }
	switch t {
	case trait{kindIdentity, "version"}:
		return differs("engine")
	case trait{kindIdentity, "slots"}:
		return differs("command") || a[t] == "" || b[t] == ""
	case trait{kindIdentity, "window"}: // llama.cpp divides its context among the slots
		slots := trait{kindIdentity, "slots"}
		return differs("slots") && a[slots] != "" && b[slots] != ""
	}
	return false
}

// warnOfOrder is for a verdict on speed that a drift of the machine could have made.
func (c *Candidate) warnOfOrder() {
	const beyondDrift = 1.5
	if slices.ContainsFunc(c.Warnings, func(w meter.Warning) bool { return w.Code == "drift" }) {
		return
	}
	for _, cell := range c.Cells {
		if !cell.Paired && slices.ContainsFunc(cell.Figures, func(f Change) bool {
			return f.Confirmed && max(1+*f.Change, 1/(1+*f.Change)) < beyondDrift
		}) {
			c.Warnings = append(c.Warnings, *warning("not_interleaved", "The sides ran one after the other, so a drift "+
				"of the machine reads as a difference. On the command line they can take turns: give both as "+
				"--upstream, or on one GPU use a screening with rounds."))
			return
		}
	}
}

func known(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}

func drift(a, b *replay.Run) *meter.Warning {
	undated := a.StartedAt.IsZero() || b.StartedAt.IsZero()
	if undated || interleaved(a, b) || a.StartedAt.Sub(b.StartedAt).Abs() <= driftGap {
		return nil
	}
	return warning("drift", "The runs began %s, so the machine may have drifted by more than their repeats show. "+
		"Measure again, close together.", humanize.RelTime(a.StartedAt, b.StartedAt, "apart", "apart"))
}

// runWarnings tells what went wrong with whole runs.
func runWarnings(runs []*replay.Run) (warnings []meter.Warning) {
	for _, run := range runs {
		if run.Status != replay.StatusCompleted {
			warnings = append(warnings, *warning("run_incomplete",
				"Run %s did not complete: its status is %s.", run.ID, run.Status))
		}
		for _, w := range run.Warnings {
			if w.Code == "gpu_throttled" || w.Code == "proxy_starved" {
				warnings = append(warnings, *warning(w.Code, "Run %s: %s", run.ID, w.Message))
			}
		}
	}
	return warnings
}
