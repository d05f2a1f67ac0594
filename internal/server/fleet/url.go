package fleet

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

const urlAdvice = "write it like redis://USER:PASSWORD@HOST:6379/0, " +
	"and percent-encode any @ / ? # % or space in the password"

// A URL may hold only the options that take effect. Those that a newer library adds are refused until they are listed.
var (
	sentinelOptions   = strings.Fields("master_name addr sentinel_username sentinel_password")
	connectionOptions = strings.Fields(`db skip_verify protocol client_name auth_empty_password
		dial_timeout read_timeout write_timeout read_buffer_size write_buffer_size
		pool_fifo pool_size pool_timeout min_idle_conns max_idle_conns max_active_conns max_concurrent_dials
		conn_max_idle_time idle_timeout conn_max_lifetime max_conn_age conn_max_lifetime_jitter
		conn_max_lifetime_reap_interval pipeline_pool_size pipeline_read_buffer_size pipeline_write_buffer_size`)
	// fixedOptions are the library's, and [Server.client] overrides them or leaves them nothing to act on.
	fixedOptions = strings.Fields(`max_retries min_retry_backoff max_retry_backoff dialer_retries dialer_retry_timeout
		context_timeout_enabled disable_identity identity_suffix pipeline_min_idle_conns`)
)

// ParseServer reads a URL. A password and TLS settings, if given, add to it.
// Errors quote nothing of the URL, since a stray character can put the password in any part.
func ParseServer(given, password string, secure *tls.Config) (Server, error) {
	u, query, err := splitURL(given)
	if err != nil {
		return Server{}, err
	}
	if err := checkOptions(u, query); err != nil {
		return Server{}, err
	}
	options, err := readOptions(*u, query)
	if err != nil {
		return Server{}, err
	}
	options.TLSConfig, err = combineTLS(options.TLSConfig, secure)
	if err != nil {
		return Server{}, err
	}
	options.Password = cmp.Or(password, options.Password)
	// The library would sign in as the default user in place of one who has no password.
	if options.Username != "" && options.Username != "default" && !query.Has("auth_empty_password") {
		options.AuthEmptyPassword = true
	}
	s := Server{Address: options.Addr, options: options}
	s.Ignored = slices.DeleteFunc(slices.Clone(fixedOptions), func(name string) bool { return !query.Has(name) })
	if master := query.Get("master_name"); master != "" {
		if u.Port() == "" {
			s.Address = net.JoinHostPort(u.Hostname(), "26379")
		}
		s.sentinel = &redis.FailoverOptions{
			MasterName: master, SentinelAddrs: append([]string{s.Address}, query["addr"]...),
			SentinelUsername: query.Get("sentinel_username"), SentinelPassword: query.Get("sentinel_password"),
			SentinelAuthEmptyPassword: true,
		}
		s.Address = fmt.Sprintf("%s (master %s)", s.Address, master)
	}
	return s, nil
}

// splitURL refuses a URL with any part that nothing would read.
func splitURL(given string) (*url.URL, url.Values, error) {
	given = strings.TrimSpace(given)
	if !strings.Contains(given, "://") {
		given = "redis://" + given
	}
	u, err := url.Parse(given)
	_, afterScheme, _ := strings.Cut(given, "://")
	end := strings.IndexAny(afterScheme, "/?#")
	strayAt := end >= 0 && strings.Contains(afterScheme[end:], "@")
	// Other clients take "HOST,password=...", which would pass for a host's name.
	if err != nil || strayAt || strings.ContainsAny(u.Host, ",;=&") {
		return nil, nil, errors.New("this is not a URL: " + urlAdvice)
	}
	u.Scheme = strings.Replace(u.Scheme, "valkey", "redis", 1)
	query, err := url.ParseQuery(u.RawQuery)
	switch {
	case u.Scheme != "redis" && u.Scheme != "rediss" && u.Scheme != "unix":
		return nil, nil, errors.New("the scheme must be redis://, rediss:// for TLS, or unix://")
	case u.Scheme == "unix" && u.Host != "" && u.Host != "localhost":
		return nil, nil, errors.New("a socket has no host: write it like unix:///run/redis.sock, with three slashes")
	case u.Fragment != "":
		return nil, nil, errors.New("nothing after a # is read: remove it, or write it as %23")
	case err != nil:
		return nil, nil, errors.New("its parameters cannot be read: join them with &, and percent-encode any ; or %")
	}
	return u, query, nil
}

// checkOptions refuses an option that would have no effect.
func checkOptions(u *url.URL, query url.Values) error {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		forSentinel := slices.Contains(sentinelOptions, name)
		switch {
		case slices.Contains(fixedOptions, name): // earlier releases took these, so they only get a warning
		case !forSentinel && !slices.Contains(connectionOptions, name):
			return errors.New("a parameter is unknown: docs/fleet.md lists those that are read")
		case len(query[name]) > 1 && name != "addr":
			return fmt.Errorf("%s is given twice: keep one", name)
		case forSentinel && query.Get("master_name") == "":
			return fmt.Errorf("%s is for Sentinel, which needs the name of the master: add master_name=NAME", name)
		case forSentinel && u.Scheme == "unix":
			return fmt.Errorf("%s is for Sentinel, which is reached by redis://HOST:PORT and not by a socket", name)
		}
	}
	path := strings.Trim(u.Path, "/")
	switch {
	case query.Has("skip_verify") && u.Scheme != "rediss":
		return errors.New("skip_verify is for TLS: remove it, or begin the URL with rediss://")
	case query.Has("db") && u.Scheme != "unix" && path != "" && path != query.Get("db"):
		return errors.New("the path and db name different databases: keep one")
	case !slices.Contains([]string{"", "2", "3"}, query.Get("protocol")):
		return errors.New("protocol must be 2 or 3")
	case query.Has("conn_max_lifetime_jitter") && !query.Has("conn_max_lifetime") && !query.Has("max_conn_age"):
		return errors.New("conn_max_lifetime_jitter has nothing to vary: add conn_max_lifetime, or remove it")
	}
	return nil
}

// readOptions has the library read all but Sentinel's options.
func readOptions(u url.URL, query url.Values) (*redis.Options, error) {
	u.RawQuery = ""
	options, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, errors.New("its path is not a database's number, or a socket's file: " + urlAdvice)
	}
	// They are added one by one to find the one at fault, since the library's error quotes values.
	added := url.Values{}
	for _, name := range connectionOptions {
		if !query.Has(name) {
			continue
		}
		added[name] = query[name]
		u.RawQuery = added.Encode()
		options, err = redis.ParseURL(u.String())
		if err != nil {
			return nil, fmt.Errorf("%s has a wrong value, or repeats another parameter: see docs/fleet.md", name)
		}
	}
	return options, nil
}

// combineTLS takes the URL's settings, which are nil without TLS, and the certificates given beside it, if any.
func combineTLS(fromURL, certificates *tls.Config) (*tls.Config, error) {
	if fromURL == nil {
		if certificates != nil {
			return nil, errors.New("certificates are for TLS, so the URL must begin with rediss://")
		}
		return nil, nil
	}
	// It names no server, so that each connection's own host is verified: Sentinel may name any.
	config := cmp.Or(certificates.Clone(), &tls.Config{MinVersion: tls.VersionTLS12})
	if fromURL.InsecureSkipVerify && config.RootCAs != nil {
		return nil, errors.New("skip_verify would leave --redis-ca unused: remove one of them")
	}
	config.InsecureSkipVerify = fromURL.InsecureSkipVerify
	return config, nil
}
