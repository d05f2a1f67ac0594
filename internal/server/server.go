// Package server is a running `streamgauge serve`: the proxy, the admin port, and what consumes their records.
package server

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/exporters"
	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/server/admin"
	"github.com/streamgauge/streamgauge/internal/server/clients"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/server/watch"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/transport/direct"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// Config sets up a server.
type Config struct {
	Upstreams []engine.Upstream
	// RootCAs verifies HTTPS upstreams. Nil means the system's.
	RootCAs  *x509.CertPool
	AskUsage bool
	Clients  clients.Rules
	// SampleInterval is the time between the samples of a busy engine. Zero takes none.
	SampleInterval time.Duration

	// Listen and Admin are the addresses of the two ports.
	Listen, Admin string
	AdminToken    string
	AllowedHosts  []string
	// DrainTimeout bounds the wait for open streams at the end. Zero waits for them.
	DrainTimeout time.Duration

	DataDir   string
	Retention store.Retention
	// FingerprintKey, if empty, is one that is kept in the data directory.
	FingerprintKey string
	// Fleet is nil without Redis. It needs only its server, prefix and bound.
	Fleet *fleet.Config

	// Keys are further secrets, from the environment. They are hidden in reports too.
	Keys    []string
	Version string
	// Simulated says that the engine is the demo's.
	Simulated bool
	Log       *slog.Logger
	// Print gets each live record, on one goroutine. If it falls behind, it misses some.
	Print func(*meter.Record)
}

// secrets are all that the server was given, besides the upstreams' keys.
func (c *Config) secrets() []string {
	all := slices.Concat(c.Keys, c.Clients.Keys(), []string{c.AdminToken, c.FingerprintKey})
	if c.Fleet != nil {
		all = append(all, c.Fleet.Server.Passwords()...)
	}
	return all
}

// Server takes requests from Start until ServeUntil returns.
type Server struct {
	config Config
	log    *slog.Logger

	proxy      *proxy.Proxy
	namer      *clients.Namer
	stage      *explain.Stage
	exporter   *exporters.Exporter
	store      *store.Store
	writer     *store.Writer
	runs       *runs.Manager
	fleet      *fleet.Fleet // nil without Redis
	watcher    *watch.Watcher
	requestLog *requestLog
	inFlight   admin.InFlight

	// The listener for metrics alone is usually nil.
	proxyListener, adminListener, metricsListener net.Listener
	proxyServer                                   *http.Server
	returns                                       *direct.Returns
	// otherServers have no streams to drain.
	otherServers []*http.Server
	cutRequests  context.CancelCauseFunc
	failed       chan error
	traces       trace.Uploads
	// ready says that everything is there to be asked by a metrics export.
	ready atomic.Bool
}

// Start returns a server that is taking requests. Ending force cuts any wait short.
func Start(ctx, force context.Context, config Config) (*Server, error) {
	s := &Server{config: config, log: config.Log, failed: make(chan error, 4)}
	if err := s.open(ctx, force); err != nil {
		return nil, errors.Join(err, s.closeStore())
	}
	s.writer = s.store.NewWriter(config.Retention, s.log)
	s.runs = runs.NewManager(runs.Executor{
		Proxy: s.proxy, Library: runs.Library{Store: s.store}, Exporter: s.exporter,
		Workload: s.workload, Version: config.Version,
	}, s.log)
	s.requestLog = startRequestLog(config.Print, s.log)
	s.startStage(ctx)
	s.startWatching(ctx)
	if s.fleet != nil {
		s.startFleet()
	} else {
		_ = s.store.NoteIsolation("") // from a time in a fleet; at worst the notice stays
	}
	s.ready.Store(true)
	s.startServing(ctx)
	return s, nil
}

// open makes whatever can fail. After a failure only the store may be left to close.
func (s *Server) open(ctx, force context.Context) (err error) {
	if s.config.Fleet != nil {
		if err := s.joinFleet(ctx); err != nil {
			return err
		}
	}
	s.proxy, err = proxy.New(proxy.Config{
		Upstreams: engine.As[proxy.Upstream](s.config.Upstreams), RootCAs: s.config.RootCAs,
		AskUsage: s.config.AskUsage, WatchCPU: true, Logger: s.log, Observe: s.observe, Secrets: s.config.secrets(),
	})
	if err != nil {
		return input.Mistake(err)
	}
	s.exporter, err = exporters.New(ctx, exporters.Config{
		Version: s.config.Version, Logger: s.log, Dropped: s.dropped, ExplainSkipped: s.explainSkipped,
		Breakdown: knownParts,
	})
	if err != nil {
		return err
	}
	err = s.bind()
	if err == nil && s.store == nil {
		s.store, err = store.Open(ctx, s.config.DataDir)
	}
	if err != nil {
		s.proxy.Close()
		runs.Flush(force, s.exporter)
		return errors.Join(err, s.unbind())
	}
	return nil
}

// workload reads no file that a plan names, since plans come over the network.
func (s *Server) workload(ctx context.Context, plan replay.Plan) (*replay.Workload, error) {
	if len(plan.Trace) > 0 {
		return s.traces.Read(plan.Trace, plan.Limit)
	}
	return recorded.Workload(ctx, s.store, plan)
}

func (s *Server) dropped() (byStore, byMeter int64) {
	if !s.ready.Load() {
		return 0, 0
	}
	return s.writer.Stats().Dropped, s.proxy.Lost()
}

func (s *Server) explainSkipped() int64 {
	if !s.ready.Load() {
		return 0
	}
	return s.stage.Skipped()
}

// ServeUntil waits for stop, lets the streams drain until force, and flushes their records.
func (s *Server) ServeUntil(stop, force context.Context) (err error) {
	select {
	case err = <-s.failed:
	case <-stop.Done():
		// Not on this goroutine: a log that nobody reads must not hold up the stop.
		go s.log.Info("stopping once open requests end; a second signal cuts them")
	}
	s.runs.Close()
	err = errors.Join(err, s.stopServing(force))
	s.watcher.Close()
	s.proxy.Close()
	if s.fleet != nil {
		s.fleet.Stop()
	}
	s.stage.Close()
	s.writer.Close()
	runs.Flush(force, s.exporter)
	s.requestLog.close()
	return errors.Join(err, s.closeStore())
}
