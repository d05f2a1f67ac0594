// Package watch samples a server's engines and GPUs, and keeps a history of what each engine was.
package watch

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/store"
)

// Upstream is an engine to watch.
type Upstream struct {
	Name, URL string
	// Transport is as that of [engine.Client].
	Transport http.RoundTripper
	// ReadGPUs is nil if its cards cannot be read.
	ReadGPUs func(context.Context) ([]engine.GPU, error)
}

// Config sets up a watcher.
type Config struct {
	Upstreams []Upstream
	// Interval is the time between the samples of a busy engine.
	Interval time.Duration
	// Open counts the requests in flight to an upstream, and gives the models that they ask for.
	Open  func(upstream string) (requests int, models []string)
	Store *store.Store
	Log   *slog.Logger
}

// Watcher runs from Start until Close.
type Watcher struct {
	engines []*watched
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start watches each upstream on a goroutine of its own.
func Start(ctx context.Context, config Config) *Watcher {
	w := &Watcher{}
	ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	history, _ := store.Identities[engine.Identity](ctx, config.Store) // without it the next is the first
	for _, u := range config.Upstreams {
		e := &watched{Upstream: u, config: &config, woken: make(chan struct{}, 1)}
		e.identity.Upstream = u.Name
		e.resetSampler()
		for _, identity := range history {
			if identity.Upstream == u.Name {
				e.identity = identity
			}
		}
		w.engines = append(w.engines, e)
		w.running.Go(func() { e.run(ctx) })
	}
	return w
}

// Wake says that a request to an upstream has begun. It never blocks.
func (w *Watcher) Wake(upstream string) {
	for _, e := range w.engines {
		if e.Name == upstream {
			select {
			case e.woken <- struct{}{}:
			default:
			}
		}
	}
}

// Close returns once nothing more will be stored.
func (w *Watcher) Close() {
	w.stop()
	w.running.Wait()
}

// Engine is what is known of an upstream now.
type Engine struct {
	Upstream string `json:"upstream"`
	// Identity is nil until the engine has answered, and Sample unless there is a recent one.
	Identity *engine.Identity `json:"identity"`
	Sample   *engine.Sample   `json:"sample"`
	// Problem says why its load or its GPUs could not be read, and how to mend that.
	Problem *string `json:"problem"`
}

// Engines are in the order of the upstreams.
func (w *Watcher) Engines() []Engine {
	all := []Engine{}
	for _, e := range w.engines {
		now := Engine{Upstream: e.Name}
		if shown := e.shown.Load(); shown != nil {
			now = *shown
		}
		all = append(all, now)
	}
	return all
}

// Unreachable names the upstreams that could not be reached when they were last asked.
func (w *Watcher) Unreachable() (names []string) {
	for _, e := range w.engines {
		if e.silent.Load() {
			names = append(names, e.Name)
		}
	}
	return names
}
