package admin_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/meter"
)

func TestExplainFindsACulpritThatTheFilterLeavesOut(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		request := func(id string, ago time.Duration, firstMS float64) meter.Record {
			return meter.Record{
				ID: id, Client: &id, StartedAt: time.Now().Add(-ago), Upstream: "gpu", Source: meter.SourceLive,
				Outcome: meter.OutcomeOK, TimeToFirstOutputMS: &firstMS, E2EMS: 20_000,
			}
		}
		victim, big, old := request("victim", 55*time.Second, 10), request("big", time.Minute, 9000), request("old", 25*time.Hour, 10)
		victim.ChunkGapMS, victim.Timeline = &meter.ChunkGaps{}, &meter.Timeline{LongestGaps: []meter.Gap{{AtMS: 1000, GapMS: 3000}}}
		victim.Cache = &meter.CacheVerdict{Cause: meter.CauseHit}
		big.Source, big.RunID = meter.SourceReplay, new("run")
		old.Cache = &meter.CacheVerdict{Cause: meter.CauseToolsChanged, LostTokens: new(9000), LostMS: new(5000.0)}
		if err := s.store.Insert(t.Context(), []meter.Record{old, big, victim}); err != nil {
			t.Fatal(err)
		}

		story := decode[explain.Story](s.get("/api/v1/requests/victim/explain"))
		if len(story.Delays) != 1 || story.Delays[0].Other == nil || story.Delays[0].Other.ID != "big" || len(story.Remedies) != 1 {
			t.Errorf("got %+v", story)
		}
		for _, query := range []string{"", "?client=victim", "?since=57s"} {
			e := decode[recorded.Explanation](s.get("/api/v1/explain" + query))
			if e.Requests != 1 || e.Causes[meter.CauseHit] != 1 || len(e.Findings) != 1 || e.Findings[0].Client != "big" || e.Findings[0].LostMS != 3000 {
				t.Errorf("%q: got %+v", query, e)
			}
		}
		if e := decode[recorded.Explanation](s.get("/api/v1/explain?since=2d")); len(e.Findings) != 2 || e.Findings[0].ExampleID != "old" {
			t.Errorf("two days: got %+v", e)
		}
		s.get("/api/v1/requests/nobody/explain").checkStatus(http.StatusNotFound)
		s.get("/api/v1/explain?since=soon").checkStatus(http.StatusBadRequest)
	})
}
