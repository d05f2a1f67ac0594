package main

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/fleet"
	"github.com/streamgauge/streamgauge/internal/settings"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/textfile"
	"github.com/streamgauge/streamgauge/meter"
)

// redisFlags say how a server joins a fleet.
type redisFlags struct {
	url, prefix      string
	password         secretFlags
	caFile, certFile string
	maxEntries       int64
}

func (r *redisFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&r.url, "redis", "", "share records and runs with other replicas through Redis or Valkey at this `URL`")
	r.password.register(flags, "redis-password", "its `PASSWORD`, if that is not in the URL")
	flags.StringVar(&r.caFile, "redis-ca", "", "a PEM `FILE` of certificates to trust for rediss://")
	flags.StringVar(&r.certFile, "redis-cert", "", "a PEM `FILE` with a client's certificate and its key, for rediss://")
	flags.StringVar(&r.prefix, "redis-prefix", "streamgauge:", "the `PREFIX` of the fleet's keys")
	flags.Var(settings.Parsed(&r.maxEntries, "100000", settings.ParseSize[int64]), "redis-max-entries", "keep the last `N` records in Redis, at about 3 KB each")
	markPath(flags, "redis-ca", "redis-cert")
}

func (r *redisFlags) server() (server fleet.Server, err error) {
	const leastEntries = 1000
	if r.maxEntries < leastEntries {
		return server, badInputf("--redis-max-entries is %d, so replicas would miss records: give at least %d", r.maxEntries, leastEntries)
	}
	if err := r.password.load(); err != nil {
		return server, err
	}
	secure, err := r.tls()
	if err != nil {
		return server, err
	}
	if server, err = fleet.ParseServer(r.url, r.password.value, secure); err != nil {
		return server, badInputf("--redis: %w", err)
	}
	return server, nil
}

// tls is nil without certificates.
func (r *redisFlags) tls() (config *tls.Config, err error) {
	if r.caFile == "" && r.certFile == "" {
		return nil, nil
	}
	config = &tls.Config{MinVersion: tls.VersionTLS12}
	if config.RootCAs, err = readCertificates(r.caFile); err != nil {
		return nil, badInputf("--redis-ca: %w", err)
	} else if r.certFile == "" {
		return config, nil
	}
	pem, err := textfile.Read(r.certFile)
	if err != nil {
		return nil, badInputf("--redis-cert: %w", err)
	}
	pair, err := tls.X509KeyPair(pem, pem)
	if err != nil {
		return nil, badInputf("--redis-cert: %w; put the certificate and its key into one file, as `cat client.crt client.key` does", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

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
