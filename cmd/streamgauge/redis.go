package main

import (
	"crypto/tls"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/transport/certs"
)

// redisFlags say how a server joins a fleet.
type redisFlags struct {
	url, prefix      string
	password         secretFlags
	caFile, certFile string
	maxEntries       int64
}

func (r *redisFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&r.url, "redis", "",
		"share records and runs with other replicas through Redis or Valkey at this `URL`")
	r.password.register(flags, "redis-password", "Redis's `PASSWORD`, if it is not in the URL")
	flags.StringVar(&r.caFile, "redis-ca", "", "a PEM `FILE` of certificates to trust for rediss://")
	flags.StringVar(&r.certFile, "redis-cert", "",
		"a PEM `FILE` with a client's certificate and its key, for rediss://")
	flags.StringVar(&r.prefix, "redis-prefix", "streamgauge:", "the `PREFIX` of the fleet's keys")
	flags.Var(settings.Parsed(&r.maxEntries, "100000", settings.ParseSize[int64]), "redis-max-entries",
		"keep the last `N` records in Redis, at about 3 KB each")
	markPath(flags, "redis-ca", "redis-cert")
}

// load returns nil without Redis.
func (r *redisFlags) load() (*fleet.Config, error) {
	const leastEntries = 1000
	if r.url == "" {
		return nil, nil
	}
	if r.maxEntries < leastEntries {
		return nil, input.Mistakef("--redis-max-entries is %d, so replicas would miss records: give at least %d",
			r.maxEntries, leastEntries)
	}
	if err := r.password.load(); err != nil {
		return nil, err
	}
	trusted, err := certs.Trusted(r.caFile)
	if err != nil {
		return nil, input.Mistakef("--redis-ca: %w", err)
	}
	own, err := certs.Own(r.certFile)
	if err != nil {
		return nil, input.Mistakef("--redis-cert: %w", err)
	}
	var secure *tls.Config
	if trusted != nil || own != nil {
		secure = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: trusted, Certificates: own}
	}
	server, err := fleet.ParseServer(r.url, r.password.value, secure)
	if err != nil {
		return nil, input.Mistakef("--redis: %w", err)
	}
	return &fleet.Config{Server: server, Prefix: r.prefix, MaxEntries: r.maxEntries}, nil
}
