package server

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// joinFleet opens the store as a replica's. It comes before the proxy, whose
// unnamed loopback upstreams are named after the replica.
func (s *Server) joinFleet(ctx context.Context) (err error) {
	s.store, err = store.Open(ctx, s.config.DataDir)
	if err != nil {
		return err
	}
	replica, err := s.store.Join(ctx, fleet.NewID())
	if err != nil {
		return err
	}
	s.config.Upstreams = slices.Clone(s.config.Upstreams)
	for i, u := range s.config.Upstreams {
		if name := store.FleetName(u.Name(), replica); u.Alias == "" && name != u.Name() {
			s.config.Upstreams[i].Alias = name
		}
	}
	config := *s.config.Fleet
	config.Store, config.Replica, config.Upstreams = s.store, replica, engine.Names(s.config.Upstreams)
	config.Version, config.Log = s.config.Version, s.log
	for _, name := range config.Server.Ignored {
		s.log.Warn("--redis: " + name + " has no effect, since streamgauge decides that itself: remove it")
	}
	s.fleet, err = fleet.New(ctx, config)
	return err
}

func (s *Server) startFleet() {
	if s.config.FingerprintKey == "" {
		s.log.Warn("without one --fingerprint-key on all replicas, " +
			"a conversation that moves between them reads as a new one")
	}
	if err := s.fleet.Instrument(s.exporter.Meter()); err != nil {
		s.log.Warn("the fleet has no metrics", "error", err)
	}
	s.runs.Fleet = s.fleet
	s.fleet.Start(fleet.Hooks{Received: s.received, Interrupt: s.runs.Interrupt, Unreachable: s.watcher.Unreachable})
}

// received tells the explaining stage alone, since each replica exports and logs only its own requests.
func (s *Server) received(rows []*store.Row) {
	// What a replica catches up on must not push out the conversations that are going on.
	recent := time.Now().Add(-time.Hour)
	s.stage.Receive(func(yield func(*meter.Record, []byte) bool) {
		for _, row := range rows {
			if row.Record.StartedAt.After(recent) && !yield(&row.Record, row.Fingerprint) {
				return
			}
		}
	})
}

// closeStore first gives the fleet what the store has for it.
func (s *Server) closeStore() (err error) {
	if s.fleet != nil {
		err = s.fleet.Close()
	}
	if s.store != nil {
		err = errors.Join(err, s.store.Close())
	}
	return err
}
