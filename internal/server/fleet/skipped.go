package fleet

import (
	"context"
	"fmt"
	"math"

	"github.com/streamgauge/streamgauge/internal/store"
)

// span is some entries of one stream, by their numbers.
type span struct {
	epoch       string
	first, last int64
}

// readSkipped reads one batch of earlier entries again, since this release may understand those that another skipped.
func (f *Fleet) readSkipped(ctx context.Context) (more bool, err error) {
	left := &f.unchecked
	if f.position.Skipped == 0 || left.epoch != f.position.Epoch || left.first > left.last {
		return false, nil
	}
	from, to := fmt.Sprint(left.first, "-0"), fmt.Sprint(left.last, "-", uint64(math.MaxUint64))
	entries, err := f.redis.XRangeN(ctx, f.key("records"), from, to, int64(f.batch)).Result()
	if err != nil {
		return false, err
	}
	if len(entries) == 0 {
		left.first = left.last + 1
		return false, nil
	}
	var rows []store.Row
	for _, entry := range entries {
		if row, err := readEntry(entry); err == nil {
			rows = append(rows, row)
		}
	}
	added, err := f.Store.Receive(ctx, rows, f.position, nil)
	if err != nil {
		return false, err
	}
	left.first = numberOf(entries[len(entries)-1].ID) + 1
	if len(added) > 0 {
		f.position.Skipped = max(f.position.Skipped-int64(len(added)), 0)
		_, err = f.Store.Receive(ctx, nil, f.position, nil)
	}
	return true, err
}
