package sim_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/sim"
)

const faultHeader = "X-Sim-Fault"

func TestFaultIsChosenByHeaderThenBySetting(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "http_error"}, func(t *testing.T, r *rig, _ string) {
		equal(t, "configured", r.chat("Hi", withUsage).status, 500)
		equal(t, "other routes", r.get("/health").status, 200)
		equal(t, "overridden", r.post(chatPath, chatBody("Hi"), faultHeader, "loading").status, 503)
		r.SetFault("")
		equal(t, "cleared", r.chat("Hi").status, 200)
		equal(t, "stats", r.Stats(), sim.Stats{Finished: 1})
	})
}

func TestUnknownFaultListsTheValidOnes(t *testing.T) {
	withRig(t, sim.Config{}, func(t *testing.T, r *rig) {
		got := r.post(chatPath, chatBody("Hi"), faultHeader, "slow")
		equal(t, "status", got.status, http.StatusBadRequest)
		equal(t, "faults", len(sim.Faults()), 25)
		for _, fault := range sim.Faults() {
			contains(t, got.body, string(fault))
		}
	})
}

func TestLoadingRefusesEveryRoute(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "loading"}, func(t *testing.T, r *rig, _ string) {
		for _, got := range []reply{r.get("/health"), r.get("/v1/models"), r.chat("Hi")} {
			equal(t, "status", got.status, http.StatusServiceUnavailable)
			equal(t, "type", got.field("error.type").Str, "unavailable_error")
		}
	})
}

func TestStreamErrorArrivesUnderStatus200(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "stream_error"}, func(t *testing.T, r *rig, engine string) {
		got := r.complete("a", withUsage)
		equal(t, "status", got.status, http.StatusOK)
		timesAre(t, got, 1, 11, 21, 31)
		equal(t, "code", got.last().Get("error.code").Int(), 500)
		equal(t, "done", got.done, engine == sim.VLLM)
		equal(t, "read error", got.err, nil)
		equal(t, "status without a stream", r.complete("a").status, 500)
	})
}

func TestCutKillsTheConnection(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "cut"}, func(t *testing.T, r *rig, _ string) {
		got := r.complete("a", withUsage)
		timesAre(t, got, 1, 11, 21, 31)
		equal(t, "unexpected end", errors.Is(got.err, io.ErrUnexpectedEOF), true)
		equal(t, "failed without a stream", r.complete("a").err != nil, true)
		equal(t, "stats", r.Stats(), sim.Stats{Finished: 2})
	})
}

func TestNoDoneEndsCleanlyWithoutATerminalEvent(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "no_done", AnswerTokens: 3}, func(t *testing.T, r *rig, _ string) {
		got := r.complete("a", withUsage)
		equal(t, "events", len(got.events), 3)
		equal(t, "finish", got.streamed("finish_reason"), "")
		equal(t, "done", got.done, false)
		equal(t, "read error", got.err, nil)
		equal(t, "valid without a stream", gjson.Valid(r.complete("a").body), false)
	})
}

func TestStallLeavesOneGapOfTwoSeconds(t *testing.T) {
	withRig(t, sim.Config{Fault: "stall", AnswerTokens: 6}, func(t *testing.T, r *rig) {
		got := r.complete("a", withUsage)
		timesAre(t, got, 1, 11, 21, 2021, 2031, 2041)
		equal(t, "done", got.done, true)
	})
}

func TestHangSendsNothingUntilTheClientLeaves(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "hang"}, func(t *testing.T, r *rig, _ string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		pending := r.begin(ctx, "a")
		equal(t, "stats", r.Stats(), sim.Stats{Running: 1})
		got := <-pending
		equal(t, "status", got.status, 0)
		equal(t, "end", got.endAt, time.Hour)
		synctest.Wait()
		equal(t, "stats", r.Stats(), sim.Stats{Aborted: 1})
	})
}

func TestEchoErrorQuotesThePrompt(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "echo_error"}, func(t *testing.T, r *rig, _ string) {
		got := r.chat("my private words")
		equal(t, "status", got.status, http.StatusBadRequest)
		contains(t, got.field("error.message").Str, "my private words")
	})
}

func TestCrossedUsesThePreviousMarker(t *testing.T) {
	withRig(t, sim.Config{Fault: "crossed"}, func(t *testing.T, r *rig) {
		var got []string
		for _, marker := range []string{"A1", "B2", "C3"} {
			got = append(got, strings.Fields(r.chat(markerPrompt(marker)).answer())[0])
		}
		equal(t, "markers", strings.Join(got, " "), "A1 A1 B2")
	})
}

func TestMiscountIsOneWordShort(t *testing.T) {
	withEachEngine(t, sim.Config{Fault: "miscount"}, func(t *testing.T, r *rig, _ string) {
		equal(t, "answer", r.chat(`write the word "a" exactly 3 times`).answer(), "a a")
		empty := r.chat(`write the word "a" exactly 1 times`, withUsage)
		equal(t, "tokens in an empty answer", empty.last().Get("usage.completion_tokens").Raw, "0")
	})
}
