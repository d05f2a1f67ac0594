package admin

import (
	"cmp"
	"fmt"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/replay"
)

func (s server) listRuns(c *gin.Context) (runs.List, error) {
	list, err := s.Runs.List(c.Request.Context())
	return list.Of(c.Query("replica")), err
}

func (s server) getRun(c *gin.Context) (*replay.Run, error) {
	return s.Runs.Get(c.Request.Context(), c.Param("id"))
}

func postedPlan(c *gin.Context) (replay.Plan, error) {
	const maxPlanBytes = 1 << 20
	body, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, maxPlanBytes))
	if err != nil {
		return replay.Plan{}, fmt.Errorf("%w: reading a plan of at most 1 MiB: %w", errBadRequest, err)
	}
	file, err := planfile.Parse("the plan", body)
	if err != nil {
		return replay.Plan{}, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	if len(file.Plans) > 1 {
		return replay.Plan{}, fmt.Errorf("%w: a run has one suite; post each by itself", errBadRequest)
	}
	return file.Plans[0], nil
}

type keptTrace struct {
	// Trace is its name in a plan.
	Trace string `json:"trace"`
}

func (s server) keepTrace(c *gin.Context) (keptTrace, error) {
	content, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, trace.MostUploadBytes))
	if err != nil {
		return keptTrace{}, fmt.Errorf("%w: %w; a trace of over %d MiB needs `streamgauge replay traffic --trace`",
			errBadRequest, err, trace.MostUploadBytes>>20)
	}
	name, err := s.Traces.Keep(cmp.Or(c.Query("name"), "trace"), content)
	return keptTrace{name}, err
}

func (s server) startRun(c *gin.Context) (*replay.Run, error) {
	// A misspelt dry_run must not start a real one.
	query := c.Request.URL.RawQuery
	if query != "" && query != "dry_run=true" && query != "dry_run=false" {
		return nil, fmt.Errorf("%w: the only parameter is dry_run=true", errBadRequest)
	}
	plan, err := postedPlan(c)
	if err != nil {
		return nil, err
	}
	if query == "dry_run=true" {
		return s.Runs.Preview(c.Request.Context(), plan)
	}
	run, err := s.Runs.Start(c.Request.Context(), plan)
	if err == nil {
		c.Header("Location", "/api/v1/runs/"+run.ID)
		c.Status(http.StatusAccepted)
	}
	return run, err
}

func (s server) cancelRun(c *gin.Context) (*replay.Run, error) {
	return s.Runs.Cancel(c.Request.Context(), c.Param("id"))
}

func (s server) removeRun(c *gin.Context) (runs.Headline, error) {
	run, err := s.Runs.Removable(c.Request.Context(), c.Param("id"))
	if err != nil {
		return runs.Headline{}, err
	}
	return runs.HeadlineOf(run), s.Store.RemoveRun(c.Request.Context(), run.ID)
}
