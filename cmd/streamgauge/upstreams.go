package main

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/proxy"
)

// upstreamFlags say where the engines are, for every command that talks to one.
type upstreamFlags struct {
	upstreams, keys []string
	caFile          string
	// keyless are further upstreams, which no key is meant for.
	keyless []proxy.Upstream
	// replica, in a fleet, goes into the names of loopback upstreams that have none.
	replica string
}

func (u *upstreamFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&u.upstreams, "upstream", nil, "an engine, as `[NAME=]URL`; repeat it for several")
	flags.StringArrayVar(&u.keys, "api-key", nil,
		"an engine's key, as `[NAME=]KEY`, for streamgauge's own requests; never added to a client's")
	flags.StringVar(&u.caFile, "upstream-ca", "", "a PEM `FILE` of certificates to trust for HTTPS upstreams")
	markPath(flags, "upstream-ca")
}

// newProxy completes config with the upstreams.
func (u *upstreamFlags) newProxy(config proxy.Config) (*proxy.Proxy, error) {
	var err error
	if config.Upstreams, err = u.parse(); err != nil {
		return nil, badInput(err)
	}
	if config.RootCAs, err = readCertificates(u.caFile); err != nil {
		return nil, badInputf("--upstream-ca: %w", err)
	}
	p, err := proxy.New(config)
	if err != nil {
		return nil, badInput(err)
	}
	return p, nil
}

func (u *upstreamFlags) parse() ([]proxy.Upstream, error) {
	var all []proxy.Upstream
	for _, given := range u.upstreams {
		name, url, named := strings.Cut(given, "=")
		if !named || strings.ContainsAny(name, "/?@") {
			name, url = "", given
		}
		all = append(all, proxy.Upstream{Name: strings.TrimSpace(name), URL: url})
	}
	for _, given := range u.keys {
		// A key may itself hold "=", usually at its end.
		name, key, _ := strings.Cut(given, "=")
		named := strings.Trim(key, "=") != ""
		at := slices.IndexFunc(all, func(u proxy.Upstream) bool { return u.Name == name })
		switch {
		case named && at >= 0:
			all[at].APIKey = key
		case named && len(all) > 1:
			return nil, errors.New(`--api-key: what comes before "=" is not the NAME of an upstream`)
		default:
			for i := range all {
				if all[i].APIKey == "" {
					all[i].APIKey = given
				}
			}
		}
	}
	for i, upstream := range all {
		if u.replica == "" || upstream.Name != "" {
			continue
		}
		if name := store.FleetName(nameOf(upstream), u.replica); name != nameOf(upstream) {
			all[i].Name = name
		}
	}
	return append(all, u.keyless...), nil
}

// readCertificates adds a file's certificates to the system's.
func readCertificates(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no certificate: give a PEM file, with a line -----BEGIN CERTIFICATE-----", path)
	}
	return pool, nil
}

func nameOf(u proxy.Upstream) string {
	if base, err := engine.ParseURL(u.URL); err == nil {
		return cmp.Or(u.Name, base.Host)
	}
	return u.Name
}

// refersTo reports whether given is an upstream's name or address.
func refersTo(given string, u proxy.Upstream) bool {
	a, errA := engine.ParseURL(given)
	b, errB := engine.ParseURL(u.URL)
	return given == nameOf(u) || (errA == nil && errB == nil && *a == *b)
}
