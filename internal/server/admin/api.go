package admin

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

const defaultLimit, maxLimit = 100, 1000

// filter reads the query. A misspelt, malformed or repeated parameter is an
// error, since ignoring it would return the wrong records.
func (s server) filter(c *gin.Context, others ...string) (store.Filter, error) {
	query, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return store.Filter{}, fmt.Errorf("%w: %w; percent-encode each value", errBadRequest, err)
	}
	known := append([]string{"since", "until"}, others...)
	for _, d := range store.Dimensions() {
		known = append(known, d.Name)
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return store.Filter{}, fmt.Errorf("%w: %q is not one of the parameters %s",
				errBadRequest, name, strings.Join(known, ", "))
		}
		if len(values) > 1 && name != "window" {
			return store.Filter{}, fmt.Errorf("%w: %s is given more than once", errBadRequest, name)
		}
	}
	f, err := store.ParseFilter(query.Get, time.Now())
	if err != nil {
		return f, err
	}
	return f, s.Store.CompleteIDs(c.Request.Context(), f)
}

func limitOf(c *gin.Context) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(c.Query("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || limit < 1 {
		return 0, fmt.Errorf("%w: limit must be a whole number, 1 or more; a page holds at most %d",
			errBadRequest, maxLimit)
	}
	return min(limit, maxLimit), nil
}

func (s server) getRequest(c *gin.Context) (meter.Record, error) {
	return s.Store.Get(c.Request.Context(), c.Param("id"))
}

func (s server) summarize(c *gin.Context) (store.Summary, error) {
	f, err := s.filter(c, "by", "limit", "cursor")
	if err != nil {
		return store.Summary{}, err
	}
	limit, err := limitOf(c)
	if err != nil {
		return store.Summary{}, err
	}
	grouping := store.Grouping{By: c.Query("by"), Limit: limit, Cursor: c.Query("cursor")}
	return s.Store.SummarizeIn(c.Request.Context(), f, grouping)
}

func (s server) explainRequest(c *gin.Context) (explain.Story, error) {
	story, err := recorded.Story(c.Request.Context(), s.Store, c.Param("id"))
	return report.WordStory(story), err
}

func (s server) explainWindow(c *gin.Context) (recorded.Explanation, error) {
	f, err := s.filter(c)
	if err != nil {
		return recorded.Explanation{}, err
	}
	e, err := recorded.Explain(c.Request.Context(), s.Store, f)
	return report.WordExplanation(e), err
}

func (s server) overview(c *gin.Context) (recorded.Overview, error) {
	f, err := s.filter(c)
	if err != nil {
		return recorded.Overview{}, err
	}
	o, err := recorded.OverviewOf(c.Request.Context(), s.Store, f)
	o.Explanation = report.WordExplanation(o.Explanation)
	return o, err
}

type upstreamList struct {
	Upstreams []proxy.UpstreamStatus `json:"upstreams"`
}

func (s server) listUpstreams(c *gin.Context) (upstreamList, error) {
	return upstreamList{s.Proxy.Upstreams(c.Request.Context())}, nil
}

// status is the server's account of itself since it started.
type status struct {
	Version   string `json:"version"`
	BaseURL   string `json:"base_url"`
	Simulated bool   `json:"simulated"`
	// Replica is nil outside a fleet.
	Replica *string           `json:"replica"`
	Records store.WriterStats `json:"records"`
	// LostMeasurements counts requests that were served but gave no record.
	LostMeasurements int64 `json:"lost_measurements"`
	ExplainSkipped   int64 `json:"explain_skipped"`
	// StalledUploads counts the requests that were ended because their bodies stopped arriving.
	StalledUploads int64 `json:"stalled_uploads"`
	store.Damage
}

func (s server) status(*gin.Context) (status, error) {
	current := status{
		Version: s.Version, BaseURL: s.BaseURL, Simulated: s.Simulated,
		Records: s.Writer.Stats(), LostMeasurements: s.Proxy.Lost(),
		StalledUploads: s.InFlight.Uploads.Stalled(), Damage: s.Store.Damage(),
	}
	if s.Fleet != nil {
		current.Replica = &s.Fleet.Replica
	}
	if s.ExplainSkipped != nil {
		current.ExplainSkipped = s.ExplainSkipped()
	}
	return current, nil
}
