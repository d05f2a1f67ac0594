// Package listen opens the ports of streamgauge's servers.
package listen

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/streamgauge/streamgauge/internal/transport/guard"
	"github.com/streamgauge/streamgauge/internal/transport/upload"
)

// ParseAddress takes a host and port, a port alone, or a URL of those.
func ParseAddress(text string) (string, error) {
	address := strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/")
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address // a bare port stays private
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q is not an address: write it like 127.0.0.1:8400, or :8400 for every interface", text)
	}
	return address, nil
}

// Open takes the name of the setting that chose the address, for its errors.
func Open(setting, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is in use: stop the program that has it, or choose another with %s",
			address, setting)
	case err != nil:
		return nil, fmt.Errorf("%w; choose another address with %s", err, setting)
	}
	return listener, nil
}

// Server guards a handler as its listener needs. It bounds only the waits for a request, for its
// headers and for each piece of its body: any other timeout could cut a slow prefill.
func Server(listener net.Listener, handler http.Handler, allowedHosts []string, uploads *upload.Watch) *http.Server {
	// A container listens on every interface, even if its port is published on loopback.
	if guard.IsLoopback(listener.Addr()) || len(allowedHosts) > 0 {
		handler = guard.Hosts(handler, allowedHosts)
	}
	server := &http.Server{
		Handler: uploads.Handler(handler), ReadHeaderTimeout: time.Minute, IdleTimeout: 10 * time.Minute,
	}
	server.RegisterOnShutdown(uploads.Stop)
	return server
}

// ServeUntil serves until ctx ends, and then cuts what is open.
func ServeUntil(ctx context.Context, listener net.Listener, handler http.Handler, allowedHosts []string) error {
	server := Server(listener, handler, allowedHosts, &upload.Watch{})
	stop := context.AfterFunc(ctx, func() { _ = server.Close() }) // Serve reports the end
	defer stop()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// URL is how this machine reaches a listener.
func URL(listener net.Listener) string {
	addr := *listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String()
}

// Reaches reports whether a host and port lead to the listener.
func Reaches(address string, listener net.Listener) bool {
	own := listener.Addr().(*net.TCPAddr)
	host, port, _ := net.SplitHostPort(address)
	hosts := []string{own.IP.String()}
	if own.IP.IsUnspecified() || own.IP.Equal(net.IPv4(127, 0, 0, 1)) {
		hosts = append(hosts, "localhost", "127.0.0.1", "0.0.0.0")
	}
	return port == strconv.Itoa(own.Port) && slices.Contains(hosts, host)
}
