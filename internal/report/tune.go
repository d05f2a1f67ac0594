package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/internal/runs/tune"
)

// Tuning writes the ranges, the trials, the proof, and last the command to use. A dry run has only the first.
func (p Page) Tuning(r tune.Result) {
	sections := []Section{tuningSetup(r, p.Now), tuningRanges(r.Ranges)}
	if r.Goal != nil {
		sections = append(sections, trialsSection(r))
		if r.Comparison != nil {
			speed := speedSection(r.Comparison.Candidates[0])
			speed.Title = "In fresh rounds, with the start as the baseline"
			sections = append(sections, speed, comparedGates(r.Comparison.Candidates[0]))
		}
		sections = append(sections, tuningVerdict(r))
	}
	writeSections(p, sections)
}

func commandLine(words []string) string {
	return Printable(strings.ReplaceAll(shellquote.Join(words...), shellquote.Join(launch.PortMark), launch.PortMark))
}

func seconds(s float64) string {
	return time.Duration(s * float64(time.Second)).Round(time.Second).String()
}

func tuningSetup(r tune.Result, now time.Time) Section {
	var f facts
	f.add("command", commandLine(r.Start))
	if p := r.Plan; p.Totals != nil && !p.Since.IsZero() {
		f.add("traffic", fmt.Sprintf("%s in a trial, as recorded from %s to %s",
			plural(p.Totals.Requests, "request"), clock(p.Since, now), clock(p.Until, now)))
	} else if p.Totals != nil {
		f.add("traffic", plural(p.Totals.Requests, "request")+" in a trial")
	}
	f.add("SLO", limits(r.Plan.SLO))
	if r.Goal == nil {
		f.add("budget", seconds(r.BudgetSeconds))
		return Section{Title: "Dry run of a tuning: nothing was started", Facts: f}
	}
	f.add("goal", goalText(*r.Goal))
	f.add("took", seconds(r.Seconds)+" of "+seconds(r.BudgetSeconds))
	return Section{Title: "Tuning", Facts: f}
}

func goalText(g tune.Goal) string {
	label := figureNamed(g.Figure).Label
	return map[string]string{"p50": "median ", "p95": "p95 of ", "max": "slowest "}[g.Statistic] + label
}

func tuningRanges(ranges []tune.Range) Section {
	var t Table
	for _, r := range ranges {
		t.add(name("Flag", r.Flag).key(), name("Start", cmp.Or(r.Start, unknown)), name("Values", strings.Join(r.Values, " ")))
	}
	const about = "--range FLAG=A,B sets a flag's values, and --keep FLAG leaves it alone."
	return Section{Title: "Ranges", About: about, Tables: []Table{t}}
}

func trialsSection(r tune.Result) Section {
	var t Table
	s := Section{Title: "Trials", About: "One short replay each, so these figures prove nothing yet."}
	f := figureNamed(r.Goal.Figure)
	tones := map[tune.Outcome]Tone{tune.Led: good, tune.Failed: bad}
	for i, trial := range r.Trials {
		t.add(number("#", count(i+1)).key(), name("Differs from the start", trial.Name), f.value(trial.Value, ""),
			word("Outcome", string(trial.Outcome)).badge(tones[trial.Outcome]), number("Took", seconds(trial.Seconds)))
		if trial.Problem != "" {
			s.Lines = append(s.Lines, sentences(doubt, fmt.Sprintf("Trial %d: %s", i+1, trial.Problem))...)
		}
	}
	s.Lines = append(s.Lines, namesAfter("The budget had no room for", r.Untried)...)
	s.Tables = []Table{t}
	return s
}

func tuningVerdict(r tune.Result) Section {
	s := Section{Title: "Nothing beat the start", Notes: sentences(plain, r.Reason)}
	say := func(tone Tone, format string, args ...any) {
		s.Notes = append(s.Notes, sentences(tone, fmt.Sprintf(format, args...))...)
	}
	if g, f := r.Gain, figureNamed(r.Goal.Figure); g != nil && g.Low != nil {
		say(plain, "The %s went from %s to %s: %s (95%% interval %s to %s).", goalText(*r.Goal),
			f.Unit.of(g.Baseline), f.Unit.of(g.Candidate), signed(*g.Change), signed(*g.Low), signed(*g.High))
	}
	if met := r.SLOMet; met != nil && met.Winner != nil {
		say(plain, "%s of the requests met the SLO, against %s at the start.", percent(*met.Winner), percent(met.Start))
	} else if met != nil {
		say(plain, "%s of the requests met the SLO.", percent(met.Start))
	}
	if r.Comparison == nil {
		return s
	}
	c := r.Comparison.Candidates[0]
	words := slices.Concat([]string{"streamgauge", "compare"}, r.Comparison.Baseline.RunIDs, c.RunIDs)
	s.Commands = []Line{{Label: "For a report to share:", Text: commandLine(append(words, "--output", "tuning.html"))}}
	if !r.Improved {
		return s
	}
	s.Title = "A better command"
	for _, change := range c.Cells[0].Figures {
		if change.Verdict == compare.Worse {
			say(doubt, "In return, %s is worse: %s.", figureNamed(change.Figure).Label, signed(*change.Change))
		}
	}
	s.Commands = append(s.Commands, Line{Label: "Start the engine with:", Text: commandLine(r.Command)})
	return s
}
