package admin_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestTheDashboardsFilesNeedNoTokenAndHoldNoData(t *testing.T) {
	withServer(t, "secret", func(t *testing.T, s server) {
		s.seed(1)
		for path, kind := range map[string]string{"/": "text/html", "/app.js": "text/javascript", "/app.css": "text/css", "/icon.svg": "image/svg+xml"} {
			a := s.get(path)
			a.checkStatus(http.StatusOK)
			if got := a.header.Get("Content-Type"); !strings.HasPrefix(got, kind) || len(a.body) < 100 {
				t.Errorf("%s is %d bytes of %s", path, len(a.body), got)
			}
			for _, private := range []string{"r0000", "v1.2.3"} {
				if strings.Contains(string(a.body), private) {
					t.Errorf("%s holds %q", path, private)
				}
			}
			policy := a.header.Get("Content-Security-Policy")
			if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || strings.ContainsAny(policy, "*:") {
				t.Errorf("%s has the policy %q", path, policy)
			}
		}
	})
}
