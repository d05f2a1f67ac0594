package admin

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/replay"
)

// maxCompared is the most configurations that a screening has, times its suites.
const maxCompared = 1024

// choices reads a query whose parameters are "run" and those with a list of values.
func choices(c *gin.Context, allowed map[string][]string) (url.Values, error) {
	query, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("%w: %w; percent-encode each value", errBadRequest, err)
	}
	for name, values := range query {
		if words, known := allowed[name]; !known {
			return nil, fmt.Errorf("%w: %q is no parameter of this route", errBadRequest, name)
		} else if words != nil && (len(values) > 1 || !slices.Contains(words, values[0])) {
			return nil, fmt.Errorf("%w: give %s once, as %s", errBadRequest, name, strings.Join(words, " or "))
		}
	}
	return query, nil
}

var ranks = []string{"true", "false"}

func (s server) judgeWindows(c *gin.Context) (compare.Result, error) {
	const mostWindows = 8
	f, err := s.filter(c, "window", "format")
	spans := c.QueryArray("window")
	if err != nil {
		return compare.Result{}, err
	} else if !f.Since.IsZero() || !f.Until.IsZero() || len(spans) > mostWindows {
		return compare.Result{}, fmt.Errorf("%w: give up to %d windows, and no since or until", errBadRequest, mostWindows)
	}
	return recorded.CompareWindows(c.Request.Context(), s.Store, f, spans)
}

// judge compares the windows or the runs that a query names, and returns the runs too.
func (s server) judge(c *gin.Context, allowed map[string][]string) (compare.Result, []*replay.Run, error) {
	if _, ofWindows := c.GetQuery("window"); ofWindows {
		result, err := s.judgeWindows(c)
		return result, nil, err
	}
	query, err := choices(c, allowed)
	if err != nil {
		return compare.Result{}, nil, err
	}
	ids := query["run"]
	if len(ids) == 0 || len(ids) > maxCompared || slices.Contains(ids, "") {
		const advice = "name the baseline and then each candidate, as ?run=A&run=B"
		return compare.Result{}, nil, fmt.Errorf("%w: %s, and at most %d", errBadRequest, advice, maxCompared)
	}
	var all []*replay.Run
	for _, id := range ids {
		run, err := s.Runs.Get(c.Request.Context(), id)
		if err != nil {
			return compare.Result{}, nil, err
		}
		all = append(all, run)
	}
	result, err := compare.Judge(all, query.Get("rank") == "true")
	if err != nil {
		return result, nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return result, all, nil
}

func (s server) compareRuns(c *gin.Context) (compare.Result, error) {
	result, _, err := s.judge(c, map[string][]string{"run": nil, "rank": ranks})
	return result, err
}

func (s server) describeComparison(c *gin.Context) (report.Document, error) {
	result, all, err := s.judge(c, map[string][]string{"run": nil, "rank": ranks, "format": reportFormats})
	if err != nil {
		return report.Document{}, err
	}
	return report.OfComparison(result, all, s.Keys)
}
