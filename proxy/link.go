package proxy

import "net/http"

// Link is a direct line to one upstream, for what streamgauge asks an engine
// without measuring it, such as a count of tokens.
type Link struct{ upstream *upstream }

// Link finds an upstream by name. Empty means the first.
func (p *Proxy) Link(name string) (Link, error) {
	u, err := p.find(name)
	return Link{u}, err
}

// Name is the upstream's name.
func (l Link) Name() string { return l.upstream.name }

// URL is the upstream's base URL.
func (l Link) URL() string { return l.upstream.base.String() }

// RoundTrip sends a request whose URL is only a path, with the upstream's key.
func (l Link) RoundTrip(r *http.Request) (*http.Response, error) { return l.upstream.RoundTrip(r) }

// Live counts the measured requests that clients have begun and ended so far.
func (l Link) Live() (begun, ended int64) {
	ended = l.upstream.liveEnded.Load() // first, so that it never exceeds begun
	return l.upstream.liveBegun.Load(), ended
}
