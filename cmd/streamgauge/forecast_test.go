package main

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/runs/tune"
	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestAForecastIsOfRecordedTrafficAndSendsNothing(t *testing.T) {
	u := newUser(t)
	contains(t, u.run(0, "forecast").stdout.String(), "No requests yet")
	server, url := u.serve("--upstream", "gpu="+startEngine(t, sim.Config{AnswerTokens: 8, ReportMisses: true}), "--ask-usage")
	for range 30 {
		chat(t, url)
	}
	server.stop(t)
	a := jsonOf[forecast.Answer](u, 0, "forecast --slo e2e=1m")
	if e := a.Forecast.E2E.P50; a.Requests != 30 || a.Upstream != "gpu" || !(e.Low < e.Value && e.Value < e.High) || a.Backtest == nil {
		t.Errorf("got %+v", a)
	}
	contains(t, u.run(0, "forecast", "--scale", "2").stdout.String(), "Backtest", "No two streams were timed at once",
		"streamgauge replay capacity --upstream gpu=http://127.0.0.1:")
	contains(t, u.run(0, "forecast", "--client", "nobody").stdout.String(), "matches the filters")

	r := decode[tune.Result](t, u.run(0, strings.Fields("tune --dry-run --keep cache-ram --format json -- llama-server -np 1")...).stdout.String())
	if r.Plan.Totals.Requests != 30 || r.Plan.Recording.Upstream != "gpu" || r.Ranges[1].Start != "1" || len(r.Trials) > 0 {
		t.Errorf("a dry run of a tuning gave %+v", r)
	}
}

func TestMistakesInAForecastOrATuningAreNamed(t *testing.T) {
	u := newUser(t)
	for args, want := range map[string]string{
		"forecast --scale 0":         "not a factor",
		"forecast --scale 1e9":       "--scale: it must be",
		"forecast --slots 99999":     "--slots: it must be",
		"forecast --fix weather":     "is not one of queue",
		"forecast --slo ttfb=1s":     "is not a limit",
		"tune":                       "after --",
		"tune llama-server":          "after --",
		"tune -- ./engine":           "give --engine",
		"tune -- A=1 vllm":           "begin it with env",
		"tune -- sh -c vllm":         "put it in a script",
		"tune -- docker run vllm":    "where the container will answer",
		"tune --range x -- vllm":     "like parallel=2,4,8",
		"tune --keep mlock -- vllm":  "not turned anyway",
		"tune --target joy -- vllm":  "is not one of e2e",
		"tune --repeat 3 -- vllm":    "its own repeats",
		"tune --gates jason -- vllm": "--gates: ",
		"tune -- vllm":               "no recorded traffic",

		"tune --range max-num-seqs=many -- vllm":    "whole numbers",
		"tune --agents 2 --scale 2 -- vllm":         "--agents: agents take no",
		"tune --url 127.0.0.1:1 -- vllm --p {port}": "not both",
	} {
		contains(t, u.run(2, strings.Fields(args)...).stderr.String(), want)
	}
}
