package admin_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/replay"
)

func (s server) finished(plan string) *replay.Run {
	id := s.start(plan).ID
	time.Sleep(time.Minute)
	return new(s.checkRun(id, replay.StatusCompleted))
}

func TestComparingRuns(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		a, b := s.finished(shortPlan), s.finished(shortPlan)
		both := "?run=" + b.ID + "&run=" + a.ID
		want := string(must(json.Marshal(must(compare.Judge([]*replay.Run{b, a}, false)))))
		s.get("/api/v1/compare" + both).checkBody(want)
		document := decode[report.Document](s.get("/api/v1/compare/report" + both))
		if got := string(must(json.Marshal(document.Compared.Result))); got != want || len(document.Runs) != 2 {
			t.Errorf("the report has %d runs and\n%s\nwant\n%s", len(document.Runs), got, want)
		}
		if got := decode[compare.Result](s.get("/api/v1/compare" + both + "&rank=true")); got.Comparison != nil || len(got.Ranking.Configurations) != 2 {
			t.Errorf("a ranking alone is %+v", got)
		}

		for query, says := range map[string]string{
			"": "name the baseline", "?run=&run=" + a.ID: "name the baseline", "?run=" + a.ID: "needs two runs", "?run=%zz": "percent-encode",
			both + "&rank=yes": "true or false", both + "&format=html": `"format" is no parameter`,
		} {
			s.get("/api/v1/compare"+query).checkRefused(http.StatusBadRequest, "bad_request", says)
		}
		s.get("/api/v1/compare/report"+both+"&run=nosuch&format=html").checkRefused(http.StatusNotFound, "not_found", "nosuch")
	})
}

func TestReportsOfARunAndAPlan(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		planned := decode[report.Document](s.post("/api/v1/plans/report", shortPlan)).Runs[0]
		if !slices.Contains(planned.Facts, report.Line{Label: "steps", Text: "256 cold x1"}) {
			t.Errorf("the plan's facts are %+v", planned.Facts)
		}
		s.post("/api/v1/plans/report", `{"suite":"capacity","repeat":0}`).checkRefused(http.StatusBadRequest, "bad_request", "repeat")
		s.checkNothingRan()

		route := runsRoute + "/" + s.finished(shortPlan).ID + "/report"
		findings := decode[report.Document](s.get(route)).Runs[0].Findings
		if len(findings) != 1 || !strings.HasPrefix(findings[0], "With 256 cold prompts, throughput was") {
			t.Fatalf("the findings are %q", findings)
		}
		file := s.get(route + "?format=html")
		if !strings.HasPrefix(file.header.Get("Content-Disposition"), "attachment") || !strings.Contains(string(file.body), findings[0]) {
			t.Errorf("the file has %v and begins %.100s", file.header, file.body)
		}
		s.get(route+"?format=pdf").checkRefused(http.StatusBadRequest, "bad_request", "json or html")
	})
}
