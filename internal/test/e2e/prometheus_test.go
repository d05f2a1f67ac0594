//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func getWith(url, host, token string) (status int, body string) {
	req := must(http.NewRequest(http.MethodGet, url, nil))
	req.Host = host
	req.Header.Set("Authorization", "Bearer "+token)
	res := must(http.DefaultTransport.RoundTrip(req))
	defer res.Body.Close()
	return res.StatusCode, string(must(io.ReadAll(res.Body)))
}

// prometheusConfig is the deployed one with another target, token file and interval.
func prometheusConfig(t *testing.T, target, tokenFile string) string {
	return writeFile(t, "prometheus.yml", rewrite(t, deployed("deploy/prometheus/prometheus.yml"), "streamgauge:8401", target,
		"/secrets/admin-token", tokenFile, "15s", "500ms", "alerts.yml", must(filepath.Abs("../../../deploy/prometheus/alerts.yml"))))
}

func TestPromtoolPassesTheConfigurationAndTheAlerts(t *testing.T) {
	promtool := fromEnvironment(t, "PROMTOOL")
	succeed(t, exec.Command(promtool, "check", "config", prometheusConfig(t, "127.0.0.1:8401", writeFile(t, "token", "token"))))
	succeed(t, exec.Command(promtool, "check", "rules", "../../../deploy/prometheus/alerts.yml"))
	succeed(t, exec.Command(promtool, "test", "rules", "../../../deploy/prometheus/alerts_test.yml"))
}

func TestEachAlertIsTestedFiringAndQuietAndIsInTheManual(t *testing.T) {
	tests := document(t, "deploy/prometheus/alerts_test.yml").Get("tests.#.alert_rule_test|@flatten")
	for _, alert := range some(t, document(t, "deploy/prometheus/alerts.yml").Get("groups.0.rules.#.alert")) {
		counts := strings.Trim(tests.Get(`#(alertname=="`+alert.Str+`")#.exp_alerts.#`).Raw, "[]")
		if !strings.Contains(counts, "0") || !strings.Contains(counts, "1") || !strings.Contains(deployed("docs/deployment.md"), "`"+alert.Str+"`") {
			t.Errorf("%s is not in the manual, or its tests expect only %q alerts", alert, counts)
		}
	}
}

func TestPromtoolPassesTheMetrics(t *testing.T) {
	promtool, engine := fromEnvironment(t, "PROMTOOL"), simulated(t)
	for _, names := range []string{"", "gen_ai_latest_experimental"} {
		s := prepare(t, t.TempDir(), "--upstream", engine, "--ask-usage")
		s.Env = append(s.Env, "OTEL_SEMCONV_STABILITY_OPT_IN="+names)
		s.start()
		s.record(s.chat())
		replayWith(t, t.TempDir(), nil, smallContext+" --server "+s.admin)
		replayWith(t, t.TempDir(), nil, smallCapacity+" --slo e2e=1m --server "+s.admin)
		var metrics string
		await(t, "the run's metrics", func() bool {
			_, metrics = getWith(s.admin+"/metrics", "", "")
			return strings.Contains(metrics, "streamgauge_run_goodput_requests_per_second")
		})
		check := exec.Command(promtool, "check", "metrics")
		check.Stdin = strings.NewReader(metrics)
		succeed(t, check)
	}
}

func TestARealPrometheusAnswersEveryQueryOfTheDashboard(t *testing.T) {
	program, address, tokenFile := fromEnvironment(t, "PROMETHEUS"), freeAddress(), writeFile(t, "token", "token")
	traces := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(traces.Close)
	demo := prepare(t, t.TempDir(), "--admin-token-file", tokenFile, "--quiet")
	demo.Args[1], demo.Env = "demo", append(demo.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+traces.URL)
	demo.start()
	args := rewrite(t, words(document(t, "docker-compose.yml").Get("services.prometheus.command")),
		"/etc/prometheus/prometheus.yml", prometheusConfig(t, strings.TrimPrefix(demo.admin, "http://"), tokenFile), "=/prometheus", "="+t.TempDir())
	startProgram(t, exec.CommandContext(t.Context(), program, append(strings.Split(args, "\n"), "--web.listen-address", address)...), "ready to receive")
	api := func(route, key, value string) gjson.Result {
		status, body := get("http://" + address + "/api/v1/" + route + "?" + key + "=" + url.QueryEscape(value))
		if status != http.StatusOK {
			t.Fatalf("%s: %s", value, body)
		}
		return gjson.GetBytes(body, "data")
	}
	awaitData := func(query string) {
		t.Helper()
		await(t, query, func() bool {
			values := api("query", "query", query).Get("result.#.value.1")
			return len(values.Array()) > 0 && !strings.Contains(values.Raw, "NaN") && !strings.Contains(values.Raw, "Inf")
		})
	}

	// A rate needs a scrape before the requests that it counts.
	run := "capacity --contexts 256 --concurrency 1 --requests 1 --output-tokens 32 --admin-token token --server " + demo.admin
	replayWith(t, t.TempDir(), nil, run)
	awaitData("streamgauge_runs_total")
	replayWith(t, t.TempDir(), nil, run)

	dashboard := document(t, "deploy/grafana/dashboards/streamgauge.json")
	variable := func(name string) gjson.Result { return dashboard.Get(`templating.list.#(name=="` + name + `")`) }
	values := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable("upstream").Get("query").Str)
	upstreams := append(some(t, api("label/"+values[2]+"/values", "match[]", values[1])), variable("upstream").Get("allValue"))
	is(t, "the upstreams", new(fmt.Sprint(upstreams)), "[simulated .*]")
	targets, exemplar := some(t, dashboard.Get("panels.#.targets|@flatten")), document(t, "deploy/grafana/provisioning/datasources/streamgauge.yml").
		Get("datasources.0.jsonData.exemplarTraceIdDestinations.0.name").Str
	for _, target := range targets {
		for _, upstream := range upstreams {
			for source := range strings.SplitSeq(variable("source").Get("query").Str, ",") {
				query := strings.NewReplacer("$upstream", upstream.Str, "$source", source, "$__rate_interval", "10m").Replace(target.Get("expr").Str)
				awaitData(query)
				for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.Get("legendFormat").Str, -1) {
					is(t, query+" has "+label[0], new(api("query", "query", query).Get("result.0.metric."+label[1]).Exists()), true)
				}
				if target.Get("exemplar").Bool() {
					is(t, query+" has a trace id", new(len(api("query_exemplars", "query", query).Get("0.exemplars.0.labels."+exemplar).Str)), 32)
				}
			}
		}
	}
	t.Logf("%d queries", len(targets))

	// The alerts' own tests make their series up, so these show that the series exist.
	selectors := regexp.MustCompile(`(?:rate|increase)\((\w+(?:\{.*?\})?)\[`).FindAllStringSubmatch(deployed("deploy/prometheus/alerts.yml"), -1)
	for _, selector := range append(selectors, []string{"", "streamgauge:cache_hit:15m"}) {
		awaitData(selector[1])
	}
	if slices.ContainsFunc(some(t, api("rules", "type", "alert").Get("groups.0.rules")), func(rule gjson.Result) bool { return rule.Get("health").Str != "ok" }) {
		t.Error("an alert rule cannot be evaluated")
	}
}
