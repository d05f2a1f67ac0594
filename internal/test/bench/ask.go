package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func (p *process) ask(route string, answer any) error {
	return getJSON(p.admin+"/api/v1/"+route, answer)
}

func getJSON(url string, answer any) error {
	res, err := http.Get(url)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, res.Status)
	}
	return json.NewDecoder(res.Body).Decode(answer)
}

// awaitRecords fails unless each of so many requests was stored and explained.
func (p *process) awaitRecords(requests int) error {
	var status struct {
		Records        store.WriterStats
		ExplainSkipped int64 `json:"explain_skipped"`
	}
	deadline := time.Now().Add(time.Minute)
	for status.Records.Stored+status.Records.Dropped < int64(requests) && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
		if err := p.ask("status", &status); err != nil {
			return err
		}
	}
	if status.Records.Stored != int64(requests) || status.ExplainSkipped > 0 {
		return fmt.Errorf("of %d requests, %d were stored and %d not explained",
			requests, status.Records.Stored, status.ExplainSkipped)
	}
	return nil
}

// records gives all of them by id.
func (p *process) records(requests int) (map[string]*meter.Record, error) {
	if err := p.awaitRecords(requests); err != nil {
		return nil, err
	}
	return p.storedRecords()
}

func (p *process) storedRecords() (map[string]*meter.Record, error) {
	all := map[string]*meter.Record{}
	for cursor := new(""); cursor != nil; {
		var page store.Page
		if err := p.ask("requests?limit=1000&cursor="+*cursor, &page); err != nil {
			return nil, err
		}
		for i := range page.Requests {
			all[page.Requests[i].ID] = &page.Requests[i]
		}
		cursor = page.Next
	}
	return all, nil
}

type metrics map[string]*dto.MetricFamily

func scrape(url string) (metrics, error) {
	res, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(res.Body)
}
