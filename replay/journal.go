package replay

import (
	"slices"
	"sync"

	"github.com/streamgauge/streamgauge/meter"
)

// journal holds every record of a run. byID may be read while no request is open.
type journal struct {
	mu      sync.Mutex
	byID    records
	pending []meter.Record
}

func (j *journal) add(record meter.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.byID == nil {
		j.byID = records{}
	}
	j.byID[record.ID] = &record
	j.pending = append(j.pending, record)
}

func (j *journal) unsaved() []meter.Record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.pending)
}

func (j *journal) saved(n int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending = j.pending[n:]
}
