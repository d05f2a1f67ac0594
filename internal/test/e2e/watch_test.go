package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestAQueueIsSampledAndShownByTopAndDoctor(t *testing.T) {
	upstream := httptest.NewServer(must(sim.New(sim.Config{Engine: sim.LlamaCpp, Slots: 1, DecodeRate: 20, AnswerTokens: 9000})))
	defer upstream.Close()
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		must(io.WriteString(w, "DCGM_FI_DEV_GPU_UTIL{gpu=\"0\"} 97\n"))
	}))
	defer exporter.Close()
	s := serve(t, "--upstream", "gpu="+upstream.URL, "--gpu-metrics", "gpu="+exporter.URL+"/metrics")
	s.awaitLog("llama.cpp")

	running := post(s.baseURL+"/chat/completions", "Hello", "User-Agent", "first")
	must(running.Body.Read(make([]byte, 1)))
	short := newScripted("user", "Hello")
	answered := make(chan string)
	go func() { answered <- short.send(s) }()
	await(t, "a sample with the queue", func() bool {
		return slices.ContainsFunc(ask[struct{ Samples []engine.Sample }](s, "samples?by=minute&upstream=gpu").Samples,
			func(sample engine.Sample) bool { return sample.Waiting != nil && *sample.Waiting == 1 })
	})
	await(t, "top to show it", func() bool {
		view := must(streamgauge(t, s.dataDir, "top", "--server", s.admin).Output())
		return regexp.MustCompile(`(?s)gpu +llama.cpp \w+ +1 +1 +\S+ +97%.*2 requests in flight.*first +simulated +answering +\S+ +\d+ +\d.*waiting`).Match(view)
	})
	if _, metrics := get(s.admin + "/metrics"); !strings.Contains(string(metrics), `streamgauge_engine_waiting{streamgauge_upstream="gpu"} 1`) {
		t.Errorf("no queue in the metrics:\n%s", metrics)
	}
	_ = running.Body.Close() // which frees the slot
	s.record(<-answered)

	diagnosis := string(must(streamgauge(t, s.dataDir, "doctor", "--upstream", upstream.URL).Output()))
	if !strings.Contains(diagnosis, "Up to 2 at once, for 1 slot.") {
		t.Errorf("doctor says:\n%s", diagnosis)
	}
	if _, engines := get(s.admin + "/api/v1/engines"); gjson.GetBytes(engines, "history.#.models.0.slots").Raw != "[1]" {
		t.Errorf("the history is %s", engines)
	}
}

func TestTheAlertsMetricHasAFindingsShareOfTheTime(t *testing.T) {
	s := serve(t, "--upstream", "gpu="+simulated(t))
	unknown := newScripted("user", "Hello")
	s.recordOf(unknown.sendAs(s))
	const series = `streamgauge_findings_lost_share_ratio{streamgauge_finding_cause="not_found",streamgauge_upstream="gpu"}`
	name, _, _ := strings.Cut(series, "{")
	if _, metrics := get(s.admin + "/metrics"); !strings.Contains(string(metrics), series) || !strings.Contains(deployed("deploy/prometheus/alerts.yml"), name) {
		t.Errorf("%s is not in both the alerts and the metrics:\n%s", series, metrics)
	}
}
