package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/store"
)

const (
	// idleFactor is how much more seldom an idle engine is asked.
	idleFactor = 5
	// patience is how long a description lasts, and how long a source that refused is left alone.
	patience = time.Minute
)

// watched is one engine. All but woken, shown and silent belong to its goroutine.
type watched struct {
	Upstream
	config *Config
	woken  chan struct{}
	shown  atomic.Pointer[Engine]
	// silent says that it gave no answer when it was last asked what it is.
	silent atomic.Bool

	sampler  engine.Sampler
	info     engine.Info
	identity engine.Identity
	// processes are those that have answered at its address.
	processes []string
	// Nothing is asked before its time.
	describeAt, readAt, gpusAt time.Time
	readProblem, gpuProblem    string
	gpus                       []engine.GPU
	wasLoading, storeFailing   bool
}

func (e *watched) run(ctx context.Context) {
	pause := func(d time.Duration, until <-chan struct{}) (woken bool) {
		select {
		case <-until:
			return true
		case <-time.After(d):
		case <-ctx.Done():
		}
		return false
	}
	for woken := false; ctx.Err() == nil; {
		if busy := e.look(ctx); busy || woken {
			woken = pause(e.config.Interval, nil)
			continue
		}
		woken = pause(idleFactor*e.config.Interval, e.woken)
		if woken && e.loadsModels() {
			e.noteLoading(ctx)
		} else if woken { // a sample now would only hold up the request that woke it
			pause(e.config.Interval, nil)
		}
	}
}

// noteLoading goes by the idle engine's last description, since llama.cpp gives none while it wakes.
func (e *watched) noteLoading(ctx context.Context) {
	open, asked := e.config.Open(e.Name)
	if _, loading := e.sortModels(asked); loading != nil {
		e.keep(ctx, engine.Sample{At: time.Now().UTC(), Upstream: e.Name, InFlight: open, Loading: loading})
	}
}

func (e *watched) keep(ctx context.Context, sample engine.Sample) {
	e.wasLoading = sample.Loading != nil // then the next tells when the load was over
	e.report(ctx, store.AddSample(ctx, e.config.Store, e.Name, sample.At, sample, (*engine.Sample).Add))
}

func (e *watched) loadsModels() bool {
	return e.info.Kind == engine.LlamaCpp || e.info.Kind == engine.Ollama
}

// look takes one sample, and reports whether the engine has work.
func (e *watched) look(ctx context.Context) (busy bool) {
	described := e.describe(ctx)
	before, asked := e.config.Open(e.Name)
	awake, loading := e.sortModels(asked)
	sample := e.read(ctx, before > 0, awake)
	after, _ := e.config.Open(e.Name)
	sample.At, sample.Upstream, sample.InFlight = time.Now().UTC(), e.Name, max(before, after)
	sample.Loading = loading
	if ctx.Err() != nil {
		return false
	}
	busy = !sample.Idle()
	if busy {
		sample.GPUs = e.readGPUs(ctx)
	}
	if described {
		e.identify(ctx)
	}
	if e.wasLoading || (busy && (sample.Running != nil || sample.Loading != nil || sample.GPUs != nil)) {
		e.keep(ctx, sample)
	}
	if busy {
		sample.GPUs = e.gpus
	}
	e.show(sample)
	return busy
}

// describe reports whether info is fresh.
func (e *watched) describe(ctx context.Context) bool {
	if time.Now().Before(e.describeAt) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	info, err := e.sampler.Client.Describe(ctx)
	if info.Kind != e.info.Kind { // it has been away, or is another
		e.resetSampler()
	}
	e.info = info
	_, answered := errors.AsType[*engine.StatusError](err)
	e.silent.Store(err != nil && !answered && !errors.Is(err, context.DeadlineExceeded)) // a busy engine is slow
	if refused(err) || (err == nil && !e.loadsModels()) {
		e.describeAt = time.Now().Add(patience)
	}
	return err == nil
}

func (e *watched) resetSampler() {
	e.sampler, e.readAt = engine.Sampler{Client: engine.Client{Transport: e.Transport}, CountSlots: true}, time.Time{}
}

// refused reports whether asking again at once would get the same answer.
func refused(err error) bool {
	status, ok := errors.AsType[*engine.StatusError](err)
	return errors.Is(err, engine.ErrNoLoad) || (ok && status.Code != http.StatusServiceUnavailable)
}

// sortModels gives the engine's names for the models that are awake, and the requests' for the rest.
func (e *watched) sortModels(asked []string) (awake, loading []string) {
	for _, name := range asked {
		model, found := e.info.Find(name)
		if e.info.Kind == engine.LlamaCpp && len(e.info.Models) == 1 {
			model, found = e.info.Models[0], true // it answers to any name
		}
		if found && model.Resting {
			loading = append(loading, name)
		} else if found && !slices.Contains(awake, model.ID) {
			awake = append(awake, model.ID)
		}
	}
	return awake, loading
}

// read leaves alone an idle engine that a reading might keep awake.
func (e *watched) read(ctx context.Context, inUse bool, awake []string) engine.Sample {
	kind := e.info.Kind
	if kind == engine.Ollama || (kind == "" && !inUse) || time.Now().Before(e.readAt) {
		return engine.Sample{}
	}
	process := e.sampler.Latest.Process
	sample, err := e.sampler.Sample(ctx, kind, awake...)
	switch {
	case refused(err):
		e.readAt = time.Now().Add(patience)
		e.readProblem = fmt.Sprintf("Its load could not be read: %v. %s", err, engine.FixOfNoMetrics(kind))
	case sample.Waiting != nil:
		e.readProblem = ""
	case sample.Running != nil && sample.Loading == nil:
		e.readProblem = "It does not say how many requests wait. " + engine.FixOfNoMetrics(kind)
	}
	if (err != nil && !refused(err)) || (kind != engine.LlamaCpp && e.sampler.Latest.Process != process) {
		e.describeAt = time.Time{}
	}
	return sample
}

// readGPUs gives them in only some samples, since they take most of the room.
func (e *watched) readGPUs(ctx context.Context) []engine.GPU {
	if e.ReadGPUs == nil || time.Now().Before(e.gpusAt) {
		return nil
	}
	var err error
	e.gpus, err = e.ReadGPUs(ctx)
	e.gpusAt, e.gpuProblem = time.Now().Add(idleFactor*e.config.Interval), ""
	if err != nil {
		e.gpusAt, e.gpuProblem = time.Now().Add(patience), fmt.Sprintf("Its GPUs could not be read: %v.", err)
	}
	return e.gpus
}

func (e *watched) identify(ctx context.Context) {
	const mostProcesses = 64
	reading := e.sampler.Latest
	reading.Process = cmp.Or(reading.Process, e.info.Process)
	if !slices.Contains(e.processes, reading.Process) {
		e.processes = append(e.processes[max(len(e.processes)-mostProcesses, 0):], reading.Process)
	} else if reading.Process != "" {
		reading = engine.Reading{} // behind a balancer several take turns, and nothing has changed
	}
	next := e.identity.Next(e.URL, e.info, reading)
	if next.Same(e.identity) {
		return
	}
	next.Since = time.Now().UTC()
	e.identity = next
	e.report(ctx, e.config.Store.AddIdentity(ctx, e.Name, next.Since, next))
}

// report logs once when storing stops. A lock is soon over, and costs only a sample.
func (e *watched) report(ctx context.Context, err error) {
	failed := err != nil && ctx.Err() == nil && !store.IsBusy(err)
	if failed && !e.storeFailing {
		e.config.Log.Warn("cannot store the samples of upstream "+e.Name, "error", err)
	}
	e.storeFailing = failed
}

func (e *watched) show(sample engine.Sample) {
	now := Engine{Upstream: e.Name, Sample: &sample}
	if !e.identity.Since.IsZero() {
		now.Identity = new(e.identity)
	}
	if problem := cmp.Or(e.readProblem, e.gpuProblem); problem != "" {
		now.Problem = &problem
	}
	e.shown.Store(&now)
}
