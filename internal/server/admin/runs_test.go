package admin_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/replay"
)

const (
	runsRoute = "/api/v1/runs"
	// Each request of these takes a little over a second.
	shortPlan = `{"suite":"capacity","contexts":[256],"concurrency":[1],"requests":3}`
	longPlan  = `{"suite":"capacity","contexts":[256],"concurrency":[1,2],"requests":50}`
)

func (s server) post(target, body string, headers ...string) answer {
	return s.send(http.MethodPost, target, body, headers...)
}

func (s server) start(plan string, headers ...string) replay.Run {
	s.t.Helper()
	return decodeWith[replay.Run](s.post(runsRoute, plan, headers...), http.StatusAccepted)
}

func (s server) checkRun(id string, want replay.Status, headers ...string) replay.Run {
	s.t.Helper()
	run := decode[replay.Run](s.get(runsRoute+"/"+id, headers...))
	if run.Status != want || (run.EndedAt == nil) != (want == replay.StatusRunning) || (run.Progress == nil) == (want == replay.StatusRunning) {
		s.t.Fatalf("run %s is %s, ended at %v, with progress %v; want %s", id, run.Status, run.EndedAt, run.Progress, want)
	}
	for _, listed := range decode[runs.List](s.get(runsRoute, headers...)).Runs {
		if listed.ID == id && listed.Status == want {
			return run
		}
	}
	s.t.Fatalf("run %s is not listed as %s", id, want)
	return run
}

func (s server) checkNothingRan() {
	s.t.Helper()
	time.Sleep(time.Minute)
	if stored := must(s.store.Runs(s.t.Context())); len(stored) > 0 || s.engine.Stats() != (sim.Stats{}) {
		s.t.Errorf("%d runs are stored, and the engine saw %+v", len(stored), s.engine.Stats())
	}
}

func TestARunFromStartToRemoval(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.get(runsRoute).checkBody(`{"runs":[]}`)
		started := s.post(runsRoute, shortPlan)
		id := decodeWith[replay.Run](started, http.StatusAccepted).ID
		route := started.header.Get("Location")
		time.Sleep(3500 * time.Millisecond)
		if p := s.checkRun(id, replay.StatusRunning).Progress; p.Step != "256 cold x1" || p.Requests == 0 || p.SecondsLeft == nil {
			t.Errorf("progress is %+v", p)
		}
		s.do(http.MethodDelete, route).checkRefused(http.StatusConflict, "conflict", "still going on")

		time.Sleep(time.Minute)
		if run := s.checkRun(id, replay.StatusCompleted); run.Cells[0].Valid != 3 || run.Identity.Upstream != "gpu" || run.Identity.StreamgaugeVersion != "v1.2.3" {
			t.Errorf("%+v on %+v", run.Cells[0].Counts, run.Identity)
		}
		if body := string(s.get(route).body); !strings.Contains(body, id) || strings.Contains(body, engineKey) {
			t.Errorf("%s gives another run, or the key: %s", route, body)
		}
		records := func(query string) int { return len(decode[store.Page](s.get("/api/v1/requests" + query)).Requests) }
		if live, own := records(""), records("?run="+id); live != 0 || own != 5 {
			t.Errorf("%d live records and %d of the run, want 0 and 5 with the warm-up", live, own)
		}
		if cancelled := decode[replay.Run](s.post(route+"/cancel", "")); cancelled.Status != replay.StatusCompleted {
			t.Errorf("a late cancel made it %s", cancelled.Status)
		}

		if removed := decode[runs.Headline](s.do(http.MethodDelete, route)); removed.ID != id || records("?run="+id) != 0 {
			t.Errorf("removed %s, leaving %d records", removed.ID, records("?run="+id))
		}
		for _, a := range []answer{s.get(route), s.do(http.MethodDelete, route), s.post(route+"/cancel", "")} {
			a.checkRefused(http.StatusNotFound, "not_found", id)
		}
	})
}

func TestOneRunAtATimeForEachUpstream(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		id := s.start(longPlan).ID
		s.post(runsRoute, shortPlan).checkRefused(http.StatusConflict, "conflict", "gpu is busy with run "+id)
		s.post(runsRoute, "suite: context\nupstream: gpu").checkRefused(http.StatusConflict, "conflict", id)
		s.post(runsRoute, "suite: context\nupstream: down").checkRefused(http.StatusBadGateway, "run_not_started", "connection refused")
		s.post(runsRoute+"?dry_run=true", shortPlan).checkStatus(http.StatusOK)

		time.Sleep(80 * time.Second)
		run := decode[replay.Run](s.post(runsRoute+"/"+id+"/cancel", ""))
		if first, second := run.Cells[0], run.Cells[1]; !first.Eligible || first.Valid != 50 || !second.Partial || second.Valid == 0 {
			t.Errorf("it kept %+v and %+v", first.Counts, second.Counts)
		}
		s.checkRun(id, replay.StatusInterrupted)
		s.start(shortPlan)
	})
}

func TestPlansThatAreRefused(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		for plan, says := range map[string]string{
			"": "is empty",
			"{\n\t\"suite\": \"capacity\",\n\t\"concurrency\": [0]\n}": "line 3: concurrency:",
			"{\n\"suite\": \"context\",\n\"file\": \"plan.yaml\"}":     `line 3: unknown setting "file"`,
			`{"suite": "context"`:                                   "line 1:",
			`{"suite":"context","api_key":"k"}`:                     "no part of a plan",
			`{"suites":[{"suite":"context"},{"suite":"capacity"}]}`: "post each by itself",
			`{"suite":"context","model":"other"}`:                   "it serves qwen",
			`{"suite":"context","upstream":"other"}`:                "the names are gpu, down",
			`{"suite":"context","upstream":"http://127.0.0.1:1"}`:   "the names are gpu, down",
			strings.Repeat(" ", 1<<20) + shortPlan:                  "at most 1 MiB",
			`{"schema":"streamgauge.run/v1","identity":{"url":"http://127.0.0.1:1"},"plan":{"suite":"context","upstream":"other"}}`: "the names are",
		} {
			for _, query := range []string{"", "?dry_run=true"} {
				s.post(runsRoute+query, plan).checkRefused(http.StatusBadRequest, "bad_request", says)
			}
		}
		for _, query := range []string{"?dryrun=true", "?dry_run=1", "?dry_run"} {
			s.post(runsRoute+query, shortPlan).checkRefused(http.StatusBadRequest, "bad_request", "dry_run=true")
		}
		s.post(runsRoute+"?dry_run=true", `{"suite":"context","upstream":"down"}`).checkRefused(http.StatusBadGateway, "run_not_started", "down")
		s.checkNothingRan()
	})
}

func TestADryRunReadsJSONExactlyAndRunsNothing(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		plan := "{\r\n\t\"suite\":\t\"context\",\r\n\t\"labels\": {\"a=b\": \"\\t\\\"\\u00e9\\ud83d\\ude00\\/\\\\ #\u00a0x\"},\r\n" +
			"\t\"extra_body\": {\r\n\t\t\"min_p\": 1e-5,\r\n\t\t\"stop\": [\"\\n\", \"007\"]\r\n\t}\r\n}"
		run := decode[replay.Run](s.post(runsRoute+"?dry_run=true", plan))
		got := fmt.Sprintf("%s %v %d %q %s", run.Status, run.Rungs, run.Plan.Totals.Requests, run.Plan.Labels, run.Plan.ExtraBody)
		if want := `planned [2k 4k] 15 map["a=b":"\t\"é😀/\\ #\u00a0x"] {"min_p":1e-5,"stop":["\n","007"]}`; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		s.checkNothingRan()
	})
}

func TestRunsNeedTheTokenAndThisSite(t *testing.T) {
	withServer(t, "secret", func(t *testing.T, s server) {
		const token = "Authorization: Bearer secret"
		refused := func(method, route string) {
			s.send(method, route, shortPlan).checkRefused(http.StatusUnauthorized, "token_required", "Bearer TOKEN")
			for _, site := range []string{"Origin: https://other.example", "Origin: null", "Sec-Fetch-Site: cross-site"} {
				s.send(method, route, shortPlan, token, site, "Content-Type: text/plain").checkRefused(http.StatusForbidden, "cross_origin", "other sites")
			}
		}
		refused(http.MethodPost, runsRoute)
		s.checkNothingRan()
		id := s.start(longPlan, token).ID
		refused(http.MethodGet, runsRoute)
		refused(http.MethodGet, runsRoute+"/"+id)
		refused(http.MethodPost, runsRoute+"/"+id+"/cancel")
		refused(http.MethodDelete, runsRoute+"/"+id)
		s.checkRun(id, replay.StatusRunning, token)
	})
}

func TestARunWhoseHeartbeatStoppedReadsAsInterrupted(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		elsewhere := &replay.Run{ID: "elsewhere", Status: replay.StatusRunning, StartedAt: time.Now(), Progress: &replay.Progress{}}
		for range 3 {
			if err := (runs.Library{Store: s.store}).Save(t.Context(), elsewhere, nil); err != nil {
				t.Fatal(err)
			}
			time.Sleep(9 * time.Second)
			s.checkRun("elsewhere", replay.StatusRunning)
		}
		s.post(runsRoute+"/elsewhere/cancel", "").checkRefused(http.StatusConflict, "conflict", "another process")
		time.Sleep(2 * time.Second)
		if ended := *s.checkRun("elsewhere", replay.StatusInterrupted).EndedAt; time.Since(ended) != 11*time.Second {
			t.Errorf("it ended %v ago, want at its last heartbeat", time.Since(ended))
		}
		s.do(http.MethodDelete, runsRoute+"/elsewhere").checkStatus(http.StatusOK)
	})
}

func TestTheServerKnowsThatItsRunLivesWhileSavesFail(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		id := s.start(longPlan).ID
		db := must(sql.Open("sqlite", filepath.Join(s.dataDir, store.FileName)))
		defer func() { _ = db.Close() }()
		must(db.Exec("CREATE TRIGGER fault BEFORE UPDATE ON runs BEGIN SELECT raise(ABORT, 'no room'); END"))
		time.Sleep(30500 * time.Millisecond)
		s.checkRun(id, replay.StatusRunning)
		s.post(runsRoute, shortPlan).checkRefused(http.StatusConflict, "conflict", id)
		must(db.Exec("DROP TRIGGER fault"))
		time.Sleep(5 * time.Minute)
		s.checkRun(id, replay.StatusCompleted)
		if n := len(must(s.store.RunRecords(t.Context(), id))); n != 102 {
			t.Errorf("%d records, want 102 with the warm-up", n)
		}
	})
}
