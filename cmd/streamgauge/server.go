package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/streamgauge/streamgauge/exporters"
	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/server/admin"
	"github.com/streamgauge/streamgauge/internal/server/clients"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/transport/guard"
	"github.com/streamgauge/streamgauge/internal/transport/socket"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// server is the proxy, the admin port and what consumes their records.
type server struct {
	options serveOptions
	dataDir string
	log     *slog.Logger
	// keys are hidden in reports.
	keys []string

	proxy      *proxy.Proxy
	stage      *explain.Stage
	namer      *clients.Namer
	exporter   *exporters.Exporter
	store      *store.Store
	writer     *store.Writer
	runs       *runs.Manager
	fleet      *fleet.Fleet // nil without Redis
	requestLog *requestLog
	inFlight   admin.InFlight

	listeners
	proxyServer *http.Server
	// otherServers have no streams to drain.
	otherServers []*http.Server
	cutRequests  context.CancelCauseFunc
	failed       chan error
	// ready says that everything is there to be asked by a metrics export.
	ready atomic.Bool
}

// startServer returns a server that is taking requests. Call serveUntil to stop it.
func (a *app) startServer(ctx context.Context, o serveOptions, dataDir string) (*server, error) {
	signal.Ignore(syscall.SIGPIPE) // a closed log pipe must not end the proxy
	if err := errors.Join(o.token.load(), o.fingerprintKey.load()); err != nil {
		return nil, err
	}
	s := &server{options: o, dataDir: dataDir, log: a.newLogger(o.log), keys: a.private().Keys, failed: make(chan error, 3)}
	if err := s.open(ctx, a.hurry); err != nil {
		return nil, errors.Join(err, s.closeStore())
	}
	s.writer = s.store.NewWriter(o.retention, s.log)
	s.runs = runs.NewManager(replay.Config{Proxy: s.proxy, Observer: s.exporter, Workload: s.workload, Version: version()},
		runs.Library{Store: s.store}, s.log)
	s.requestLog = a.startRequestLog(o, s.log)
	s.startStage(ctx)
	if s.fleet != nil {
		s.startFleet()
	}
	s.ready.Store(true)
	s.startServing(ctx)
	return s, nil
}

// open makes whatever can fail. After a failure only the store may be left to close.
func (s *server) open(ctx, hurry context.Context) (err error) {
	if s.options.redis.url != "" {
		if err := s.joinFleet(ctx); err != nil {
			return err
		}
	}
	s.proxy, err = s.options.newProxy(proxy.Config{AskUsage: s.options.askUsage, WatchCPU: true, Logger: s.log, Observe: s.observe})
	if err != nil {
		return err
	}
	if s.exporter, err = exporters.New(ctx, exporters.Config{Version: version(), Logger: s.log, Dropped: s.dropped, ExplainSkipped: s.explainSkipped}); err != nil {
		return err
	}
	if err = s.bind(s.options); err == nil && s.store == nil {
		s.store, err = store.Open(ctx, s.dataDir)
	}
	if err != nil {
		s.proxy.Close()
		flush(hurry, s.exporter)
		return errors.Join(err, s.unbind())
	}
	return nil
}

func (s *server) startServing(ctx context.Context) {
	hosts := s.options.allowedHosts
	var requests context.Context
	requests, s.cutRequests = context.WithCancelCause(context.WithoutCancel(ctx))
	s.proxyServer = newHTTPServer(s.proxyListener, s.proxy, hosts)
	s.proxyServer.BaseContext = func(net.Listener) context.Context { return requests }
	s.proxyServer.ConnContext = clients.WithConn
	go func() { s.failed <- s.proxyServer.Serve(socket.Listener(s.proxyListener)) }()

	serve := func(listener net.Listener, handler http.Handler) {
		server := newHTTPServer(listener, handler, hosts)
		s.otherServers = append(s.otherServers, server)
		go func() { s.failed <- server.Serve(listener) }()
	}
	serve(s.adminListener, admin.New(admin.Config{
		Store: s.store, Writer: s.writer, Proxy: s.proxy, Runs: s.runs, Metrics: s.exporter.Handler(), ExplainSkipped: s.explainSkipped,
		InFlight: &s.inFlight, Fleet: s.fleet, BaseURL: localURL(s.proxyListener) + "/v1", Simulated: s.options.simulated,
		Version: version(), Token: s.options.token.value, Keys: s.keys,
	}))
	if address := s.exporter.PrometheusAddress(); address != "" {
		// The variable may be meant for another program, which then has the port.
		var err error
		if s.metricsListener, err = listen("OTEL_EXPORTER_PROMETHEUS_PORT", address); err != nil {
			s.log.Warn("only the admin port has /metrics: " + err.Error())
			return
		}
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", s.exporter.Handler())
		serve(s.metricsListener, mux)
	}
}

func (s *server) dropped() (byStore, byMeter int64) {
	if !s.ready.Load() {
		return 0, 0
	}
	return s.writer.Stats().Dropped, s.proxy.Lost()
}

func (s *server) explainSkipped() int64 {
	if !s.ready.Load() {
		return 0
	}
	return s.stage.Skipped()
}

// flush sends what an exporter holds, without waiting long for a Collector that is gone.
func flush(hurry context.Context, exporter *exporters.Exporter) {
	const patience, leastPatience = 5 * time.Second, time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(hurry), patience)
	defer cancel()
	defer context.AfterFunc(hurry, func() { time.AfterFunc(leastPatience, cancel) })()
	exporter.Shutdown(ctx)
}

// announce says where the server is and what it found upstream.
func (s *server) announce(ctx context.Context) {
	s.log.Info("clients use", "base_url", localURL(s.proxyListener)+"/v1")
	s.log.Info("the dashboard is at", "admin_url", localURL(s.adminListener), "data_dir", s.dataDir)
	if s.metricsListener != nil {
		s.log.Info("metrics need no token at", "metrics_url", localURL(s.metricsListener)+"/metrics")
	}
	if keep := s.options.retention; keep.Age > 0 {
		s.log.Info("live records are removed after " + units.FormatDuration(keep.Age))
	}
	if !guard.IsLoopback(s.proxyListener.Addr()) {
		s.log.Warn("the proxy port is open to other machines, and relays every route of the engine without a login of its own")
	}
	for _, u := range s.proxy.Upstreams(ctx) {
		level, text := slog.LevelInfo, report.Upstream(u)
		if u.Problem != nil {
			level = slog.LevelWarn
		}
		if u.Problem != nil && len(s.options.upstreams) > 1 {
			text += ". Until its models are known, only /u/" + u.Name + "/ is sure to reach it"
		}
		if ctx.Err() == nil {
			s.log.Log(ctx, level, "upstream "+u.Name+": "+text)
		}
	}
}

// serveUntil waits for stop, lets the streams drain until hurry, and flushes their records.
func (s *server) serveUntil(stop, hurry context.Context) (err error) {
	select {
	case err = <-s.failed:
	case <-stop.Done():
		// Not on this goroutine: a log that nobody reads must not hold up the stop.
		go s.log.Info("stopping once open requests end; a second signal cuts them")
	}
	s.runs.Close()
	draining := hurry
	if timeout := s.options.drainTimeout; timeout > 0 {
		var cancel context.CancelFunc
		draining, cancel = context.WithTimeout(hurry, timeout)
		defer cancel()
	}
	_ = s.proxyServer.Shutdown(draining) // what it did not wait for is cut next
	s.cutRequests(http.ErrServerClosed)
	for _, server := range append(s.otherServers, s.proxyServer) {
		err = errors.Join(err, server.Close())
	}
	s.proxy.Close()
	if s.fleet != nil {
		s.fleet.Stop()
	}
	s.stage.Close()
	s.writer.Close()
	flush(hurry, s.exporter)
	s.requestLog.close()
	return errors.Join(err, s.closeStore())
}
