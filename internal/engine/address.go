package engine

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// ParseURL reads an engine's address, with or without a scheme, "/v1" or a
// trailing slash. The result's path is what goes before "/v1", usually nothing.
// Errors never quote a secret.
func ParseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if strings.ContainsAny(raw, "@?#") {
		return nil, errors.New("an upstream URL takes no user, password or query: " +
			"clients send their own credentials, and --api-key gives streamgauge its own")
	}
	full := raw
	if !strings.Contains(raw, "://") {
		full = "http://" + raw
	}
	u, err := url.Parse(full)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") || !validPort(u.Port()) {
		return nil, fmt.Errorf("%q is not an HTTP address: write it like http://127.0.0.1:8080", raw)
	}
	if port, err := strconv.Atoi(u.Host); err == nil {
		return nil, fmt.Errorf("%q has no host: write it like http://127.0.0.1:%d", raw, port)
	}
	if full != raw && u.Port() == "443" {
		u.Scheme = "https"
	}
	if u.Hostname() == "" {
		u.Host = "127.0.0.1" + u.Host
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
	u.RawPath = ""
	if strings.HasSuffix(u.Path, "/completions") {
		return nil, fmt.Errorf("%q is a route: give the engine's base URL, like %s://%s", raw, u.Scheme, u.Host)
	}
	return u, nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || (err == nil && n > 0)
}

// IsTLS reports whether err is a failure to set up TLS.
func IsTLS(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	return unverified || notTLS || (isOp && op.Op == "remote error")
}

// IsUnreachable reports whether err came before there was a connection.
func IsUnreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// Advise words a failed exchange with an engine as its cause and the fix.
func Advise(err error) string {
	if status, ok := errors.AsType[*StatusError](err); ok {
		switch status.Code {
		case http.StatusUnauthorized, http.StatusForbidden:
			return status.Error() + "; the engine's key is missing or wrong: give it with --api-key"
		case http.StatusServiceUnavailable:
			return status.Error() + "; the engine is probably still loading"
		}
		return status.Error() + "; check that this is the base URL of an OpenAI-compatible engine"
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return unverified.Err.Error() + "; if it has its own certificate authority, give that with --upstream-ca"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS; use http:// in its URL"
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return op.Err.Error() + "; the engine is down or still starting, or the address is wrong"
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time; the engine may be loading or overloaded"
	}
	if errors.Is(err, io.EOF) {
		return "it closed the connection without an answer; see the engine's log"
	}
	return err.Error()
}

// IsLocal reports whether a URL is on this machine.
func IsLocal(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || (err == nil && ip.IsLoopback())
}
