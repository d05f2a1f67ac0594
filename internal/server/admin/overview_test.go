package admin_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func TestTheOverviewBoundsItsPointsAndFindingsButNotItsFigures(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seed(1500)
		for query, want := range map[string]struct{ requests, explained, points int }{
			"": {61, 61, 61}, "since=7d": {1500, 999, 500}, "since=7d&model=qwen": {750, 500, 500},
			"since=7d&model=org%2Fa+b%26c": {750, 499, 500}, "since=7d&outcome=truncated": {0, 0, 0},
		} {
			o := decode[recorded.Overview](s.get("/api/v1/overview?" + query))
			if o.Total.Requests != want.requests || o.Explanation.Requests != want.explained || len(o.Points) != want.points ||
				o.Explanation.Partial != (query != "") {
				t.Errorf("%q: %d requests, %d points and %+v; want %+v", query, o.Total.Requests, len(o.Points), o.Explanation, want)
			}
		}
		s.get("/api/v1/overview?by=model").checkRefused(http.StatusBadRequest, "bad_request", "not one of the parameters")
		if got := decode[store.Page](s.get("/api/v1/requests?sort=e2e_ms&limit=1")).Requests[0].ID; got != "r1499" {
			t.Errorf("the slowest is %s", got)
		}
		s.get("/api/v1/requests?sort=slow").checkRefused(http.StatusBadRequest, "bad_request", "e2e_ms")
	})
}

func TestTheOverviewKeepsItsFindingsAfterALongReplay(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		var records []meter.Record
		for i, lost := range []int{63, 64} {
			records = append(records, meter.Record{
				ID: fmt.Sprint("lost", lost), StartedAt: time.Now().Add(time.Duration(i-30) * time.Minute), Source: meter.SourceLive, Outcome: meter.OutcomeOK,
				Cache: &meter.CacheVerdict{Cause: meter.CauseSystemChanged, Part: new("system"), Offset: new(0), LostTokens: &lost},
			})
		}
		for i := range 1001 {
			records = append(records, meter.Record{
				ID: fmt.Sprint("replayed", i), StartedAt: time.Now().Add(-time.Duration(i) * time.Second), Source: meter.SourceReplay, Outcome: meter.OutcomeOK,
			})
		}
		if err := s.store.Insert(t.Context(), records); err != nil {
			t.Fatal(err)
		}
		o := decode[recorded.Overview](s.get("/api/v1/overview"))
		if e := o.Explanation; e.Requests != 2 || e.Partial || len(e.Findings) != 1 || e.Findings[0].LostTokens != 64 || len(o.Points) != 2 {
			t.Errorf("got %+v and %d points", e, len(o.Points))
		}
		if body := string(s.get("/api/v1/requests").body); !strings.Contains(body, `"cache_breaks":["lost64"]`) {
			t.Errorf("the list is %s", body)
		}
		for id, want := range map[string]bool{"lost63": false, "lost64": true} {
			if got := decode[explain.Story](s.get("/api/v1/requests/" + id + "/explain")).BrokeCache; got != want {
				t.Errorf("%s broke the cache: %t", id, got)
			}
		}
	})
}

func TestAStoryListsWhatRanBesideItAndAlwaysTheCulprit(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		request := func(id string, at time.Duration, prompt int) meter.Record {
			return meter.Record{
				ID: id, StartedAt: time.Now().Add(at), Upstream: "gpu", Source: meter.SourceLive, Outcome: meter.OutcomeOK,
				TimeToFirstOutputMS: new(1.0), E2EMS: 10_000, PromptTokens: &prompt,
			}
		}
		victim, culprit, elsewhere := request("victim", 0, 10), request("culprit", -time.Second, 200), request("elsewhere", 0, 9000)
		victim.ChunkGapMS, victim.Timeline = &meter.ChunkGaps{}, &meter.Timeline{LongestGaps: []meter.Gap{{AtMS: 1000, GapMS: 3000}}}
		culprit.TimeToFirstOutputMS, elsewhere.Upstream = new(5000.0), "other"
		records := []meter.Record{victim, culprit, elsewhere, request("before", -10*time.Second, 9000), request("after", 10*time.Second, 9000)}
		for i := range 60 {
			records = append(records, request(fmt.Sprint("large", i), 5*time.Second, 5000))
		}
		if err := s.store.Insert(t.Context(), records); err != nil {
			t.Fatal(err)
		}
		story := decode[explain.Story](s.get("/api/v1/requests/victim/explain"))
		if story.BesideTotal != 61 || len(story.Beside) != 50 || story.Beside[0].ID != "culprit" || story.Beside[0].AtMS != -1000 ||
			!strings.Contains(story.Delays[0].Text, "while request culprit") || !strings.Contains(story.CacheText, "no cache verdict") {
			t.Errorf("got %+v", story)
		}
	})
}

func TestRequestsInFlightShowWhatTheyAreDoing(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		type list struct {
			Requests []struct{ State, Model string }
		}
		go func() {
			res := must(s.proxy.Post("http://127.0.0.1/v1/chat/completions", "application/json",
				strings.NewReader(`{"model":"qwen","stream":true,"messages":[{"role":"user","content":"`+strings.Repeat("word ", 500)+`"}]}`)))
			defer res.Body.Close()
			must(io.Copy(io.Discard, res.Body))
		}()
		var seen []string
		for range 300 {
			synctest.Wait()
			state := "gone"
			for _, r := range decode[list](s.get("/api/v1/in-flight")).Requests {
				state = r.Model + " " + r.State
			}
			seen = append(seen, state)
			time.Sleep(10 * time.Millisecond)
		}
		if got, want := strings.Join(slices.Compact(seen), ", "), "qwen waiting, qwen reasoning, qwen answering, gone"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
