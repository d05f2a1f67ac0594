package exporters

import (
	"slices"
	"sync"

	"github.com/streamgauge/streamgauge/meter"
)

// modelLabels bounds the model names that become series. Names that have only
// failed get few places, so that mistyped ones cannot crowd out those served.
type modelLabels struct {
	mu             sync.Mutex
	served, failed []string
}

const (
	maxServedModels = 32
	maxFailedModels = 8
	otherModel      = "_OTHER"
)

func (l *modelLabels) label(r *meter.Record) string {
	if r.Model == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch model := *r.Model; {
	case slices.Contains(l.served, model):
	case r.Outcome == meter.OutcomeOK && len(l.served) < maxServedModels:
		l.served = append(l.served, model)
	case slices.Contains(l.failed, model):
	case r.Outcome != meter.OutcomeOK && len(l.failed) < maxFailedModels:
		l.failed = append(l.failed, model)
	default:
		return otherModel
	}
	return *r.Model
}
