package recorded

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// Listing selects records, however many pages they take.
type Listing struct {
	Filter store.Filter
	Order  store.Order
	Selection
	// Limit of zero is none.
	Limit  int
	Cursor string
}

// Pages reads a page at a time. It returns a page without records, which has
// all the damage and the cursor of what the limit left out.
func (l Listing) Pages(ctx context.Context, s *store.Store, take func([]meter.Record) error) (store.Page, error) {
	const pageSize = 1000
	end := store.Page{Next: &l.Cursor}
	for taken := 0; end.Next != nil && (l.Limit == 0 || taken < l.Limit); {
		size := pageSize
		if l.Limit > 0 {
			size = min(size, l.Limit-taken)
		}
		page, err := l.Page(ctx, s, size, *end.Next)
		if err == nil && len(page.Requests) > 0 {
			err = take(page.Requests)
		}
		if err != nil {
			return store.Page{}, err
		}
		end.Add(page.Damage)
		end.Next, taken = page.Next, taken+len(page.Requests)
	}
	return end, nil
}

// Each is Pages, a record at a time.
func (l Listing) Each(ctx context.Context, s *store.Store, take func(meter.Record) error) (store.Page, error) {
	return l.Pages(ctx, s, func(records []meter.Record) error { return each(records, take) })
}

func each(records []meter.Record, take func(meter.Record) error) error {
	for _, r := range records {
		if err := take(r); err != nil {
			return err
		}
	}
	return nil
}

// AwaitStore returns once a data directory has a store, or ctx has ended. It calls waiting if it has to wait.
func AwaitStore(ctx context.Context, dataDir string, waiting func()) {
	missing := func() bool {
		_, err := os.Stat(filepath.Join(dataDir, store.FileName))
		return errors.Is(err, fs.ErrNotExist)
	}
	if missing() {
		waiting()
	}
	for missing() {
		if !pause(ctx) {
			return
		}
	}
}

// Follow gives the records oldest first, and then each new one until ctx ends.
func (l Listing) Follow(ctx context.Context, s *store.Store, take func(meter.Record) error) error {
	mark, err := s.End(ctx)
	if err == nil && mark > 0 {
		l.Filter.UpTo = mark
		err = l.eachOldestFirst(ctx, s, take)
		l.Filter.UpTo = 0
	}
	for err == nil && pause(ctx) {
		var records []meter.Record
		records, mark, err = s.After(ctx, l.Filter, mark)
		if err == nil {
			err = each(records, take)
		}
	}
	return err
}

func (l Listing) eachOldestFirst(ctx context.Context, s *store.Store, take func(meter.Record) error) error {
	if l.Limit == 0 && l.Cursor == "" {
		l.Order = store.OldestFirst
		_, err := l.Each(ctx, s, take)
		return err
	}
	var latest []meter.Record
	_, err := l.Pages(ctx, s, func(records []meter.Record) error {
		latest = append(latest, records...)
		return nil
	})
	if err != nil {
		return err
	}
	slices.Reverse(latest)
	return each(latest, take)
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
