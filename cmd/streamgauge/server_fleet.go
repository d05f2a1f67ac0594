package main

import (
	"context"
	"errors"
	"time"

	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// joinFleet opens the store as a replica's. It comes before the proxy, whose upstreams are named after the replica.
func (s *server) joinFleet(ctx context.Context) (err error) {
	o := &s.options
	config := fleet.Config{Prefix: o.redis.prefix, MaxEntries: o.redis.maxEntries, Version: version(), Log: s.log}
	if config.Server, err = o.redis.server(); err != nil {
		return err
	}
	if s.store, err = store.Open(ctx, s.dataDir); err != nil {
		return err
	}
	if config.Replica, err = s.store.Join(ctx, fleet.NewID()); err != nil {
		return err
	}
	config.Store, o.replica = s.store, config.Replica
	upstreams, _ := o.parse() // newProxy reports any mistake
	for _, u := range upstreams {
		config.Upstreams = append(config.Upstreams, nameOf(u))
	}
	s.fleet, err = fleet.New(ctx, config)
	return err
}

func (s *server) startFleet() {
	if s.options.fingerprintKey.value == "" {
		s.log.Warn("without one --fingerprint-key on all replicas, a conversation that moves between them reads as a new one")
	}
	if err := s.fleet.Instrument(s.exporter.Meter()); err != nil {
		s.log.Warn("the fleet has no metrics", "error", err)
	}
	s.runs.Fleet = s.fleet
	s.fleet.Start(fleet.Hooks{Received: s.received, Interrupt: s.runs.Interrupt})
}

// received tells the explaining stage alone, since each replica exports and logs only its own requests.
func (s *server) received(rows []*store.Row) {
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
func (s *server) closeStore() (err error) {
	if s.fleet != nil {
		err = s.fleet.Close()
	}
	if s.store != nil {
		err = errors.Join(err, s.store.Close())
	}
	return err
}
