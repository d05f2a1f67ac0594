package runs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/streamgauge/streamgauge/replay"
)

// ErrNotStarted marks a plan that could not start, though it was not at fault.
var ErrNotStarted = errors.New("the run could not start")

// Manager runs plans on a server's own proxy, one at a time for each upstream.
type Manager struct {
	Library
	// Fleet is nil for a server on its own. Set it before the first run.
	Fleet    Fleet
	executor Executor
	log      *slog.Logger
	// life ends at Close, and every run with it.
	life context.Context
	end  context.CancelFunc

	mu     sync.Mutex
	active map[string]*activeRun // by upstream
}

type activeRun struct {
	upstream      string
	id            string // empty until started
	cancel        context.CancelCauseFunc
	started, done chan struct{}
	err           error
}

// NewManager returns a manager, which must be closed before its proxy and store.
func NewManager(executor Executor, log *slog.Logger) *Manager {
	m := &Manager{Library: executor.Library, executor: executor, log: log, active: map[string]*activeRun{}}
	m.life, m.end = context.WithCancel(context.Background())
	m.alive = m.isRunning
	return m
}

func (m *Manager) isRunning(id string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(m.active)), func(a *activeRun) bool { return a.id == id })
}

// notStarted leaves an error that has a kind of its own as it is.
func notStarted(err error) error {
	_, mistaken := errors.AsType[*replay.PlanError](err)
	if mistaken || err == nil || errors.Is(err, ErrConflict) || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrNotStarted, err)
}

// Preview lays a plan out without running it.
func (m *Manager) Preview(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	run, err := m.executor.Preview(ctx, plan)
	return run, notStarted(err)
}

// Start returns a run once it is under way. The run outlives ctx.
func (m *Manager) Start(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	link, err := m.executor.Proxy.Link(plan.Upstream)
	if err != nil {
		return nil, &replay.PlanError{Field: "upstream", Problem: err.Error()}
	}
	running, cancel := context.WithCancelCause(m.life)
	a := &activeRun{upstream: link.Name(), cancel: cancel, started: make(chan struct{}), done: make(chan struct{})}
	if err := m.claim(ctx, a); err != nil {
		cancel(nil)
		return nil, err
	}
	go m.execute(running, a, plan)
	select {
	case <-a.started:
	case <-a.done:
	}
	if a.id == "" {
		return nil, notStarted(a.err)
	}
	return m.Get(ctx, a.id)
}

func (m *Manager) claim(ctx context.Context, a *activeRun) error {
	// A run is stored as ended a moment before it lets go, and whoever saw that may start the next.
	var last string
	m.mu.Lock()
	if other := m.active[a.upstream]; other != nil {
		last = other.id
	}
	m.mu.Unlock()
	if run, err := m.Get(ctx, last); err == nil && run.Status != replay.StatusRunning {
		m.stop(func(other *activeRun) bool { return other.id == last })
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if other := m.active[a.upstream]; other != nil && other.id == "" {
		return fmt.Errorf("%w: upstream %s is busy with a run that is starting", ErrConflict, a.upstream)
	} else if other != nil {
		return fmt.Errorf("%w: upstream %s is busy with run %s; wait for it or cancel it",
			ErrConflict, a.upstream, other.id)
	}
	if m.life.Err() != nil {
		return fmt.Errorf("%w: the server is stopping", ErrConflict)
	}
	m.active[a.upstream] = a
	return nil
}

func (m *Manager) execute(ctx context.Context, a *activeRun, plan replay.Plan) {
	defer a.cancel(nil)
	run, err := m.executeLeased(ctx, a, plan)
	m.mu.Lock()
	a.err = err
	delete(m.active, a.upstream)
	m.mu.Unlock()
	close(a.done)
	switch {
	case errors.Is(err, ErrConflict): // whoever asked is told
	case err != nil:
		m.log.Error("a run was not started or not stored", "error", err)
	default:
		m.log.Info("a run ended", "run_id", run.ID, "status", run.Status)
	}
}

// noteStart returns a watcher that lets Start return once the run has been stored.
func (m *Manager) noteStart(a *activeRun) Watcher {
	return func(run *replay.Run) {
		if a.id == "" {
			m.mu.Lock()
			a.id = run.ID
			m.mu.Unlock()
			close(a.started)
		}
	}
}

// Cancel interrupts a run, and returns it with what it had finished.
func (m *Manager) Cancel(ctx context.Context, id string) (*replay.Run, error) {
	run, err := m.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if m.Fleet != nil && run.Status == replay.StatusRunning {
		if stored, err := m.Store.Run(ctx, run.ID); err == nil && stored.Replica != m.Fleet.ID() {
			return m.cancelElsewhere(ctx, run.ID, stored.Replica)
		}
	}
	m.stop(func(a *activeRun) bool { return a.id == run.ID })
	run, err = m.Get(ctx, run.ID)
	if err == nil && run.Status == replay.StatusRunning {
		return nil, fmt.Errorf("%w: run %s belongs to another process; stop it there with Ctrl-C", ErrConflict, run.ID)
	}
	return run, err
}

// Close interrupts every run, and waits until each is stored.
func (m *Manager) Close() {
	m.end()
	m.stop(func(*activeRun) bool { return true })
}

func (m *Manager) stop(chosen func(*activeRun) bool) {
	var stopping []*activeRun
	m.mu.Lock()
	for _, a := range m.active {
		if chosen(a) {
			stopping = append(stopping, a)
		}
	}
	m.mu.Unlock()
	for _, a := range stopping {
		a.cancel(nil)
		<-a.done
	}
}
