//go:build unix

package e2e

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/replay"
)

func TestLlamaCppsRouterIsMeasuredByModelAndNothingElseIsLoaded(t *testing.T) {
	fromEnvironment(t, "LLAMACPP_URL") // only to know that it is installed
	router := must(launch.Start(t.Context(), t.Context(), launch.Command{
		Args:           []string{must(filepath.Abs("testdata/engines/start-llama-router")), launch.PortMark},
		StartupTimeout: 2 * time.Minute,
	}))
	t.Cleanup(func() { _ = router.Stop(context.Background()) }) // nothing more can be done
	states := func() *string {
		_, body := get(router.URL + "/v1/models")
		return new(gjson.GetBytes(body, `[data.#(id="tiny").status.value,data.#(id="other").status.value]`).Raw)
	}

	for model, window := range map[string]int{"tiny": 32768, "other": 4096} {
		plan := result[replay.Run](t, t.TempDir(), "replay", "context", "--dry-run",
			"--model", model, "--upstream", router.URL)
		is(t, model+"'s window", plan.Identity.Window, window)
	}
	is(t, "the states after asking", states(), `["unloaded","unloaded"]`)

	// The list has "other" first. The second run names no model, and so takes the one that is loaded.
	const capacity = "capacity --contexts 1k --concurrency 2 --requests 4 --output-tokens 8 --sample-engine --upstream "
	runReplay(t, 0, capacity+router.URL+" --model tiny")
	r := runReplay(t, 0, capacity+router.URL)
	is(t, "the model", r.Identity.Model, "tiny")
	is(t, "the states after the runs", states(), `["loaded","unloaded"]`)
	is(t, "size_verified", r.Cells[0].SizeVerified, true)
	is(t, "the requests, of which none is to calibrate", new(len(r.records)), 2+4)
	if !slices.ContainsFunc(r.Samples, func(s replay.Sample) bool { return s.Engine != nil && s.Engine.Waiting != nil }) {
		t.Errorf("the queue was not read: %v", r.Warnings)
	}
}
