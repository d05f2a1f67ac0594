package main

import (
	"crypto/x509"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/transport/certs"
)

// upstreamFlags say where the engines are, for every command that talks to one.
type upstreamFlags struct {
	upstreams, keys []string
	caFile          string
}

func (u *upstreamFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&u.upstreams, "upstream", nil, "an engine, as `[NAME=]URL`; repeat it for several")
	flags.StringArrayVar(&u.keys, "api-key", nil,
		"an engine's key, as `[NAME=]KEY`, for streamgauge's own requests; never added to a client's")
	flags.StringVar(&u.caFile, "upstream-ca", "", "a PEM `FILE` of certificates to trust for HTTPS upstreams")
	markPath(flags, "upstream-ca")
}

func (u *upstreamFlags) load() ([]engine.Upstream, *x509.CertPool, error) {
	upstreams, err := engine.ParseUpstreams(u.upstreams, u.keys)
	if err != nil {
		return nil, nil, input.Mistake(err)
	}
	trusted, err := certs.Trusted(u.caFile)
	if err != nil {
		return nil, nil, input.Mistakef("--upstream-ca: %w", err)
	}
	return upstreams, trusted, nil
}
