package main

import (
	"context"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

// workload reads what a traffic plan names, from files or the data directory.
func (a *app) workload(ctx context.Context, plan replay.Plan) (w *replay.Workload, err error) {
	if len(plan.Trace) > 0 {
		return trace.Read(plan.Trace, plan.Limit)
	}
	err = a.read(ctx, func(s *store.Store) (err error) {
		w, err = recorded.Workload(ctx, s, plan)
		return err
	})
	return w, err
}

// workload is a server's, which reads no file that a plan names.
func (s *server) workload(ctx context.Context, plan replay.Plan) (*replay.Workload, error) {
	return recorded.Workload(ctx, s.store, plan)
}
