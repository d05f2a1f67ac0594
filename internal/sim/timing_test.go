package sim_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestLoneRequestFollowsTheRates(t *testing.T) {
	withEachEngine(t, sim.Config{PrefillRate: 2000, DecodeRate: 50, AnswerTokens: 4}, func(t *testing.T, r *rig, _ string) {
		got := r.complete(words("a", 200), withUsage)
		timesAre(t, got, 100, 120, 140, 160)
		equal(t, "end", got.endAt, 160*ms)
		equal(t, "done", got.done, true)
	})
}

func TestRoundingDoesNotAccumulate(t *testing.T) {
	withRig(t, sim.Config{DecodeRate: 3, AnswerTokens: 301}, func(t *testing.T, r *rig) {
		equal(t, "end", r.complete(words("a", 10)).endAt, 10*ms+100*time.Second)
	})
}

func TestChunksHoldSeveralTokensAfterTheFirst(t *testing.T) {
	withEachEngine(t, sim.Config{TokensPerChunk: 3, AnswerTokens: 9}, func(t *testing.T, r *rig, _ string) {
		got := r.complete(words("a", 10), withUsage)
		timesAre(t, got, 10, 40, 70, 90)
		equal(t, "tokens sent", sim.CountTokens(got.streamed("text")), 9)
		equal(t, "tokens reported", got.last().Get("usage.completion_tokens").Int(), 9)
	})
}

func TestQueueIsServedInOrderOfArrival(t *testing.T) {
	withRig(t, sim.Config{Slots: 1, AnswerTokens: 2}, func(t *testing.T, r *rig) {
		a := r.begin(t.Context(), words("a", 100))
		b := r.begin(t.Context(), words("b", 50))
		c := r.begin(t.Context(), words("c", 10))
		equal(t, "stats", r.Stats(), sim.Stats{Running: 1, Waiting: 2})
		timesAre(t, <-a, 100, 110)
		timesAre(t, <-b, 160, 170)
		timesAre(t, <-c, 180, 190)
		equal(t, "stats", r.Stats(), sim.Stats{Finished: 3})
	})
}

func TestSlotsAreIndependentByDefault(t *testing.T) {
	withRig(t, sim.Config{AnswerTokens: 3}, func(t *testing.T, r *rig) {
		a := r.begin(t.Context(), words("a", 10))
		b := r.begin(t.Context(), words("b", 500))
		timesAre(t, <-a, 10, 20, 30)
		timesAre(t, <-b, 500, 510, 520)
	})
}

func TestPrefillsTakeTurnsAndStallDecoding(t *testing.T) {
	withRig(t, sim.Config{PrefillStalls: true, AnswerTokens: 3}, func(t *testing.T, r *rig) {
		a := r.begin(t.Context(), words("a", 10))
		time.Sleep(25 * ms)
		b := r.begin(t.Context(), words("b", 500))
		c := r.begin(t.Context(), words("c", 100))
		timesAre(t, <-a, 10, 20, 630)
		timesAre(t, <-b, 525, 635, 645)
		timesAre(t, <-c, 625, 635, 645)
	})
}

func TestPauseFreezesPrefillAndDecoding(t *testing.T) {
	withRig(t, sim.Config{AnswerTokens: 3}, func(t *testing.T, r *rig) {
		decoding := r.begin(t.Context(), words("a", 10))
		prefilling := r.begin(t.Context(), words("b", 100))
		time.Sleep(15 * ms)
		r.Pause(time.Second)
		r.Pause(ms)
		late := r.begin(t.Context(), words("c", 10))
		timesAre(t, <-decoding, 10, 1020, 1030)
		timesAre(t, <-prefilling, 1100, 1110, 1120)
		timesAre(t, <-late, 1025, 1035, 1045)
	})
}

func TestPauseExtendsAStall(t *testing.T) {
	withRig(t, sim.Config{PrefillStalls: true, AnswerTokens: 2}, func(t *testing.T, r *rig) {
		a := r.begin(t.Context(), words("a", 10))
		time.Sleep(15 * ms)
		b := r.begin(t.Context(), words("b", 100))
		time.Sleep(50 * ms)
		r.Pause(time.Second)
		timesAre(t, <-a, 10, 1120)
		timesAre(t, <-b, 1115, 1125)
	})
}

func TestDepartureFreesTheSlotAtOnce(t *testing.T) {
	for _, c := range []struct {
		name    string
		leaveAt time.Duration
		pause   time.Duration
		fields  []string
	}{
		{name: "prefill", leaveAt: 50 * ms, fields: []string{withUsage}},
		{name: "decode", leaveAt: 155 * ms, fields: []string{withUsage}},
		{name: "decode without a stream", leaveAt: 155 * ms},
		{name: "pause", leaveAt: 155 * ms, pause: time.Hour, fields: []string{withUsage}},
	} {
		t.Run(c.name, func(t *testing.T) {
			withEachEngine(t, sim.Config{Slots: 1}, func(t *testing.T, r *rig, _ string) {
				ctx, leave := context.WithCancel(t.Context())
				go r.do(ctx, completionsPath, promptBody(words("a", 100), c.fields...))
				synctest.Wait()
				next := r.begin(t.Context(), words("b", 10), `"max_tokens":1`)
				r.Pause(c.pause)
				time.Sleep(c.leaveAt)
				leave()
				synctest.Wait()
				equal(t, "stats", r.Stats(), sim.Stats{Running: 1, Aborted: 1})
				equal(t, "end of the next request", (<-next).endAt, max(c.leaveAt, c.pause)+10*ms)
			})
		})
	}
}

func TestDepartureFreesAPlaceInTheQueue(t *testing.T) {
	withEachEngine(t, sim.Config{Slots: 1, AnswerTokens: 1}, func(t *testing.T, r *rig, _ string) {
		ctx, leave := context.WithCancel(t.Context())
		r.begin(t.Context(), words("a", 100))
		r.begin(ctx, words("b", 100))
		last := r.begin(t.Context(), words("c", 10))
		leave()
		synctest.Wait()
		equal(t, "stats", r.Stats(), sim.Stats{Running: 1, Waiting: 1, Aborted: 1})
		timesAre(t, <-last, 110)
	})
}

func TestDepartureEndsAStall(t *testing.T) {
	withRig(t, sim.Config{PrefillStalls: true, AnswerTokens: 2}, func(t *testing.T, r *rig) {
		a := r.begin(t.Context(), words("a", 10))
		time.Sleep(15 * ms)
		prefilling, cancel := context.WithTimeout(t.Context(), 100*ms)
		defer cancel()
		r.begin(prefilling, words("b", 5000))
		awaitingTurn, leave := context.WithCancel(t.Context())
		r.begin(awaitingTurn, words("c", 5000))
		leave()
		synctest.Wait()
		equal(t, "stats", r.Stats(), sim.Stats{Running: 2, Aborted: 1})
		timesAre(t, <-a, 10, 120)
	})
}
