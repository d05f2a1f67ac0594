// Package guard keeps web pages and strangers away from streamgauge's listeners.
package guard

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// IsLoopback reports whether only this machine can reach a listener.
func IsLoopback(addr net.Addr) bool {
	tcp, ok := addr.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

// Hosts defends a loopback listener against DNS rebinding, which always arrives
// under a name that someone else controls. It admits addresses, names that
// public DNS cannot hold, and the names in allowed.
func Hosts(next http.Handler, allowed []string) http.Handler {
	names := []string{"", "localhost", "host.docker.internal", "host.containers.internal"}
	for _, name := range allowed {
		names = append(names, hostName(name))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		_, notAddress := netip.ParseAddr(name)
		if notAddress != nil && !strings.HasSuffix(name, ".localhost") && !slices.Contains(names, name) {
			Refuse(w, http.StatusForbidden, "host_not_allowed", fmt.Sprintf(
				"the host name %q is not allowed; if it is yours, start streamgauge with --allow-host %s", name, name))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostName(host string) string {
	if _, afterScheme, ok := strings.Cut(host, "://"); ok {
		host = afterScheme
	}
	host, _, _ = strings.Cut(host, "/")
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// SameOrigin reports whether a request did not come from another site's page.
func SameOrigin(r *http.Request) bool {
	// The standard check lets reads through, so ask it as if this were a write.
	asWrite := *r
	asWrite.Method = http.MethodPost
	return new(http.CrossOriginProtection).Check(&asWrite) == nil
}

// HasToken reports whether a request carries token as its bearer token.
// No request has the empty token.
func HasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(given))
	return token != "" && subtle.ConstantTimeCompare(want[:], got[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// Refuse answers with an error in OpenAI's shape, which every client can show.
func Refuse(w http.ResponseWriter, status int, code, message string, mistakes ...Mistake) {
	type detail struct {
		Message  string    `json:"message"`
		Type     string    `json:"type"`
		Param    *string   `json:"param"`
		Code     string    `json:"code"`
		Mistakes []Mistake `json:"mistakes,omitempty"`
	}
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	body := map[string]detail{"error": {Message: "streamgauge: " + message, Type: kind, Code: code, Mistakes: mistakes}}
	_ = json.NewEncoder(w).Encode(body) // a failed write means that the client has gone
}

// A Mistake is the part of a refusal that is about one field of a form.
type Mistake struct {
	Field   string `json:"field"`
	Message string `json:"message"`
}
