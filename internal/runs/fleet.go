package runs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// ErrUnavailable marks what needs the rest of a fleet while that cannot be reached.
var ErrUnavailable = errors.New("the fleet cannot be reached")

// Fleet is what a manager needs of the other replicas.
type Fleet interface {
	// ID is this replica's.
	ID() string
	// Lease keeps other replicas' runs off an upstream until release, or until it calls lost.
	Lease(ctx context.Context, upstream string, lost func(reason string)) (release func(), err error)
	// Cancel asks whichever replica has a run to interrupt it.
	Cancel(ctx context.Context, runID string) error
}

type leaseLost struct{ error }

// executeLeased holds the upstream's lease, in a fleet, for as long as the run takes.
func (m *Manager) executeLeased(ctx context.Context, a *activeRun, plan replay.Plan) (*replay.Run, error) {
	if m.Fleet == nil {
		return m.executor.Execute(ctx, plan, m.noteStart(a))
	}
	release, err := m.Fleet.Lease(ctx, a.upstream, func(reason string) { a.cancel(leaseLost{errors.New(reason)}) })
	if err != nil {
		return nil, err
	}
	defer release()
	run, err := m.executor.Execute(ctx, plan, m.noteStart(a))
	reason, lost := errors.AsType[leaseLost](context.Cause(ctx))
	if !lost || err != nil || run.Status != replay.StatusInterrupted {
		return run, err
	}
	message := fmt.Sprintf("The run stopped because it lost its lease on upstream %s: %s. "+
		"Another replica could have begun a run there.", a.upstream, reason)
	run.Warnings = append(run.Warnings, meter.Warning{Code: "lease_lost", Message: message})
	return run, m.Save(context.WithoutCancel(ctx), run, nil)
}

// Interrupt tells a run of this server's to stop, and does not wait.
func (m *Manager) Interrupt(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, a := range m.active {
		if a.id == id && id != "" {
			a.cancel(nil)
		}
	}
}

// cancelElsewhere waits until the run's end has come back from its replica. That of a
// dead one takes longest.
func (m *Manager) cancelElsewhere(ctx context.Context, id, replica string) (*replay.Run, error) {
	const poll = 100 * time.Millisecond
	if err := m.Fleet.Cancel(ctx, id); err != nil {
		return nil, err
	}
	for range (silence + 2*time.Second) / poll {
		time.Sleep(poll)
		if run, err := m.Get(ctx, id); err != nil || run.Status != replay.StatusRunning {
			return run, err
		}
	}
	return nil, fmt.Errorf("%w: run %s has not stopped; "+
		"if a command began it beside replica %s, stop it there with Ctrl-C", ErrConflict, id, replica)
}
