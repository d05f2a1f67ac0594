package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func (a *app) followRequests(ctx context.Context, o requestsOptions) (err error) {
	page := a.page(a.stdout)
	var first string
	write := report.Rows[meter.Record](func(r meter.Record) error {
		first = cmp.Or(first, r.Upstream)
		page.SeveralUpstreams = page.SeveralUpstreams || r.Upstream != first
		page.Line(&r)
		return nil
	})
	if o.format == formatJSON {
		return badInputf("--follow has no end, so it cannot be one JSON document: use --format jsonl")
	} else if o.format != formatText {
		if write, err = rowsIn[meter.Record](o.format, a.stdout); err != nil {
			return err
		}
	}
	s, err := store.OpenReadOnly(ctx, a.dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		a.page(a.stderr).Say("Waiting for a server to start on %s.", a.dataDir)
	}
	for errors.Is(err, fs.ErrNotExist) && pause(ctx) {
		s, err = store.OpenReadOnly(ctx, a.dataDir)
	}
	if err == nil {
		err = errors.Join(follow(ctx, s, o, write), s.Close())
	}
	if ctx.Err() != nil {
		err = nil // this is how following ends
	}
	return storeError(err)
}

func follow(ctx context.Context, s *store.Store, o requestsOptions, write report.Rows[meter.Record]) error {
	mark, err := s.End(ctx)
	if err != nil {
		return err
	}
	latest, err := gatherRequests(ctx, s, o)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, r := range slices.Backward(latest.Requests) {
		listed[r.ID] = true
		if err := write(r); err != nil {
			return err
		}
	}
	for pause(ctx) {
		var records []meter.Record
		if records, mark, err = s.After(ctx, o.filter, mark); err != nil {
			return err
		}
		// What was stored between the mark and the list comes a second time.
		for _, r := range slices.DeleteFunc(records, func(r meter.Record) bool { return listed[r.ID] }) {
			if err := write(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// pause waits before the store is looked at again, and reports whether to go on.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(200 * time.Millisecond):
		return true
	}
}
