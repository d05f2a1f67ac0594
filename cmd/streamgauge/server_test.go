package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestTheAdminTokenFromAFile(t *testing.T) {
	engine, file := startEngine(t, sim.Config{}), save(t, "\uFEFFfiled\r\n")
	for _, c := range []struct {
		args            []string
		variable, value string
		want            string
	}{
		{[]string{"--admin-token-file", file}, "", "", "filed"},
		{nil, "STREAMGAUGE_ADMIN_TOKEN_FILE", file, "filed"},
		{[]string{"--admin-token-file", file}, "STREAMGAUGE_ADMIN_TOKEN", "typed", "filed"},
		{[]string{"--admin-token", "typed"}, "STREAMGAUGE_ADMIN_TOKEN_FILE", file, "typed"},
		{[]string{"--admin-token", "typed", "--admin-token-file", file}, "", "", "typed"},
	} {
		u := newUser(t)
		u.env[c.variable] = c.value
		server, _ := u.serve(append(c.args, "--upstream", engine)...)
		for _, token := range []string{"", "filed", "typed"} {
			res, _ := fetch(t, server.stderr.await(t, `admin_url=(\S+)`)+"/metrics", "", "Authorization", "Bearer "+token)
			if (res.StatusCode == http.StatusOK) != (token == c.want) {
				t.Errorf("%v with %s: the token %q got %d", c.args, c.variable, token, res.StatusCode)
			}
		}
		server.stop(t)
	}
	for _, file := range []string{filepath.Join(t.TempDir(), "missing"), save(t, " \n"), save(t, "one\ntwo\n")} {
		refused := newUser(t).run(exitBadInput, "serve", "--upstream", engine, "--listen", "0", "--admin", "0", "--admin-token-file", file)
		contains(t, refused.stderr.String(), "--admin-token-file", file)
	}
}

func TestThePortForMetricsHasNothingElseAndIsNotEssential(t *testing.T) {
	engine := startEngine(t, sim.Config{})
	t.Setenv("OTEL_METRICS_EXPORTER", "prometheus")
	t.Setenv("OTEL_EXPORTER_PROMETHEUS_HOST", "127.0.0.1")
	t.Setenv("OTEL_EXPORTER_PROMETHEUS_PORT", "0")
	server, url := newUser(t).serve("--upstream", engine, "--admin-token", "token")
	chat(t, url)
	base := server.stderr.await(t, `metrics_url=(\S+)/metrics`)
	_, metrics := fetch(t, base+"/metrics", "")
	contains(t, metrics, "streamgauge_requests_in_flight{", `streamgauge_records_dropped_total{streamgauge_lost_by="store"} 0`)
	if res, _ := fetch(t, base+"/api/v1/requests", "", "Authorization", "Bearer token"); res.StatusCode != http.StatusNotFound {
		t.Errorf("the API got %d", res.StatusCode)
	}
	if res, _ := fetch(t, base+"/metrics", "", "Host", "other.example"); res.StatusCode != http.StatusForbidden {
		t.Errorf("a foreign host name got %d", res.StatusCode)
	}

	t.Setenv("OTEL_EXPORTER_PROMETHEUS_PORT", base[strings.LastIndex(base, ":")+1:])
	second, url := newUser(t).serve("--upstream", engine)
	if chat(t, url) == "" {
		t.Error("a server without that port measured nothing")
	}
	contains(t, second.stderr.String(), "only the admin port has /metrics", "is in use")
}
