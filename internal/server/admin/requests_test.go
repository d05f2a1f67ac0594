package admin_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// seedLosses stores two requests that the prefill of client big's stalls, three cache breaks, and one that lost nothing.
func (s server) seedLosses() {
	request := func(id, client string, ago time.Duration) meter.Record {
		return meter.Record{
			ID: id, Client: &client, StartedAt: time.Now().Add(-ago), Upstream: "gpu", Source: meter.SourceLive,
			Outcome: meter.OutcomeOK, TimeToFirstOutputMS: new(10.0), E2EMS: 20_000,
		}
	}
	records := []meter.Record{request("big", "big", time.Minute), request("fine", "chat", 5*time.Minute)}
	records[0].TimeToFirstOutputMS = new(9000.0)
	for i, gaps := range [][]meter.Gap{{{AtMS: 3000, GapMS: 1000}, {AtMS: 5000, GapMS: 1000}, {AtMS: 7000, GapMS: 1000}}, {{AtMS: 3000, GapMS: 1500}}} {
		r := request(fmt.Sprint("stalled", i), "chat", 62*time.Second)
		r.ChunkGapMS, r.Timeline = &meter.ChunkGaps{}, &meter.Timeline{LongestGaps: gaps}
		records = append(records, r)
	}
	for i, ms := range []float64{1000, 5000, 2000} {
		r := request(fmt.Sprint("broke", i), "agent", time.Duration(i+1)*time.Hour)
		r.Cache = &meter.CacheVerdict{Cause: meter.CauseToolsChanged, LostTokens: new(9000), LostMS: &ms}
		records = append(records, r)
	}
	if err := s.store.Insert(s.t.Context(), records); err != nil {
		s.t.Fatal(err)
	}
}

type lostPage struct {
	store.Page
	Lost     recorded.LostByID
	Selected *recorded.Selected
	Finding  *explain.Finding
}

func (p lostPage) String() string {
	var rows []string
	for _, r := range p.Requests {
		rows = append(rows, fmt.Sprintf("%s=%.0f", r.ID, recorded.TotalMS(p.Lost[r.ID])))
	}
	return strings.Join(rows, " ")
}

func TestRequestsAreListedByWhatTheyLost(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seedLosses()
		for query, want := range map[string]string{
			"sort=lost":                        "broke1=5000 stalled0=3000 broke2=2000 stalled1=1500 broke0=1000",
			"sort=lost&order=asc&limit=2":      "broke0=1000 stalled1=1500",
			"sort=lost&limit=2&cursor=4":       "broke0=1000",
			"sort=lost&client=big":             "",
			"cause=cache":                      "broke0=1000 broke1=5000 broke2=2000",
			"cause=tools_changed&since=90m":    "broke0=1000",
			"cause=other_prefill&sort=lost":    "stalled0=3000 stalled1=1500",
			"cause=other_prefill&client=agent": "",
			"cause=queue":                      "",
			"lost=true&client=chat&order=asc":  "fine=0 stalled0=3000 stalled1=1500",
		} {
			if got := decode[lostPage](s.get("/api/v1/requests?" + query)).String(); got != want {
				t.Errorf("%s lists %q, want %q", query, got, want)
			}
		}
		for query, says := range map[string]string{
			"cause=slow": "tools_changed", "lost=yes": "true or false", "sort=lost&cursor=x": "cursor", "sort=colour": "lost, ",
		} {
			s.get("/api/v1/requests?"+query).checkRefused(http.StatusBadRequest, "bad_request", says)
		}
	})
}

func TestEachFindingHasItsRequestsUnderAnyFilter(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seedLosses()
		// The client that holds the others up lost nothing itself.
		for filter, want := range map[string]int{"": 2, "client=chat": 1, "client=big": 1, "client=big&since=61s": 1, "client=agent": 1} {
			findings := decode[recorded.Explanation](s.get("/api/v1/explain?" + filter)).Findings
			if len(findings) != want {
				t.Errorf("%q has the findings %+v", filter, findings)
			}
			for _, f := range findings {
				page := decode[lostPage](s.get("/api/v1/requests?sort=lost&finding=" + f.ID + "&" + filter))
				if len(page.Requests) != f.Requests || page.Selected.LostMS != f.LostMS || page.Requests[0].ID != f.ExampleID || page.Finding.Text != f.Text {
					t.Errorf("%q: %s\nhas %s", filter, f.Text, page)
				}
			}
		}
	})
}

func TestComparingWindows(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seed(240)
		got := decode[compare.Result](s.get("/api/v1/compare?window=before%3D4h..2h&window=2h..now&model=qwen"))
		if got.Baseline.Name != "before" || *got.Baseline.Requests != 59 || got.Candidates[0].Name != "2h..now" {
			t.Errorf("got %+v against %+v", got.Candidates[0].Side, got.Baseline)
		}
		for query, says := range map[string]string{
			"window=2h..now": "two windows", "window=9h..8h&window=2h..now": "no request matches the filters in 9h..8h",
			"window=3h..1h&window=2h..now": "overlap", "window=4h..2h&window=2h..now&since=1h": "no since",
		} {
			s.get("/api/v1/compare?"+query).checkRefused(http.StatusBadRequest, "bad_request", says)
		}
	})
}

func TestEveryMistakeInAPlanNamesItsField(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		type refusal struct {
			Error struct{ Mistakes []struct{ Field string } }
		}
		for plan, want := range map[string]string{
			`{"suite":"capacity","contexts":"16","repeat":0,"concurrency":"many"}`: "[{concurrency} {repeat} {contexts}]",
			`{"suite":"gates","gates":"jsno"}`:                                     "[{gates}]",
			`{"suite":"traffic","since":"soon"}`:                                   "[{since}]",
		} {
			if got := decodeWith[refusal](s.post("/api/v1/plans/report", plan), http.StatusBadRequest); fmt.Sprint(got.Error.Mistakes) != want {
				t.Errorf("%s has the mistakes %v, want %s", plan, got.Error.Mistakes, want)
			}
		}
	})
}
