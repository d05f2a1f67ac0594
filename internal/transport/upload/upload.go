// Package upload ends the request bodies that stop arriving, and lists those that still are.
package upload

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Patience is how long a body may go without a byte, and stopPatience how long once its server is stopping.
const Patience, stopPatience = 30 * time.Second, 2 * time.Second

// Watch follows a server's uploads. Its zero value is ready.
type Watch struct {
	mu       sync.Mutex
	open     map[*body]bool
	stopping atomic.Bool
	stalled  atomic.Int64
	serial   atomic.Int64
}

// Upload is a request whose body has yet to arrive whole.
type Upload struct {
	// Serial tells it from the others.
	Serial    int64
	StartedAt time.Time
	UserAgent string
}

// Handler makes a read of a stalled body fail with [os.ErrDeadlineExceeded]. That covers the
// server's own reading of a body that the handler has left.
func (w *Watch) Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(client http.ResponseWriter, r *http.Request) {
		if r.Body == http.NoBody {
			next.ServeHTTP(client, r)
			return
		}
		b := &body{
			ReadCloser: r.Body, watch: w, control: http.NewResponseController(client),
			Upload: Upload{w.serial.Add(1), time.Now(), r.UserAgent()},
		}
		w.add(b)
		b.renew()
		defer b.end(nil)
		watched := *r // the server goes on to use its own
		watched.Body = b
		next.ServeHTTP(client, &watched)
	})
}

func (w *Watch) add(b *body) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open == nil {
		w.open = map[*body]bool{}
	}
	w.open[b] = true
}

func (w *Watch) remove(b *body) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.open, b)
}

func (w *Watch) bodies() []*body {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.open))
}

// Open lists the uploads, in no order.
func (w *Watch) Open() (all []Upload) {
	for _, b := range w.bodies() {
		all = append(all, b.Upload)
	}
	return all
}

// Stalled counts the uploads that were ended.
func (w *Watch) Stalled() int64 { return w.stalled.Load() }

// Stop shortens the patience with every upload.
func (w *Watch) Stop() {
	w.stopping.Store(true)
	for _, b := range w.bodies() {
		b.renew()
	}
}

// body may be read on any goroutine, even after its handler has returned.
type body struct {
	io.ReadCloser
	Upload
	watch *Watch

	mu sync.Mutex
	// control is nil once the connection's deadline is no longer this body's to set.
	control *http.ResponseController
}

func (b *body) Read(p []byte) (int, error) {
	b.renew()
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.end(err)
	}
	return n, err
}

// end takes why the body ended, or nil if its handler did.
func (b *body) end(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.control == nil:
		return
	case errors.Is(err, io.EOF):
		_ = b.control.SetReadDeadline(time.Time{}) // the server now reads only to notice a departure
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.watch.stalled.Add(1)
	}
	b.control = nil
	b.watch.remove(b)
}

func (b *body) renew() {
	patience := Patience
	if b.watch.stopping.Load() {
		patience = stopPatience
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.control != nil {
		_ = b.control.SetReadDeadline(time.Now().Add(patience)) // a connection that has none cannot be helped
	}
}
