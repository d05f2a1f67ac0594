package admin_test

import (
	"net/http"
	"strings"
	"testing"
)

var apiRoutes = []string{"/api/v1/requests", "/api/v1/requests/r0000", "/api/v1/summary", "/api/v1/upstreams", "/api/v1/status"}

func TestTokenLeavesOnlyHealthAndTheDashboardOpen(t *testing.T) {
	withServer(t, "secret", func(t *testing.T, s server) {
		s.seed(1)
		s.get("/healthz").checkBody("ok\n")
		s.do(http.MethodHead, "/healthz").checkBody("")
		for _, route := range append([]string{"/api/v1/"}, apiRoutes...) {
			s.get(route, "Authorization: Bearer secret").checkStatus(http.StatusOK)
			for _, wrong := range []string{"", "Bearer", "Bearer secre", "Bearer secrets", "Bearer SECRET", "Basic secret", "secret"} {
				s.get(route, "Authorization: "+wrong).checkRefused(http.StatusUnauthorized, "token_required", "Bearer TOKEN")
			}
		}
		for _, target := range []string{
			"/metrics", "/absent", "/api/v1/requests/", "/api/v1/requests?token=secret", "/healthz/../api/v1/requests",
		} {
			s.get(target).checkRefused(http.StatusUnauthorized, "token_required", "Bearer TOKEN")
		}
		refused := s.do(http.MethodPost, "/api/v1/requests")
		refused.checkStatus(http.StatusUnauthorized)
		if got := refused.header.Get("WWW-Authenticate"); !strings.HasPrefix(got, "Bearer ") {
			t.Errorf("WWW-Authenticate is %q", got)
		}
	})
}

func TestOtherSitesAreRefused(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seed(1)
		for _, route := range apiRoutes {
			for _, header := range []string{"Sec-Fetch-Site: same-origin", "Sec-Fetch-Site: none", "Origin: http://127.0.0.1:8401"} {
				s.get(route, header).checkStatus(http.StatusOK)
			}
			for _, header := range []string{
				"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
				"Origin: https://other.example", "Origin: http://127.0.0.1:3000", "Origin: null",
			} {
				s.get(route, header).checkRefused(http.StatusForbidden, "cross_origin", "other sites")
			}
			preflight := s.do(http.MethodOptions, route, "Origin: https://other.example", "Access-Control-Request-Method: GET")
			if preflight.status < http.StatusBadRequest || preflight.header.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s: got %d %v", preflight.request, preflight.status, preflight.header)
			}
		}
	})
}

func TestAnswersCannotBeCachedFramedOrSniffed(t *testing.T) {
	withServer(t, "secret", func(t *testing.T, s server) {
		const token = "Authorization: Bearer secret"
		for _, a := range []answer{s.get("/healthz"), s.get("/"), s.get("/", token), s.get("/absent", token), s.get("/api/v1/summary", token)} {
			for name, want := range map[string]string{
				"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'none'",
				"Cross-Origin-Resource-Policy": "same-origin", "X-Content-Type-Options": "nosniff",
			} {
				if got := a.header.Get(name); !strings.Contains(got, want) {
					t.Errorf("%s: %s is %q, want %q", a.request, name, got, want)
				}
			}
		}
	})
}
