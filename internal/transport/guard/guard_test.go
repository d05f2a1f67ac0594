package guard_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/transport/guard"
)

func TestOnlyLoopbackListenersCountAsLocal(t *testing.T) {
	for addr, want := range map[net.Addr]bool{
		&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}: true,
		&net.TCPAddr{IP: net.IPv4(127, 9, 9, 9)}: true,
		&net.TCPAddr{IP: net.IPv6loopback}:       true,
		&net.TCPAddr{}:                           false,
		&net.TCPAddr{IP: net.IPv4zero}:           false,
		&net.TCPAddr{IP: net.IPv6zero}:           false,
		&net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}: false,
		&net.UnixAddr{Name: "socket"}:            false,
	} {
		if got := guard.IsLoopback(addr); got != want {
			t.Errorf("IsLoopback(%v) = %v, want %v", addr, got, want)
		}
	}
}

func TestHostsRefusesNamesThatOthersControl(t *testing.T) {
	allowed := []string{"GPU.example", "box.example:8400", "https://pasted.example/", "http://deep.example:8400/v1"}
	for want, hosts := range map[int][]string{
		http.StatusNoContent: {
			"", "127.0.0.1", "127.0.0.1:8400", "[::1]", "[::1]:8400", "192.0.2.1:8400",
			"localhost", "LOCALHOST:8400", "localhost.", "app.localhost:8400",
			"host.docker.internal:8400", "host.containers.internal",
			"gpu.example", "gpu.example.:443", "box.example:9", "pasted.example", "deep.example:8400",
		},
		http.StatusForbidden: {
			"other.example", "other.example:8400", "localhost.other.example", "notlocalhost",
			"127.0.0.1.other.example", "sub.gpu.example", "gpu.example.other.example", "other.example:localhost",
		},
	} {
		for _, host := range hosts {
			reached := false
			next := func(w http.ResponseWriter, _ *http.Request) {
				reached = true
				w.WriteHeader(http.StatusNoContent)
			}
			w := httptest.NewRecorder()
			guard.Hosts(http.HandlerFunc(next), allowed).ServeHTTP(w, &http.Request{Host: host})
			if w.Code != want || reached != (want == http.StatusNoContent) {
				t.Errorf("Host %q: status %d, handler reached %v; want status %d", host, w.Code, reached, want)
			}
		}
	}
}

func TestRefusedHostIsToldTheFlag(t *testing.T) {
	w := httptest.NewRecorder()
	guard.Hosts(http.NotFoundHandler(), nil).ServeHTTP(w, &http.Request{Host: "GPU.example:8400"})
	if !strings.Contains(w.Body.String(), `--allow-host gpu.example"`) {
		t.Errorf("no usable advice in %s", w.Body)
	}
}

func TestSameOriginCoversReadsAndWrites(t *testing.T) {
	for _, c := range []struct {
		name, site, origin string
		want               bool
	}{
		{"not a browser", "", "", true},
		{"typed address", "none", "", true},
		{"own page", "same-origin", "http://localhost:8401", true},
		{"own page behind a gateway", "same-origin", "https://gauge.example", true},
		{"own page in an old browser", "", "http://localhost:8401", true},
		{"another site", "cross-site", "https://other.example", false},
		{"another site's script tag", "cross-site", "", false},
		{"another port", "same-site", "http://localhost:3000", false},
		{"another port in an old browser", "", "http://localhost:3000", false},
		{"sandboxed page", "", "null", false},
	} {
		for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPost} {
			r := httptest.NewRequest(method, "http://localhost:8401/api/v1/requests", nil)
			r.Header.Set("Sec-Fetch-Site", c.site)
			r.Header.Set("Origin", c.origin)
			if got := guard.SameOrigin(r); got != c.want || r.Method != method {
				t.Errorf("%s, %s: got %v and left the method %s, want %v", c.name, method, got, r.Method, c.want)
			}
		}
	}
}

func TestHasTokenNeedsTheWholeBearerToken(t *testing.T) {
	for _, c := range []struct {
		token, authorization string
		want                 bool
	}{
		{"secret", "Bearer secret", true},
		{"secret", "bearer secret", true},
		{"two words", "Bearer two words", true},
		{"secret", "", false},
		{"secret", "secret", false},
		{"secret", "Bearer", false},
		{"secret", "Bearer SECRET", false},
		{"secret", "Bearer secre", false},
		{"secret", "Bearer secrets", false},
		{"secret", "Basic secret", false},
		{"", "Bearer", false},
	} {
		r := &http.Request{Header: http.Header{"Authorization": {c.authorization}}}
		if got := guard.HasToken(r, c.token); got != c.want {
			t.Errorf("token %q, Authorization %q: got %v, want %v", c.token, c.authorization, got, c.want)
		}
	}
}

func TestRefusalsHaveOpenAIsShape(t *testing.T) {
	for status, kind := range map[int]string{
		http.StatusForbidden:  "invalid_request_error",
		http.StatusBadGateway: "server_error",
	} {
		w := httptest.NewRecorder()
		guard.Refuse(w, status, "some_code", `a "reason"`)
		want := `{"error":{"message":"streamgauge: a \"reason\"","type":"` + kind + `","param":null,"code":"some_code"}}` + "\n"
		if w.Code != status || w.Body.String() != want {
			t.Errorf("got %d %s, want %d %s", w.Code, w.Body, status, want)
		}
		if h := w.Header(); h.Get("Content-Type") != "application/json" || h.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("a browser could take this for a page: %v", h)
		}
	}
}
