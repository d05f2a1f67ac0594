package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

// Config is what a run needs besides its plan.
type Config struct {
	Proxy *proxy.Proxy
	// Store may be nil.
	Store Store
	// Workload reads the recording or the traces that a traffic plan names.
	Workload func(context.Context, Plan) (*Workload, error)
	// Observer may be nil.
	Observer Observer
	// Version is streamgauge's, for the run's identity.
	Version string
	// Command is what started the engine, if that is known. It must hold no key.
	Command []string
}

// Store keeps a run as it goes.
type Store interface {
	// Save is called at the start, every second and at the end, with the records
	// that it has not yet taken. It must not keep or change the run.
	Save(ctx context.Context, run *Run, records []meter.Record) error
}

// saveEvery is also the heartbeat by which readers know that a run is alive.
const saveEvery = time.Second

// runner is the one runner of every suite.
type runner struct {
	config Config
	plan   Plan
	link   proxy.Link
	engine engine.Client
	// abort ends the run as failed.
	abort func(error)

	kind         engine.Kind
	window       int // zero if unknown
	ignoreEOS    bool
	sizer        sizer
	speed        speed
	markerPrefix string
	markers      *regexp.Regexp
	serial       atomic.Int64 // numbers the markers
	steps        int
	turnSignals  *turnSignals // nil unless the run is interleaved
	longText     *text.Prompt // of the gate tool_long
	workload     *Workload
	measured     *text.Measured // nil until traffic needs it
	idleness     idleness
	silence      silence

	journal journal
	tracker tracker
	// mu guards run and notes. No request waits for it.
	mu    sync.Mutex
	run   *Run
	notes []meter.Warning
}

// failure marks the cause of a failed run, as against an interrupted one.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Execute runs a plan until it ends or ctx does. Whatever had finished by then
// is in the run, whose status tells. The error is for a run that could not
// start, or that is returned but could not be saved.
func Execute(ctx context.Context, config Config, plan Plan) (*Run, error) {
	if config.Proxy == nil {
		return nil, errNoProxy
	}
	r, err := newRunner(ctx, config, plan)
	if err != nil {
		return nil, err
	}
	return r.finish(ctx)
}

var errNoProxy = errors.New("a run needs a proxy")

// finish takes a run from its first save to its last.
func (r *runner) finish(ctx context.Context) (*Run, error) {
	saving := context.WithoutCancel(ctx)
	r.run.Status = StatusRunning
	r.tracker.say("warming up")
	if err := r.save(saving); err != nil {
		return nil, err
	}

	if observer := r.config.Observer; observer != nil {
		ctx = observer.BeginRun(ctx, r.run)
		defer observer.EndRun(context.WithoutCancel(ctx), r.run)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.abort = func(err error) { cancel(failure{err}) }
	var background sync.WaitGroup
	background.Go(func() { r.sample(ctx) })
	background.Go(func() { r.keepSaving(ctx) })
	r.execute(ctx)
	stopped := context.Cause(ctx)
	cancel(nil)
	background.Wait()

	r.update(func() {
		r.run.Status = StatusCompleted
		r.run.EndedAt = new(time.Now().UTC())
		if failed, ok := errors.AsType[failure](stopped); ok {
			r.run.Status = StatusFailed
			r.run.Error = new(failed.Error())
		} else if stopped != nil {
			r.run.Status = StatusInterrupted
		}
	})
	return r.run, r.saveLast(saving)
}

// Preview lays a plan out and sends no generation. With a nil Proxy it needs no
// engine, and clamps only to the plan's own window.
func Preview(ctx context.Context, config Config, plan Plan) (*Run, error) {
	r, err := newRunner(ctx, config, plan)
	if err != nil {
		return nil, err
	}
	r.layOut()
	r.update(func() { r.run.GPUsUnavailable = new("nothing was run") })
	return r.run, nil
}

func newRunner(ctx context.Context, config Config, plan Plan) (*runner, error) {
	if err := plan.Validate(); err != nil {
		return nil, err
	}
	r := &runner{config: config, plan: plan.withDefaults(), markerPrefix: "K" + text.Digits(5) + "-"}
	r.markers = regexp.MustCompile(r.markerPrefix + `\d{7}`)
	r.window = r.plan.Window
	r.ignoreEOS = *r.plan.OutputTokens > 0
	r.sizer = sizer{corpus: text.NewCorpus(plan.Seed), charactersPerToken: 4, sized: map[int]text.Filler{}}
	r.run = &Run{
		Schema:    Schema,
		ID:        strings.ToLower(rand.Text()[:12]),
		Suite:     plan.Suite,
		Status:    StatusPlanned,
		StartedAt: time.Now().UTC(),
		Identity:  Identity{StreamgaugeVersion: config.Version, Labels: map[string]string{}, Command: config.Command},
		MaxLoads:  []MaxLoad{}, Cells: []*Cell{}, Rungs: []*Rung{}, Checks: []*Check{}, Samples: []Sample{},
	}
	if plan.Labels != nil {
		r.run.Identity.Labels = plan.Labels
	}
	if err := r.loadWorkload(ctx); err != nil {
		return nil, err
	}
	if config.Proxy != nil {
		if err := r.identify(ctx); err != nil {
			return nil, err
		}
	}
	r.update(func() {})
	return r, r.checkWindow()
}

func (r *runner) execute(ctx context.Context) {
	r.awaitTurn()
	r.awaitIdle(ctx)
	r.warmUp(ctx)
	if ctx.Err() != nil {
		return
	}
	steps := r.layOut()
	if r.plan.FindMax {
		r.findMaxLoads(ctx)
		return
	}
	r.tracker.expect(steps)
	for _, s := range steps {
		r.runStep(ctx, s)
	}
}

// update changes the run, and then what follows from it.
func (r *runner) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.run.Plan = r.plan
	r.run.conclude()
	r.run.Warnings = append(append([]meter.Warning{}, r.notes...), r.run.doubts()...)
}

func (r *runner) save(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.Progress = nil
	if r.run.Status == StatusRunning {
		r.run.Progress = r.tracker.progress()
	}
	records := r.journal.unsaved()
	if r.config.Store != nil {
		if err := r.config.Store.Save(ctx, r.run, records); err != nil {
			return err
		}
	}
	r.journal.saved(len(records))
	return nil
}

func (r *runner) keepSaving(ctx context.Context) {
	for {
		sleep(ctx, saveEvery)
		if ctx.Err() != nil {
			return
		}
		_ = r.save(context.WithoutCancel(ctx)) // the next one takes the same records, and the last one reports
	}
}

// saveLast tries a few times, since no later save will take its records.
func (r *runner) saveLast(ctx context.Context) error {
	const tries = 3
	err := r.save(ctx)
	for try := 1; err != nil && try < tries; try++ {
		time.Sleep(saveEvery)
		err = r.save(ctx)
	}
	return err
}

func nilIfZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func orZero[T any](v *T) (value T) {
	if v != nil {
		value = *v
	}
	return value
}
