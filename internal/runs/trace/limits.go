package trace

import (
	"fmt"
	"io"
)

// maxRowBytes is as much as the proxy reads of one request.
const maxRowBytes = 64 << 20

var errLongRow = fmt.Errorf("a row has over %d MiB: close its quotes and brackets, or delete it", maxRowBytes>>20)

// rowLimit fails once too much has been read for one row.
type rowLimit struct {
	from io.Reader
	read int
}

func (l *rowLimit) restart() { l.read = 0 }

func (l *rowLimit) Read(p []byte) (int, error) {
	if l.read > maxRowBytes {
		return 0, errLongRow
	}
	n, err := l.from.Read(p)
	l.read += n
	return n, err
}

// room is how much of all the files may be held in memory.
type room struct{ requests, bodyBytes int }

// roomFor allows for more with a limit, since the first requests of a file that is out of order
// are known only at its end.
func roomFor(limit int) room {
	if limit > 0 {
		return room{10_000_000, 1 << 30}
	}
	return room{1_000_000, 1 << 30}
}

// checkRoom is called between the rows of a part.
func (r *reader) checkRoom(p *part) error {
	fix := "take the first ones with --limit"
	if r.limit > 0 {
		fix = "sort the rows by time, name fewer files, or lower --limit"
	}
	switch {
	case len(r.turns)+len(p.rows) > r.room.requests:
		return fmt.Errorf("there are over %d requests to hold: %s", r.room.requests, fix)
	case r.bodyBytes > r.room.bodyBytes:
		return fmt.Errorf("the requests have over %d MiB of text: %s", r.room.bodyBytes>>20, fix)
	}
	return nil
}
