package admin

import (
	"bytes"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/report/dashboard"
	"github.com/streamgauge/streamgauge/replay"
)

var reportFormats = []string{"json", "html"}

// reported answers with a document, or with ?format=html with the file that draws it.
func (s server) reported(describe func(*gin.Context) (report.Document, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		document, err := describe(c)
		if err == nil && c.Query("format") == "html" {
			var page bytes.Buffer
			err = dashboard.WriteReport(&page, document, s.Version)
			if err == nil {
				c.Header("Content-Disposition", `attachment; filename="streamgauge-report.html"`)
				c.Data(http.StatusOK, "text/html; charset=utf-8", page.Bytes())
				return
			}
		}
		answer(func(*gin.Context) (report.Document, error) { return document, err })(c)
	}
}

func (s server) describeRun(c *gin.Context) (report.Document, error) {
	if _, err := choices(c, map[string][]string{"format": reportFormats}); err != nil {
		return report.Document{}, err
	}
	run, err := s.getRun(c)
	if err != nil {
		return report.Document{}, err
	}
	return report.OfRuns([]*replay.Run{run}, s.Keys)
}

// describePlan is a dry run, in the words of --dry-run.
func (s server) describePlan(c *gin.Context) (report.Document, error) {
	plan, err := postedPlan(c)
	if err != nil {
		return report.Document{}, err
	}
	run, err := s.Runs.Preview(c.Request.Context(), plan)
	if err != nil {
		return report.Document{}, err
	}
	return report.OfRuns([]*replay.Run{run}, s.Keys)
}
