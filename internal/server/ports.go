package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/server/admin"
	"github.com/streamgauge/streamgauge/internal/server/clients"
	"github.com/streamgauge/streamgauge/internal/transport/direct"
	"github.com/streamgauge/streamgauge/internal/transport/guard"
	"github.com/streamgauge/streamgauge/internal/transport/listen"
	"github.com/streamgauge/streamgauge/internal/transport/socket"
	"github.com/streamgauge/streamgauge/internal/transport/upload"
)

// URL is where clients on this machine reach the proxy.
func (s *Server) URL() string { return listen.URL(s.proxyListener) }

func (s *Server) bind() (err error) {
	c := &s.config
	if addr, err := net.ResolveTCPAddr("tcp", c.Admin); err == nil && !guard.IsLoopback(addr) && c.AdminToken == "" {
		return input.Mistakef("other machines could read the admin port at %s: "+
			"set --admin-token, or keep it on 127.0.0.1", c.Admin)
	}
	if c.Listen == c.Admin && !strings.HasSuffix(c.Listen, ":0") {
		return input.Mistakef("--listen and --admin are both %s: give each its own port", c.Listen)
	}
	s.proxyListener, err = listen.Open("--listen", c.Listen)
	if err != nil {
		return err
	}
	s.adminListener, err = listen.Open("--admin", c.Admin)
	if err != nil {
		return err
	}
	for _, u := range c.Upstreams {
		if listen.Reaches(u.URL.Host, s.proxyListener) {
			return input.Mistakef("upstream %s is the proxy's own address: "+
				"give the engine's, or choose another --listen", u.URL)
		}
	}
	return nil
}

// unbind is for listeners that were never served.
func (s *Server) unbind() (err error) {
	for _, listener := range []net.Listener{s.proxyListener, s.adminListener} {
		if listener != nil {
			err = errors.Join(err, listener.Close())
		}
	}
	return err
}

func (s *Server) startServing(ctx context.Context) {
	var requests context.Context
	requests, s.cutRequests = context.WithCancelCause(context.WithoutCancel(ctx))
	s.proxyServer = listen.Server(s.proxyListener, s.proxy, s.config.AllowedHosts, &s.inFlight.Uploads)
	s.returns = direct.NewReturns(requests, s.proxyListener.Addr(), s.proxyServer.IdleTimeout)
	s.proxyServer.BaseContext = func(net.Listener) context.Context { return s.returns.Offer(requests) }
	s.proxyServer.ConnContext = clients.WithConn
	go func() { s.failed <- s.proxyServer.Serve(socket.Listener(s.proxyListener)) }()
	go func() { s.failed <- s.proxyServer.Serve(s.returns) }()

	s.serveOther(s.adminListener, admin.New(admin.Config{
		Store: s.store, Writer: s.writer, Proxy: s.proxy, Runs: s.runs, InFlight: &s.inFlight, Fleet: s.fleet,
		Metrics: s.exporter.Handler(), ExplainSkipped: s.explainSkipped, BaseURL: s.URL() + "/v1",
		RemoteSkipped: s.stage.RemoteSkipped, Watcher: s.watcher, Traces: &s.traces,
		Simulated: s.config.Simulated, Version: s.config.Version, Token: s.config.AdminToken, Keys: s.config.Keys,
	}))
	if address := s.exporter.PrometheusAddress(); address != "" {
		s.serveMetrics(address)
	}
}

func (s *Server) serveOther(listener net.Listener, handler http.Handler) {
	server := listen.Server(listener, handler, s.config.AllowedHosts, &upload.Watch{})
	s.otherServers = append(s.otherServers, server)
	go func() { s.failed <- server.Serve(listener) }()
}

func (s *Server) serveMetrics(address string) {
	listener, err := listen.Open("OTEL_EXPORTER_PROMETHEUS_PORT", address)
	if err != nil {
		// The variable may be meant for another program, which then has the port.
		s.log.Warn("only the admin port has /metrics: " + err.Error())
		return
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.exporter.Handler())
	s.metricsListener = listener
	s.serveOther(listener, mux)
}

// stopServing lets streams drain until force ends, or the drain timeout.
func (s *Server) stopServing(force context.Context) (err error) {
	if timeout := s.config.DrainTimeout; timeout > 0 {
		var cancel context.CancelFunc
		force, cancel = context.WithTimeout(force, timeout)
		defer cancel()
	}
	if s.proxyServer.Shutdown(force) == nil { // what they do not wait for is cut next
		s.returns.Drain(force)
	}
	s.cutRequests(http.ErrServerClosed)
	for _, server := range append(s.otherServers, s.proxyServer) {
		err = errors.Join(err, server.Close())
	}
	return err
}

// Announce logs where the server is and what it found upstream.
func (s *Server) Announce(ctx context.Context) {
	s.log.Info("clients use", "base_url", s.URL()+"/v1")
	s.log.Info("the dashboard is at", "admin_url", listen.URL(s.adminListener), "data_dir", s.config.DataDir)
	if s.metricsListener != nil {
		s.log.Info("metrics need no token at", "metrics_url", listen.URL(s.metricsListener)+"/metrics")
	}
	if age := s.config.Retention.Age; age > 0 {
		s.log.Info("live records are removed after " + units.FormatDuration(age))
	}
	if !guard.IsLoopback(s.proxyListener.Addr()) {
		s.log.Warn("the proxy port is open to other machines, " +
			"and relays every route of the engine without a login of its own")
	}
	for _, u := range s.proxy.Upstreams(ctx) {
		level, text := slog.LevelInfo, report.Upstream(u)
		if u.Problem != nil {
			level = slog.LevelWarn
		}
		if u.Problem != nil && len(s.config.Upstreams) > 1 {
			text += ". Until its models are known, only /u/" + u.Name + "/ is sure to reach it"
		}
		if ctx.Err() == nil {
			s.log.Log(ctx, level, "upstream "+u.Name+": "+text)
		}
	}
}
