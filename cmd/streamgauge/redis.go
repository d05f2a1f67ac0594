package main

import (
	"crypto/tls"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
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
	r.password.register(flags, "redis-password", "Redis's `PASSWORD`, if it is not in the URL")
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
