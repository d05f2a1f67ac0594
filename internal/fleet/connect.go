package fleet

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Server says how to reach Redis or Valkey.
type Server struct {
	// Address is for people, and holds no secret.
	Address  string
	options  *redis.Options
	sentinel *redis.FailoverOptions // nil without Sentinel
}

const urlAdvice = "write it like redis://USER:PASSWORD@HOST:6379/0, and percent-encode any @ / ? # % or space in the password"

// ParseServer reads a URL. A password and TLS settings, if given, add to it.
// Errors quote nothing of the URL, since a stray character can put the password in any part.
func ParseServer(given, password string, secure *tls.Config) (Server, error) {
	given = strings.TrimSpace(given)
	if !strings.Contains(given, "://") {
		given = "redis://" + given
	}
	u, err := url.Parse(given)
	_, afterScheme, _ := strings.Cut(given, "://")
	end := strings.IndexAny(afterScheme, "/?#")
	// Other clients take "HOST,password=...", which would pass for a host's name.
	if err != nil || (end >= 0 && strings.Contains(afterScheme[end:], "@")) || strings.ContainsAny(u.Host, ",;=&") {
		return Server{}, errors.New("this is not a URL: " + urlAdvice)
	}
	query := u.Query()
	sentinel := &redis.FailoverOptions{
		MasterName: query.Get("master_name"), SentinelAddrs: query["addr"],
		SentinelUsername: query.Get("sentinel_username"), SentinelPassword: query.Get("sentinel_password"),
	}
	for _, name := range []string{"master_name", "addr", "sentinel_username", "sentinel_password"} {
		if query.Has(name) && sentinel.MasterName == "" {
			return Server{}, errors.New("Sentinel needs the name of the master: add ?master_name=NAME") //nolint:staticcheck // a name
		}
		query.Del(name)
	}
	u.Scheme, u.RawQuery = strings.Replace(u.Scheme, "valkey", "redis", 1), query.Encode()
	if u.Scheme != "redis" && u.Scheme != "rediss" && u.Scheme != "unix" {
		return Server{}, errors.New("the scheme must be redis://, rediss:// for TLS, or unix://")
	}
	s := Server{}
	if s.options, err = redis.ParseURL(u.String()); err != nil {
		return Server{}, errors.New("its path is not a database's number, or a parameter is unknown: " + urlAdvice)
	}
	if secure != nil && s.options.TLSConfig == nil {
		return Server{}, errors.New("certificates are for TLS, so the URL must begin with rediss://")
	} else if s.options.TLSConfig != nil {
		// Each connection's own host is verified, since Sentinel may name any.
		s.options.TLSConfig = cmp.Or(secure, &tls.Config{MinVersion: tls.VersionTLS12})
	}
	s.Address, s.options.Password = s.options.Addr, cmp.Or(password, s.options.Password)
	if sentinel.MasterName != "" {
		if u.Port() == "" {
			s.Address = net.JoinHostPort(u.Hostname(), "26379")
		}
		sentinel.SentinelAddrs = append([]string{s.Address}, sentinel.SentinelAddrs...)
		s.sentinel, s.Address = sentinel, fmt.Sprintf("%s (master %s)", s.Address, sentinel.MasterName)
	}
	return s, nil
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
	f := *s.sentinel
	f.Username, f.Password, f.DB, f.TLSConfig, f.DialTimeout, f.ReadTimeout = o.Username, o.Password, o.DB, o.TLSConfig, o.DialTimeout, o.ReadTimeout
	f.MaxRetries, f.DialerRetries, f.ContextTimeoutEnabled, f.DisableIdentity = -1, 1, true, true
	return redis.NewFailoverClient(&f)
}

const causeOutage = "outage"

// advise words a failure as its cause and the fix. Failures with one cause are one event.
func advise(err error) (cause, advice string) {
	text := err.Error()
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, network := errors.AsType[net.Error](err)
	says := func(part string) bool { return strings.Contains(text, part) }
	switch {
	case says("WRONGPASS"), says("without any password configured"):
		return "password", "it refused the user or password; correct them in --redis or --redis-password"
	case says("unknown command"): // the text quotes the arguments, which may hold the password
		return "version", "it lacks a command that streamgauge needs; use Redis 6 or later, or Valkey, and for Sentinel add ?master_name=NAME"
	case says("NOAUTH"):
		return "password", "it needs a password; give it as redis://:PASSWORD@HOST, or with --redis-password"
	case says("NOPERM"), says("ACL failure"), says("can't access"), says("can't run"):
		return "permission", text + "; the user needs the ACL rules in docs/fleet.md"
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
		return "tls", text + "; if it has its own certificate authority, give that with --redis-ca"
	case notTLS:
		return "tls", "it does not speak TLS; use redis:// in --redis"
	case says("certificate required"), says("bad certificate"):
		return "tls", "it wants a client's certificate; give one with --redis-cert"
	case says("can't parse"):
		return "protocol", "what answers there is not Redis; check the port in --redis"
	case says("sentinel"):
		return causeOutage, "no Sentinel named a master; check that they run, and master_name and sentinel_password in --redis"
	case network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, context.DeadlineExceeded), says("LOADING"):
		return causeOutage, text + "; it is down or still starting, or the address is wrong, or it needs the other of redis:// and rediss://"
	}
	return "other", text
}
