package replay_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

// routeLazily makes the engine a router whose model, planned with a window of 32k, is loaded by the first generation.
func (r *rig) routeLazily() {
	r.intercept = func(c *call) {
		switch {
		case len(r.generations) > 0:
		case c.path == "/v1/models":
			c.status = http.StatusOK
			c.reply = `{"data":[{"id":"simulated","owned_by":"llamacpp",
				"status":{"value":"unloaded","args":["--ctx-size","32768"]}}]}`
		case c.path == "/props":
			c.status = http.StatusBadRequest
		default:
			r.Errorf("%s was asked of a model that is not loaded", c.path)
		}
	}
}

func TestARoutedModelsWindowIsTheOneThatItGotOnLoading(t *testing.T) {
	simulate(t, sim.Config{Engine: sim.LlamaCpp, Window: 4096}, func(r *rig) {
		r.routeLazily()
		run := r.run(capacity(func(p *replay.Plan) { p.Contexts, p.Concurrency = []int{8192}, []int{1} }))
		expect(r.T, run, "identity.window", "4096", "cells.0.eligible", "true")
	})
}

func TestMissingMetricsAreReportedOnceTheModelIsAwake(t *testing.T) {
	simulate(t, sim.Config{Engine: sim.LlamaCpp}, func(r *rig) {
		wakes := time.Now().Add(time.Second)
		r.intercept = func(c *call) {
			if c.path == "/metrics" {
				c.status = http.StatusNotImplemented
			} else if c.path == "/props" && c.at.Before(wakes) {
				c.status, c.reply = http.StatusOK, `{"is_sleeping":true}`
			}
		}
		run := r.run(capacity(func(p *replay.Plan) { p.Concurrency, p.Requests, p.SampleEngine = []int{1}, 20, true }))
		expect(r.T, run, "samples.#.engine.running", "[0]")
		says(r.T, run, "engine_not_sampled", "Start llama.cpp with --metrics")
	})
}
