package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/guard"
	"github.com/streamgauge/streamgauge/internal/settings"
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

func listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: stop the program that has it, or choose another with --%s", address, flag)
	} else if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --%s", err, flag)
	}
	return listener, nil
}

// newHTTPServer bounds only the wait for a request's headers: any other timeout
// could cut a slow prefill.
func newHTTPServer(listener net.Listener, handler http.Handler, allowedHosts []string) *http.Server {
	if guard.IsLoopback(listener.Addr()) {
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
