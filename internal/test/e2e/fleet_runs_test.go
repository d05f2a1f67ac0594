//go:build unix

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	shortPlan   = `{"suite":"capacity","contexts":[256],"concurrency":[1],"requests":2,"output_tokens":4}`
	endlessPlan = `{"suite":"capacity","contexts":[256],"rate":[5],"duration":"1h","output_tokens":4}`
)

func send(method, url, body string) (status int, answer []byte) {
	res := must(http.DefaultClient.Do(must(http.NewRequest(method, url, strings.NewReader(body)))))
	defer res.Body.Close()
	return res.StatusCode, must(io.ReadAll(res.Body))
}

func (s *server) onRuns(method, route, body string, want int) (run replay.Run) {
	s.t.Helper()
	status, answer := send(method, s.admin+"/api/v1/runs"+route, body)
	if status != want || json.Unmarshal(answer, &run) != nil {
		s.t.Fatalf("%s %s: %d %s", method, route, status, answer)
	}
	return run
}

func (s *server) awaitRun(id string, status replay.Status) (run replay.Run) {
	s.t.Helper()
	await(s.t, "the run to be "+string(status), func() bool {
		run = ask[replay.Run](s, "runs/"+id)
		return run.Status == status
	})
	return run
}

// startWhenFree waits out another's lease.
func (s *server) startWhenFree(plan string) (run replay.Run) {
	s.t.Helper()
	await(s.t, "the lease", func() bool {
		status, answer := send(http.MethodPost, s.admin+"/api/v1/runs", plan)
		return status == http.StatusAccepted && json.Unmarshal(answer, &run) == nil
	})
	return run
}

func TestTwoReplicasRunOneAtATimeAndARemovedRunStaysRemoved(t *testing.T) {
	redis := newRedis(t, "REDIS", `save ""`).start()
	args := replicaArgs(redis.address(), simulated(t))
	all := replicas(t, 2, args...)
	var asking sync.WaitGroup
	var statuses [2]int
	var answers [2][]byte
	for i, s := range all {
		asking.Go(func() { statuses[i], answers[i] = send(http.MethodPost, s.admin+"/api/v1/runs", endlessPlan) })
	}
	asking.Wait()
	at := slices.Index(statuses[:], http.StatusAccepted)
	if at < 0 || statuses[1-at] != http.StatusConflict || !strings.Contains(string(answers[1-at]), all[at].fleet().Replica) {
		t.Fatalf("got %v: %s", statuses, answers)
	}
	runner, other := all[at], all[1-at]
	var first replay.Run
	must(0, json.Unmarshal(answers[at], &first))

	await(t, "its progress on the other replica", func() bool { return ask[replay.Run](other, "runs/"+first.ID).Progress.Requests > 0 })
	first = other.onRuns(http.MethodPost, "/"+first.ID+"/cancel", "", http.StatusOK)
	is(t, "the cancelled run", &first.Status, replay.StatusInterrupted)
	second := runner.awaitRun(other.startWhenFree(shortPlan).ID, replay.StatusCompleted)
	is(t, "the second began after the first", new(second.StartedAt.After(*first.EndedAt)), true)
	await(t, "its records", func() bool {
		return len(ask[struct{ Requests []meter.Record }](runner, "requests?run="+second.ID).Requests) ==
			len(ask[struct{ Requests []meter.Record }](other, "requests?run="+second.ID).Requests)
	})
	listed := result[runs.List](t, runner.dataDir, "runs", "list", "--replica", other.fleet().Replica).Runs
	if len(listed) != 1 || listed[0].ID != second.ID {
		t.Errorf("the other's runs are %+v", listed)
	}

	// The run's own replica is down for the removal, and Redis forgets it too.
	runner.terminate()
	other.onRuns(http.MethodDelete, "/"+first.ID, "", http.StatusOK)
	redis.kill()
	redis.start()
	runner = prepare(t, runner.dataDir, args...)
	runner.start()
	last := runner.chat()
	for _, s := range []*server{runner, other, serve(t, args...)} {
		s.record(last) // so what the runner published again has arrived
		await(t, "only the second run", func() bool {
			list := ask[runs.List](s, "runs").Runs
			return len(list) == 1 && list[0].ID == second.ID && len(ask[struct{ Requests []meter.Record }](s, "requests?run="+first.ID).Requests) == 0
		})
	}
}

func TestARunnerStopsWithoutItsLeaseAndADeadOnesRunIsInterrupted(t *testing.T) {
	redis := newRedis(t, "REDIS", `save ""`).start()
	all := replicas(t, 2, replicaArgs(redis.address(), simulated(t))...)
	id := all[0].startWhenFree(endlessPlan).ID
	redis.kill()
	redis.start()
	await(t, "the reason", func() bool {
		return slices.ContainsFunc(all[1].awaitRun(id, replay.StatusInterrupted).Warnings, func(w meter.Warning) bool { return w.Code == "lease_lost" })
	})

	id = all[0].startWhenFree(endlessPlan).ID
	all[1].awaitRun(id, replay.StatusRunning)
	all[0].signal(syscall.SIGKILL)
	all[1].awaitRun(id, replay.StatusInterrupted)
	all[1].awaitRun(all[1].startWhenFree(shortPlan).ID, replay.StatusCompleted)
}

func TestConversationsAndStallsAreExplainedAcrossReplicas(t *testing.T) {
	engine := httptest.NewServer(must(sim.New(sim.Config{PrefillRate: 4000, DecodeRate: 100, AnswerTokens: 40, PrefillStalls: true, ReportMisses: true})))
	t.Cleanup(engine.Close)
	all := replicas(t, 2, append(replicaArgs(newRedis(t, "REDIS").start().address(), engine.URL), "--ask-usage")...)
	finish := func(res *http.Response) string {
		defer res.Body.Close()
		must(io.Copy(io.Discard, res.Body))
		return res.Header.Get("X-Streamgauge-Id")
	}
	// The prompt goes between the quotes of one user message.
	turn := func(s *server, texts ...string) string {
		prompt := texts[0]
		for i, text := range texts[1:] {
			prompt += `"},{"role":"` + []string{"assistant", "user"}[i%2] + `","content":"` + strings.Repeat(text+" ", 200)
		}
		return finish(post(s.baseURL+"/chat/completions", prompt))
	}
	first := turn(all[0], "Begin", "one", "two", "three", "four")
	all[1].record(first)
	second := all[1].record(turn(all[1], "Begin", "one", "edited", "three", "four", "five", "six"))
	is(t, "the conversation", second.ConversationID, first)
	is(t, "the cause", &second.Cache.Cause, meter.CauseHistoryEdited)
	is(t, "the message", second.Cache.Message, 2)

	stream := must(http.Post(all[0].baseURL+"/chat/completions", "application/json", strings.NewReader(
		`{"model":"simulated","stream":true,"ignore_eos":true,"max_tokens":300,"messages":[{"role":"user","content":"Go on"}]}`)))
	for seen, buffer := 0, make([]byte, 4096); seen < 5; {
		seen += strings.Count(string(buffer[:must(stream.Body.Read(buffer))]), "data:")
	}
	culprit := finish(post(all[1].baseURL+"/chat/completions", strings.Repeat("long ", 3000)))
	victim := finish(stream)
	for _, s := range all {
		s.record(culprit)
		delays := ask[explain.Story](s, "requests/"+victim+"/explain").Delays
		if !slices.ContainsFunc(delays, func(d explain.Delay) bool { return d.Cause == explain.OtherPrefill && d.Other.ID == culprit }) {
			t.Errorf("the delays are %+v", delays)
		}
	}
}

func TestUnnamedLoopbackUpstreamsAreEachReplicasOwn(t *testing.T) {
	engine := simulated(t)
	all := replicas(t, 2, "--upstream", engine, "--redis", newRedis(t, "REDIS").start().address())
	for _, s := range all {
		s.awaitLog("without one --fingerprint-key")
		name := s.fleet().Replica + engine[strings.LastIndex(engine, ":"):]
		is(t, "the upstream", new(all[0].record(s.chat()).Upstream), name)
		plan := strings.Replace(endlessPlan, "{", `{"upstream":"`+strings.TrimPrefix(engine, "http://")+`",`, 1)
		is(t, "a run's", new(s.onRuns(http.MethodPost, "", plan, http.StatusAccepted).Identity.Upstream), name)
	}
}
