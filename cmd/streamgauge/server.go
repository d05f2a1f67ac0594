package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/streamgauge/streamgauge/internal/admin"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/guard"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/units"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// server is the proxy, the admin port and what consumes their records.
type server struct {
	options serveOptions
	dataDir string
	log     *slog.Logger

	proxy      *proxy.Proxy
	store      *store.Store
	writer     *store.Writer
	runs       *runs.Manager
	requestLog *requestLog

	proxyListener, adminListener net.Listener
	proxyServer, adminServer     *http.Server
	cutRequests                  context.CancelCauseFunc
	failed                       chan error
}

// startServer returns a server that is taking requests. Call serveUntil to stop it.
func (a *app) startServer(ctx context.Context, o serveOptions, dataDir string) (*server, error) {
	signal.Ignore(syscall.SIGPIPE) // a closed log pipe must not end the proxy
	s := &server{options: o, dataDir: dataDir, log: a.newLogger(o.log), failed: make(chan error, 2)}
	var err error
	s.proxy, err = o.newProxy(proxy.Config{AskUsage: o.askUsage, Logger: s.log, OnRecord: s.consume})
	if err != nil {
		return nil, err
	}
	if err = s.bind(); err == nil {
		s.store, err = store.Open(ctx, dataDir)
	}
	if err != nil {
		for _, listener := range []net.Listener{s.proxyListener, s.adminListener} {
			if listener != nil {
				err = errors.Join(err, listener.Close())
			}
		}
		s.proxy.Close()
		return nil, err
	}
	s.writer = s.store.NewWriter(o.retention, s.log)
	s.runs = runs.NewManager(s.proxy, runs.Library{Store: s.store}, version(), s.log)
	s.requestLog = a.startRequestLog(o, s.log)

	var requests context.Context
	requests, s.cutRequests = context.WithCancelCause(context.WithoutCancel(ctx))
	s.proxyServer = newHTTPServer(s.proxyListener, s.proxy, o.allowedHosts)
	s.proxyServer.BaseContext = func(net.Listener) context.Context { return requests }
	s.adminServer = newHTTPServer(s.adminListener, admin.New(admin.Config{
		Store: s.store, Writer: s.writer, Proxy: s.proxy, Runs: s.runs, Version: version(), Token: o.adminToken,
	}), o.allowedHosts)
	go func() { s.failed <- s.proxyServer.Serve(s.proxyListener) }()
	go func() { s.failed <- s.adminServer.Serve(s.adminListener) }()
	return s, nil
}

func (s *server) consume(r meter.Record) {
	if r.Source == meter.SourceLive { // a run stores its own
		s.writer.Add(r)
		s.requestLog.add(r)
	}
}

func (s *server) bind() (err error) {
	o := s.options
	if addr, err := net.ResolveTCPAddr("tcp", o.admin); err == nil && !guard.IsLoopback(addr) && o.adminToken == "" {
		return badInputf("other machines could read the admin port at %s: set --admin-token, or keep it on 127.0.0.1", o.admin)
	}
	if o.listen == o.admin && !strings.HasSuffix(o.listen, ":0") {
		return badInputf("--listen and --admin are both %s: give each its own port", o.listen)
	}
	if s.proxyListener, err = listen("listen", o.listen); err != nil {
		return err
	}
	if s.adminListener, err = listen("admin", o.admin); err != nil {
		return err
	}
	upstreams, _ := o.parse() // the proxy has accepted them
	for _, u := range upstreams {
		if base, err := engine.ParseURL(u.URL); err == nil && isOwnAddress(base.Host, s.proxyListener) {
			return badInputf("upstream %s is the proxy's own address: give the engine's, or choose another --listen", base)
		}
	}
	return nil
}

func isOwnAddress(address string, listener net.Listener) bool {
	own := listener.Addr().(*net.TCPAddr)
	host, port, _ := net.SplitHostPort(address)
	hosts := []string{own.IP.String()}
	if own.IP.IsUnspecified() || own.IP.Equal(net.IPv4(127, 0, 0, 1)) {
		hosts = append(hosts, "localhost", "127.0.0.1", "0.0.0.0")
	}
	return port == fmt.Sprint(own.Port) && slices.Contains(hosts, host)
}

// announce says where the server is and what it found upstream.
func (s *server) announce(ctx context.Context) {
	s.log.Info("clients use", "base_url", localURL(s.proxyListener)+"/v1")
	s.log.Info("records are at", "admin_url", localURL(s.adminListener), "data_dir", s.dataDir)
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
	if timeout := s.options.drainTimeout; timeout > 0 {
		var cancel context.CancelFunc
		hurry, cancel = context.WithTimeout(hurry, timeout)
		defer cancel()
	}
	_ = s.proxyServer.Shutdown(hurry) // what it did not wait for is cut next
	s.cutRequests(http.ErrServerClosed)
	err = errors.Join(err, s.proxyServer.Close(), s.adminServer.Close())
	s.proxy.Close()
	s.writer.Close()
	s.requestLog.close()
	return errors.Join(err, s.store.Close())
}
