package fleet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/streamgauge/streamgauge/internal/input/secret"
)

// Server says how to reach Redis or Valkey.
type Server struct {
	// Address is for people, and holds no secret.
	Address string
	// Ignored are the options of its URL that have no effect, since streamgauge decides them itself.
	Ignored  []string
	options  *redis.Options
	sentinel *redis.FailoverOptions // nil without Sentinel
}

// Passwords are the secrets that it holds.
func (s Server) Passwords() []string {
	if s.sentinel == nil {
		return []string{s.options.Password}
	}
	return []string{s.options.Password, s.sentinel.SentinelPassword}
}

// client makes no connection yet. It never retries, since every step is tried again anyway.
func (s Server) client() *redis.Client {
	logging.Disable() // it would log each failed attempt
	o := *s.options
	o.DialTimeout, o.ReadTimeout = cmp.Or(o.DialTimeout, 2*time.Second), cmp.Or(o.ReadTimeout, 10*time.Second)
	o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled, o.DisableIdentity = -1, 1, true, true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	if s.sentinel == nil {
		return redis.NewClient(&o)
	}
	return redis.NewFailoverClient(throughSentinel(*s.sentinel, &o))
}

// throughSentinel carries over every setting that a URL can hold, since the library has two types for them.
func throughSentinel(f redis.FailoverOptions, o *redis.Options) *redis.FailoverOptions {
	f.Username, f.Password, f.AuthEmptyPassword = o.Username, o.Password, o.AuthEmptyPassword
	f.DB, f.TLSConfig, f.Protocol, f.ClientName = o.DB, o.TLSConfig, o.Protocol, o.ClientName
	f.DialTimeout, f.ReadTimeout, f.WriteTimeout = o.DialTimeout, o.ReadTimeout, o.WriteTimeout
	f.MaxRetries, f.DialerRetries = o.MaxRetries, o.DialerRetries
	f.ContextTimeoutEnabled, f.DisableIdentity = o.ContextTimeoutEnabled, o.DisableIdentity
	f.ReadBufferSize, f.WriteBufferSize = o.ReadBufferSize, o.WriteBufferSize
	f.PoolFIFO, f.PoolSize, f.PoolTimeout = o.PoolFIFO, o.PoolSize, o.PoolTimeout
	f.MinIdleConns, f.MaxIdleConns, f.MaxActiveConns = o.MinIdleConns, o.MaxIdleConns, o.MaxActiveConns
	f.MaxConcurrentDials, f.ConnMaxIdleTime = o.MaxConcurrentDials, o.ConnMaxIdleTime
	f.ConnMaxLifetime, f.ConnMaxLifetimeJitter = o.ConnMaxLifetime, o.ConnMaxLifetimeJitter
	f.ConnMaxLifetimeReapInterval, f.PipelinePoolSize = o.ConnMaxLifetimeReapInterval, o.PipelinePoolSize
	f.PipelineReadBufferSize, f.PipelineWriteBufferSize = o.PipelineReadBufferSize, o.PipelineWriteBufferSize
	return &f
}

const causeOutage = "outage"

// advise words a failure as its cause and the fix. Failures with one cause are one event.
func (s Server) advise(err error) (cause, advice string) {
	text := err.Error()
	quotable := secret.NewGiven(s.Passwords()...).Hide(text)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, network := errors.AsType[net.Error](err)
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	says := func(part string) bool { return strings.Contains(text, part) }
	switch {
	case says("WRONGPASS"), says("without any password configured"):
		return "password", "it refused the user or password; correct them in --redis or --redis-password"
	case says("unknown command"): // the text quotes the arguments, which may hold the password
		return "version", "it lacks a command that streamgauge needs; " +
			"use Redis 6 or later, or Valkey, and for Sentinel add ?master_name=NAME"
	case says("NOAUTH"):
		return "password", "it needs a password; give it as redis://:PASSWORD@HOST, or with --redis-password"
	case says("NOPERM"), says("ACL failure"), says("can't access"), says("can't run"):
		return "permission", quotable + "; the user needs the ACL rules in docs/fleet.md"
	case says("OOM "):
		return "memory", "it is out of memory; raise its maxmemory, or lower --redis-max-entries"
	case says("READONLY"):
		return causeOutage, "it is a read-only replica; give the master's address, or Sentinel's"
	case says("WRONGTYPE"):
		return "prefix", "another program uses the same keys; choose another --redis-prefix"
	case says("MOVED "), says("CROSSSLOT"):
		return "cluster", "it is a Redis Cluster; streamgauge needs a single server, or Sentinel"
	case says("DB index"):
		return "database", "it has no database with the number in the URL"
	case unverified:
		return "tls", quotable + "; if it has its own certificate authority, give that with --redis-ca"
	case notTLS:
		return "tls", "it does not speak TLS; use redis:// in --redis"
	case says("certificate required"), says("bad certificate"):
		return "tls", "it wants a client's certificate; give one with --redis-cert"
	case says("can't parse"):
		return "protocol", "what answers there is not Redis; check the port in --redis"
	case says("sentinel"):
		return causeOutage, "no Sentinel named a master; " +
			"check that they run, and master_name and sentinel_password in --redis"
	case network, hungUp, errors.Is(err, context.DeadlineExceeded), says("LOADING"):
		return causeOutage, quotable + "; it is down or still starting, or the address is wrong, " +
			"or it needs the other of redis:// and rediss://"
	}
	return "other", quotable
}
