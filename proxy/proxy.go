// Package proxy relays HTTP to inference engines, byte for byte and without
// delay, and gives a [meter.Record] of each inference request.
package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/input/secret"
	"github.com/streamgauge/streamgauge/internal/transport/direct"
	"github.com/streamgauge/streamgauge/internal/transport/socket"
	"github.com/streamgauge/streamgauge/meter"
)

// Config sets up a [Proxy]. Only Upstreams is required.
type Config struct {
	// Upstreams are the engines, in order of preference.
	Upstreams []Upstream
	// OnRecord gets each record before ServeHTTP returns, though perhaps after the
	// client has the last byte. It runs on many goroutines at once and must not block.
	OnRecord func(meter.Record)
	// Observe sees each measured request as it is forwarded, from many goroutines
	// at once. The context is the request's. It must not block.
	Observe func(context.Context, *Observation)
	// AskUsage asks for token counts on streams that would have none, and hides
	// the chunk that carries them from the client. llama.cpp is never asked.
	AskUsage bool
	// RootCAs verifies HTTPS upstreams. Nil means the system's.
	RootCAs *x509.CertPool
	// Dial connects to upstreams. Nil means TCP, with a 10 s limit.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// WatchCPU puts a warning on each record whose times may be late because this process got
	// no CPU. It wakes a hundred times a second while requests are open. With a nil Dial on
	// Linux the kernel times what arrives, so that few are late, and most of those say so without it.
	WatchCPU bool
	// Secrets are removed, as the upstreams' keys are, from all text that the proxy gives
	// to anyone but its clients: records, replies and what engines say of themselves.
	Secrets []string
	// Logger hears of outages and lost measurements. Nil means nobody.
	Logger *slog.Logger
}

// Upstream is one engine.
type Upstream struct {
	// Name appears in records and in the path prefix /u/NAME/. It defaults to
	// the URL's host and port.
	Name string
	// URL works with or without a scheme, "/v1" or a trailing slash.
	URL string
	// APIKey is for streamgauge's own requests, and is never added to a client's.
	APIKey string
}

// Proxy is an [http.Handler] for every path and method. Serve it without read
// or write timeouts, which would cut slow prefills; a read deadline that is renewed for
// each piece of a body does no harm. A request whose context is
// cancelled with the cause [http.ErrServerClosed] is recorded as cut by a
// shutdown, not as left by its client.
type Proxy struct {
	config    Config
	upstreams []*upstream
	transport *http.Transport
	router    *gin.Engine
	secrets   secret.Given
	lost      atomic.Int64
	budget    budget
	// pool is nil where only the portable path is taken.
	pool     *direct.Pool
	watchdog *watchdog // nil unless it is wanted
	pauses   pauses

	stopChecks context.CancelFunc
	checks     sync.WaitGroup
	// open is held for reading by each request, so that Close can wait for them.
	open sync.RWMutex
	// streams are those that have outlived their handlers.
	streams sync.WaitGroup
}

// New checks the configuration. It makes no connection. Close the proxy when done.
// It leaves gin's mode to the program; in the default one gin prints a notice.
func New(config Config) (*Proxy, error) {
	if len(config.Upstreams) == 0 {
		return nil, errors.New("no upstream: give the engine's address, like --upstream http://127.0.0.1:8080")
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	p := &Proxy{config: config, transport: newTransport(config)}
	p.budget.left, p.budget.arriving = maxBufferedBytes, map[*share]arrival{}
	if config.WatchCPU {
		p.watchdog = &watchdog{origin: time.Now()}
	}
	if config.Dial == nil && runtime.GOOS == "linux" {
		p.pool = poolLike(p.transport)
	}
	secrets := slices.Clone(config.Secrets)
	for _, given := range config.Upstreams {
		secrets = append(secrets, given.APIKey)
	}
	p.secrets = secret.NewGiven(secrets...)
	for _, given := range config.Upstreams {
		u, err := newUpstream(given, p.transport)
		if err != nil {
			return nil, err
		}
		if other := p.named(u.name); other != nil && other.name == u.name {
			return nil, fmt.Errorf("two upstreams are named %q: give each its own name, as NAME=URL", u.name)
		}
		u.secrets = p.secrets
		p.upstreams = append(p.upstreams, u)
	}
	var checkCtx context.Context
	checkCtx, p.stopChecks = context.WithCancel(context.Background())
	for _, u := range p.upstreams {
		u.background = func(check func(context.Context)) { p.checks.Go(func() { check(checkCtx) }) }
	}

	// No recovery middleware: it would turn a broken stream into a clean end.
	p.router = gin.New()
	p.router.NoRoute(func(c *gin.Context) {
		p.serve(c.Writer, c.Request)
		c.Writer.WriteHeaderNow() // or gin would give an empty 404 a body
	})
	return p, nil
}

func newTransport(config Config) *http.Transport {
	const connectTimeout = 10 * time.Second
	dial := config.Dial
	if dial == nil {
		dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
			return socket.WithStamps(conn), err
		}
	}
	// With its own dialer and TLS settings, a Transport speaks only HTTP/1.1.
	return &http.Transport{
		DialContext:         dial,
		TLSClientConfig:     &tls.Config{RootCAs: config.RootCAs, ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout: connectTimeout,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		// A stream holds these for minutes. Whatever is larger passes them by.
		ReadBufferSize:  1 << 10,
		WriteBufferSize: 1 << 10,
		// Engines drop idle connections after 5 s without a word, and a POST
		// written to a dead one cannot safely be sent again.
		IdleConnTimeout: 2 * time.Second,
	}
}

func poolLike(t *http.Transport) *direct.Pool {
	return &direct.Pool{Dial: t.DialContext, MostIdle: t.MaxIdleConnsPerHost, IdleTimeout: t.IdleConnTimeout}
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.open.RLock()
	defer p.open.RUnlock()
	p.router.ServeHTTP(w, r)
}

// Close waits until every request has ended and given its record, then lets go
// of the upstreams. Stop the server first, and cancel the requests' contexts: a
// WebSocket outlives its server.
func (p *Proxy) Close() {
	p.open.Lock()
	defer p.open.Unlock()
	p.stopChecks()
	p.checks.Wait()
	p.streams.Wait()
	if p.watchdog != nil {
		p.watchdog.watching.Wait()
	}
	if p.pool != nil {
		p.pool.CloseIdle()
	}
	p.transport.CloseIdleConnections()
}

// Lost counts the measurements that a fault in the meter or in OnRecord has
// cost. Their requests were relayed all the same.
func (p *Proxy) Lost() int64 { return p.lost.Load() }

// named finds an upstream by its name, or else by its host and port.
func (p *Proxy) named(name string) *upstream {
	var addressed *upstream
	for _, u := range slices.Backward(p.upstreams) {
		if u.name == name {
			return u
		} else if u.base.Host == name {
			addressed = u
		}
	}
	return addressed
}
