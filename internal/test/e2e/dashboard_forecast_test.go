package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

func TestTheForecastPageShowsTheAPIsAnswerAndTakesAQuestion(t *testing.T) {
	var records []meter.Record
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 80 {
		records = append(records, testrecord.Streamed(random, fmt.Sprint("r", i), time.Now().Add(time.Duration(4*i-3600)*time.Second)))
	}
	s, b := dashboardOn(t, quickEngine(), records)
	b.open(s.admin + "/#/forecast")
	b.waitForText("#headroom", "No SLO was given")

	b.fill("#ask-slo", "first_output=2s")
	b.fill("#ask-scale", "1.5")
	b.click("#ask")
	b.waitForText("#headroom", "keep first_output=2s at up to")
	a := ask[forecast.Answer](s, "forecast?slo=first_output%3D2s&scale=1.5")
	row := b.rows("#scenarios")[0]
	checkShown(t, "the median", strings.TrimSpace(strings.Split(row["End to end median"], "(")[0]), &a.Forecast.E2E.P50.Value)
	if !strings.HasPrefix(row["Scenario"], "1.5x the load") || !strings.Contains(b.text(".run-charts"), "SLO") {
		t.Errorf("the first row is %v", row)
	}

	b.expect("400")
	b.fill("#ask-slots", "many")
	b.fill("#ask-fix", "weather")
	b.click("#ask")
	b.waitForText("#about-slots", "many")
	b.waitForText("#about-fix", "is not one of queue")
	if status, body := get(s.admin + "/api/v1/forecast?load=2"); status != http.StatusBadRequest {
		t.Errorf("a misspelt parameter gives %d %s", status, body)
	}
}
