package recorded

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// Listing selects records, however many pages they take.
type Listing struct {
	Filter store.Filter
	Order  store.Order
	// Limit of zero is none.
	Limit  int
	Cursor string
}

// Each reads a page at a time, and returns the cursor of what the limit left out.
func (l Listing) Each(ctx context.Context, s *store.Store, take func(meter.Record) error) (next *string, err error) {
	const pageSize = 1000
	next = &l.Cursor
	for taken := 0; next != nil && (l.Limit == 0 || taken < l.Limit); {
		size := pageSize
		if l.Limit > 0 {
			size = min(size, l.Limit-taken)
		}
		page, err := s.ListIn(ctx, l.Order, l.Filter, size, *next)
		if err != nil {
			return nil, err
		}
		for _, r := range page.Requests {
			if err := take(r); err != nil {
				return nil, err
			}
		}
		next, taken = page.Next, taken+len(page.Requests)
	}
	return next, nil
}

// All gives the records as one page.
func (l Listing) All(ctx context.Context, s *store.Store) (store.Page, error) {
	all := []meter.Record{}
	next, err := l.Each(ctx, s, func(r meter.Record) error {
		all = append(all, r)
		return nil
	})
	return store.Page{Requests: all, Next: next}, err
}

// Follow gives the records oldest first, and then each new one until ctx ends. If the
// data directory has no store yet, it calls waiting and waits for one.
func (l Listing) Follow(ctx context.Context, dataDir string, waiting func(), take func(meter.Record) error) error {
	s, err := store.OpenReadOnly(ctx, dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		waiting()
	}
	for errors.Is(err, fs.ErrNotExist) && pause(ctx) {
		s, err = store.OpenReadOnly(ctx, dataDir)
	}
	if err == nil {
		err = errors.Join(l.follow(ctx, s, take), s.Close())
	}
	if ctx.Err() != nil {
		err = nil // this is how following ends
	}
	return err
}

func (l Listing) follow(ctx context.Context, s *store.Store, take func(meter.Record) error) error {
	mark, err := s.End(ctx)
	if err != nil {
		return err
	}
	latest, err := l.All(ctx, s)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, r := range slices.Backward(latest.Requests) {
		listed[r.ID] = true
		if err := take(r); err != nil {
			return err
		}
	}
	for pause(ctx) {
		var records []meter.Record
		records, mark, err = s.After(ctx, l.Filter, mark)
		if err != nil {
			return err
		}
		// What was stored between the mark and the list comes a second time.
		for _, r := range slices.DeleteFunc(records, func(r meter.Record) bool { return listed[r.ID] }) {
			if err := take(r); err != nil {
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
