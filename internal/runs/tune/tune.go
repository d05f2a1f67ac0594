// Package tune starts an engine with one setting after another, replays the same traffic on each, and
// proves the best against the start. It talks only to engines that it started. docs/tune.md has the method.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

// Request is what is to be tuned, and how far.
type Request struct {
	// Command starts the engine. Without a URL it is given a free port.
	Command        []string
	URL            string
	StartupTimeout time.Duration
	// Engine is needed only where the command does not show it.
	Engine engine.Kind
	// Ranges are like parallel=2,4. Kept names flags that stay as they are.
	Ranges, Kept []string
	// Target is one of [Targets]. Without it, the goal follows from the traffic's SLO.
	Target string
	Budget time.Duration
	// Traffic is the plan of each trial, and Gates are those that must still pass.
	Traffic replay.Plan
	Gates   []string
}

// Evidence is what the recorded traffic says of the engine as it is. Its zero value says nothing.
type Evidence struct {
	Findings []explain.Finding
	Traffic  forecast.Traffic
}

// Result is how a tuning went. Its commands have their keys hidden.
type Result struct {
	// Improved says that Command beat Start in fresh rounds and kept its gates. Otherwise the two are the same.
	Improved bool     `json:"improved"`
	Reason   string   `json:"reason"`
	Start    []string `json:"start"`
	Command  []string `json:"command"`
	Goal     *Goal    `json:"goal"`
	// Gain is the goal's change in those rounds. It and Comparison are nil if no trial led the start.
	Gain       *compare.Change     `json:"gain"`
	Comparison *compare.Comparison `json:"comparison"`
	// SLOMet is the share of requests within the SLO in those rounds, or in the start's trial.
	SLOMet *Shares     `json:"slo_met"`
	Ranges []Range     `json:"ranges"`
	Plan   replay.Plan `json:"plan"`
	Trials []Trial     `json:"trials"`
	// Untried are the proposals for which the budget had no room.
	Untried []string `json:"untried"`
	// Seconds counts what was measured before an interruption too.
	Seconds       float64 `json:"seconds"`
	BudgetSeconds float64 `json:"budget_seconds"`
}

// Shares are the start's and the winner's.
type Shares struct {
	Start  float64  `json:"start"`
	Winner *float64 `json:"winner"`
}

// Range is the values that a flag may get.
type Range struct {
	Flag string `json:"flag"`
	// Start is empty if the command leaves it to a default that is not known.
	Start  string   `json:"start"`
	Values []string `json:"values"`
}

// Trial is one short replay on one setting.
type Trial struct {
	// Name lists what differs from the start, and Why says what proposed its last change.
	Name    string  `json:"name"`
	Why     string  `json:"why"`
	Outcome Outcome `json:"outcome"`
	// Value is the goal's, and Problem says why there is none.
	Value   *float64 `json:"value"`
	Problem string   `json:"problem,omitzero"`
	RunID   string   `json:"run_id,omitzero"`
	Seconds float64  `json:"seconds"`

	command []string
	run     *replay.Run
}

// Outcome is how a trial stood to the best before it.
type Outcome string

// The outcomes.
const (
	Led     Outcome = "led"
	Behind  Outcome = "behind"  // or not clearly ahead
	Dropped Outcome = "dropped" // it was stopped, being far behind
	Failed  Outcome = "failed"
)

// A Tuner carries out one request.
type Tuner struct {
	Request
	Evidence Evidence
	Local    runs.Local
	Done     *runs.Resumption
	// Emit gets notices and progress.
	Emit func(runs.Event)

	knobs  []knob
	result Result
	// force cuts the wait for an engine's stop short.
	force context.Context
	// start and leader are trials.
	start, leader Trial
	// proven is the seconds that rounds have taken.
	proven float64
}

// New fails for a mistake in the request.
func New(r Request) (*Tuner, error) {
	if err := r.check(); err != nil {
		return nil, input.Mistake(err)
	}
	if err := r.gatesPlan().Validate(); err != nil {
		return nil, runs.Locate(planfile.File{}, 0, err)
	}
	r.Engine = cmp.Or(r.Engine, kindOf(r.Command))
	knobs, err := limited(knobsOf(r.Engine), r.Ranges, r.Kept)
	if err == nil && len(knobs) == 0 {
		err = errors.New("there is nothing to turn: give --engine llama.cpp or vllm, or flags of your own with --range")
	}
	if err != nil {
		return nil, input.Mistake(err)
	}
	t := &Tuner{Request: r, knobs: knobs}
	t.result = Result{
		Start: hidden(r.Command), Command: hidden(r.Command), Trials: []Trial{}, Untried: []string{},
		BudgetSeconds: r.Budget.Seconds(),
	}
	for _, k := range knobs {
		t.result.Ranges = append(t.result.Ranges, Range{k.flag, k.valueIn(t.result.Start), k.values})
	}
	return t, nil
}

func (r Request) takesPort() bool {
	return strings.Contains(strings.Join(r.Command, " "), launch.PortMark)
}

func (r Request) check() error {
	program := filepath.Base(r.Command[0])
	_, badURL := engine.ParseURL(r.URL)
	switch {
	case strings.Contains(r.Command[0], "="):
		return errors.New("no shell reads the command: set its variables before `streamgauge`, or begin it with env")
	case slices.Contains([]string{"sh", "bash", "zsh"}, program) && slices.Contains(r.Command, "-c"):
		return errors.New(`flags cannot be added to a shell's line: put it in a script that passes on "$@"`)
	case r.URL != "" && r.takesPort():
		return fmt.Errorf("give --url or put %s in the command, and not both", launch.PortMark)
	case r.URL != "" && badURL != nil:
		return fmt.Errorf("--url: %w", badURL)
	case r.URL == "" && !r.takesPort() && slices.ContainsFunc(r.Command, isContainer):
		return fmt.Errorf("say where the container will answer: publish its port as %s, or give --url", launch.PortMark)
	case r.Budget <= 0:
		return errors.New("--budget must be above zero, like 30m")
	case r.Traffic.Repeat > 0 || r.Traffic.FindMax:
		return errors.New("tune sets its own repeats and load: leave out --repeat and --find-max, and try --scale")
	}
	return nil
}

// gatesPlan asks as the traffic does.
func (r Request) gatesPlan() replay.Plan {
	p := r.Traffic
	return replay.Plan{
		Suite: replay.SuiteGates, Gates: r.Gates, Repeat: 1, Model: p.Model, Labels: p.Labels, Window: p.Window,
		Thinking: p.Thinking, ExtraBody: p.ExtraBody, Timeout: p.Timeout, MaxSilence: p.MaxSilence,
		AnswerTokens: p.AnswerTokens, ReasoningHeadroom: p.ReasoningHeadroom,
	}
}

func isContainer(word string) bool { return word == "docker" || word == "podman" }

func hidden(command []string) []string { return launch.Command{Args: command}.WithoutKeys() }

// Preview is the result before anything has been tried.
func (t *Tuner) Preview(ctx context.Context) (Result, error) {
	run, err := t.Local.Executor.Preview(ctx, t.Traffic)
	if err == nil {
		t.result.Plan = run.Plan
	}
	return t.result, err
}

// ErrInterrupted says that a tuning can be resumed.
var ErrInterrupted = errors.New("the tuning was interrupted; the same command resumes it")

// Run tries settings while the budget has room for them and for the proof. Ending force cuts short the wait
// for an engine's stop.
func (t *Tuner) Run(ctx, force context.Context) (Result, error) {
	t.force = force
	_, err := t.Preview(ctx)
	if err == nil {
		err = t.tryStart(ctx)
	}
	if err == nil {
		t.search(ctx)
		err = t.confirm(ctx)
	}
	if ctx.Err() != nil {
		t.result.Reason = "It was interrupted, so nothing is proven."
		return t.result, ErrInterrupted
	}
	return t.result, errors.Join(err, t.Done.Forget())
}

func (t *Tuner) notice(format string, args ...any) {
	t.Emit(runs.Event{Notice: fmt.Sprintf(format, args...)})
}
