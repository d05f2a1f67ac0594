package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input/secret"
	"github.com/streamgauge/streamgauge/meter"
)

const (
	// A check asks an engine what it is and what it serves.
	checkTimeout = 2 * time.Second
	// checkPause is the least time between checks that something waits for.
	checkPause = time.Second
	// checkLife is how long traffic relies on a check before it starts another.
	checkLife = time.Minute
)

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.:-]{0,63}$`)

// upstream is an engine and what has been learnt of it.
type upstream struct {
	name       string
	base       *url.URL
	key        string
	secrets    secret.Given
	transport  http.RoundTripper
	background func(func(context.Context))
	inFlight   atomic.Int64
	// down says that an outage has been logged, and not yet its end.
	down atomic.Bool
	// liveBegun and liveEnded count the measured requests of clients.
	liveBegun, liveEnded atomic.Int64

	mu        sync.Mutex
	known     knowledge
	checkedAt time.Time
	checking  chan struct{} // closed when the running check ends; nil if none runs
	hits      map[meter.API]bool
}

// knowledge is the result of the last check.
type knowledge struct {
	// Info outlives an outage, so that a model's requests still go to its engine.
	engine.Info
	err error
	// answered says that the engine replied, and has not been unreachable since.
	answered bool
}

func newUpstream(given Upstream, transport http.RoundTripper) (*upstream, error) {
	base, err := engine.ParseURL(given.URL)
	if err != nil {
		return nil, err
	}
	if given.Name != "" && !validName.MatchString(given.Name) {
		return nil, fmt.Errorf("upstream name %q: use up to 64 letters, digits and . _ : -", given.Name)
	}
	return &upstream{
		name: cmp.Or(given.Name, base.Host), base: base, key: given.APIKey,
		transport: transport, hits: map[meter.API]bool{},
	}, nil
}

// resolve gives the upstream's URL for a path and query on the proxy.
func (u *upstream) resolve(local *url.URL) *url.URL {
	target := &url.URL{
		Scheme: u.base.Scheme, Host: u.base.Host,
		Path: u.base.Path + local.Path, RawPath: u.base.EscapedPath() + writtenPath(local),
		RawQuery: local.RawQuery, ForceQuery: local.ForceQuery,
	}
	// Opaque is sent as it is, unless it looks like a host.
	if target.EscapedPath() != target.RawPath && !strings.HasPrefix(target.RawPath, "//") {
		target.Opaque = target.RawPath
	}
	return target
}

// writtenPath returns a path as the client wrote it. EscapedPath would encode it
// afresh if it held a character like "|", and so turn any %2F into a slash.
func writtenPath(u *url.URL) string {
	if path, err := url.PathUnescape(u.RawPath); err == nil && path == u.Path {
		return u.RawPath
	}
	return u.EscapedPath()
}

// localPath undoes resolve, for a Location that lies under the upstream's URL.
func (u *upstream) localPath(location string) (string, bool) {
	rest, ok := strings.CutPrefix(location, u.base.String()+"/")
	if !ok && !strings.HasPrefix(location, "//") {
		rest, ok = strings.CutPrefix(location, u.base.EscapedPath()+"/")
	}
	return "/" + strings.TrimLeft(rest, `/\`), ok // a browser takes either as the start of a host
}

// RoundTrip sends one of streamgauge's own requests, unmeasured.
func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL, r.Host = u.resolve(r.URL), ""
	u.identifyAsOurs(r.Header)
	res, err := u.transport.RoundTrip(r)
	if err == nil && !u.secrets.Distinctive().None() {
		res.Body = hideInBody(u.secrets.Distinctive(), res.Body)
	}
	return res, hideInError(u.secrets, err)
}

func (u *upstream) identifyAsOurs(header http.Header) {
	header.Set("User-Agent", "streamgauge")
	if u.key != "" {
		header.Set("Authorization", "Bearer "+u.key)
	}
}

func (u *upstream) knowledge() knowledge {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.known
}

// check starts a check unless one is running or ended within maxAge. It returns
// a channel that closes when the running check ends, or nil if none runs.
func (u *upstream) check(maxAge time.Duration) <-chan struct{} {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.checking != nil || (!u.checkedAt.IsZero() && time.Since(u.checkedAt) < maxAge) {
		return u.checking
	}
	u.checking = make(chan struct{})
	u.background(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		u.learn(engine.Client{Transport: u}.Describe(ctx))
	})
	return u.checking
}

func (u *upstream) learn(info engine.Info, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	status, isStatus := errors.AsType[*engine.StatusError](err)
	answered := err == nil || (isStatus && status.Code < http.StatusInternalServerError)
	if engine.IsUnreachable(err) || (info.Kind != "" && u.known.Kind != "" && info.Kind != u.known.Kind) {
		clear(u.hits)
	}
	if err != nil {
		info.Models, info.Version = u.known.Models, u.known.Version
	}
	if u.known.answered { // a gateway's list hides the engine that its responses showed
		info.Kind = cmp.Or(info.Kind, u.known.Kind)
	}
	u.known, u.checkedAt = knowledge{info, err, answered}, time.Now()
	close(u.checking)
	u.checking = nil
}

// overheard takes a list that a client's key got where the proxy's own got none.
func (u *upstream) overheard(models []engine.Model) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(models) > 0 && (u.known.err != nil || len(u.known.Models) == 0) {
		u.known.Models = models
	}
}

// recheck waits for fresh knowledge of the upstreams. It does not wait for one
// that let its last check time out, so a machine that is off delays nobody twice.
func recheck(ctx context.Context, upstreams ...*upstream) {
	var running []<-chan struct{}
	for _, u := range upstreams {
		hung := errors.Is(u.knowledge().err, context.DeadlineExceeded)
		if done := u.check(checkPause); done != nil && !hung {
			running = append(running, done)
		}
	}
	for _, done := range running {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// responded notes a response to a relayed request, and keeps the knowledge fresh.
func (u *upstream) responded(header http.Header) {
	u.mu.Lock()
	if engine.IsLlamaCpp(header) {
		u.known.Kind = engine.LlamaCpp
	}
	maxAge := checkLife
	if !u.known.answered {
		maxAge = checkPause
	}
	u.mu.Unlock()
	u.check(maxAge)
}

// failed notes that no response came. What returns may be another engine, or
// the same one with other flags.
func (u *upstream) failed() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.known.answered, u.checkedAt = false, time.Time{}
	clear(u.hits)
}

func (u *upstream) reportsHits(api meter.API) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.hits[api]
}

func (u *upstream) reportedHit(api meter.API) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.hits[api] = true
}

// reusableAfterStream reports whether a connection is known to survive a
// stream. llama.cpp promises to keep it and then closes it, which would fail
// the next request.
func (u *upstream) reusableAfterStream() bool {
	known := u.knowledge()
	return known.answered && known.Kind != "" && known.Kind != engine.LlamaCpp
}
