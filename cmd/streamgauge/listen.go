package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/transport/guard"
)

func addressFlag(target *string, initial string) pflag.Value {
	return settings.Parsed(target, initial, func(text string) (string, error) {
		address := strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/")
		if !strings.Contains(address, ":") {
			address = "127.0.0.1:" + address // a bare port stays private
		}
		_, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return "", fmt.Errorf("%q is not an address: write it like 127.0.0.1:8400, or :8400 for every interface", text)
		}
		return address, nil
	})
}

// listen takes the name of the setting that chose the address.
func listen(setting, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: stop the program that has it, or choose another with %s", address, setting)
	} else if err != nil {
		return nil, fmt.Errorf("%w; choose another address with %s", err, setting)
	}
	return listener, nil
}

// newHTTPServer bounds only the wait for a request's headers: any other timeout
// could cut a slow prefill.
func newHTTPServer(listener net.Listener, handler http.Handler, allowedHosts []string) *http.Server {
	// A container listens on every interface, even if its port is published on loopback.
	if guard.IsLoopback(listener.Addr()) || len(allowedHosts) > 0 {
		handler = guard.Hosts(handler, allowedHosts)
	}
	return &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
}

// localURL is how this machine reaches a listener.
func localURL(listener net.Listener) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String()
}

// listeners are a server's ports. The one for metrics alone is usually nil.
type listeners struct{ proxyListener, adminListener, metricsListener net.Listener }

func (l *listeners) bind(o serveOptions) (err error) {
	if addr, err := net.ResolveTCPAddr("tcp", o.admin); err == nil && !guard.IsLoopback(addr) && o.token.value == "" {
		return badInputf("other machines could read the admin port at %s: set --admin-token, or keep it on 127.0.0.1", o.admin)
	}
	if o.listen == o.admin && !strings.HasSuffix(o.listen, ":0") {
		return badInputf("--listen and --admin are both %s: give each its own port", o.listen)
	}
	if l.proxyListener, err = listen("--listen", o.listen); err != nil {
		return err
	}
	if l.adminListener, err = listen("--admin", o.admin); err != nil {
		return err
	}
	upstreams, _ := o.parse() // the proxy has accepted them
	for _, u := range upstreams {
		if base, err := engine.ParseURL(u.URL); err == nil && isOwnAddress(base.Host, l.proxyListener) {
			return badInputf("upstream %s is the proxy's own address: give the engine's, or choose another --listen", base)
		}
	}
	return nil
}

// unbind is for listeners that were never served.
func (l *listeners) unbind() (err error) {
	for _, listener := range []net.Listener{l.proxyListener, l.adminListener} {
		if listener != nil {
			err = errors.Join(err, listener.Close())
		}
	}
	return err
}

func isOwnAddress(address string, listener net.Listener) bool {
	own := listener.Addr().(*net.TCPAddr)
	host, port, _ := net.SplitHostPort(address)
	hosts := []string{own.IP.String()}
	if own.IP.IsUnspecified() || own.IP.Equal(net.IPv4(127, 0, 0, 1)) {
		hosts = append(hosts, "localhost", "127.0.0.1", "0.0.0.0")
	}
	return port == fmt.Sprint(own.Port) && slices.Contains(hosts, host)
}
