package server

import (
	"context"
	"errors"
	"net/http"
	"os/exec"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/server/watch"
)

func (s *Server) startWatching(ctx context.Context) {
	config := watch.Config{Interval: s.config.SampleInterval, Open: s.inFlight.To, Store: s.store, Log: s.log}
	for _, u := range s.config.Upstreams {
		if link, err := s.proxy.Link(u.Name()); err == nil && config.Interval > 0 {
			config.Upstreams = append(config.Upstreams,
				watch.Upstream{Name: u.Name(), URL: link.URL(), Transport: link, ReadGPUs: s.gpuReader(u)})
		}
	}
	s.watcher = watch.Start(ctx, config)
	err := errors.Join(s.watcher.Instrument(s.exporter.Meter()), instrumentFindings(s.exporter.Meter(), s.store))
	if err != nil {
		s.log.Warn("the engines and the findings have no metrics", "error", err)
	}
}

// gpuReader is nil if there is no way to the upstream's cards.
func (s *Server) gpuReader(u engine.Upstream) func(context.Context) ([]engine.GPU, error) {
	if u.GPUMetrics != "" {
		transport := &http.Transport{DisableKeepAlives: true}
		return func(ctx context.Context) ([]engine.GPU, error) { return engine.ReadDCGM(ctx, transport, u.GPUMetrics) }
	}
	if _, err := exec.LookPath("nvidia-smi"); err != nil || s.config.Simulated || !engine.IsLocal(u.URL.String()) {
		return nil
	}
	return engine.ReadGPUs
}
