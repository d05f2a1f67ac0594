package admin

import (
	"fmt"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
)

type fleetStatus struct {
	fleet.Status
	Gaps []store.Gap `json:"gaps"`
	// ExplainSkipped counts the others' requests that this replica's explanations do not know of.
	ExplainSkipped int64 `json:"explain_skipped"`
}

func (s server) fleetStatus(c *gin.Context) (fleetStatus, error) {
	if s.Fleet == nil {
		return fleetStatus{}, fmt.Errorf("a fleet: %w; this server was started without --redis", store.ErrNotFound)
	}
	gaps, err := s.Store.Gaps(c.Request.Context())
	status := fleetStatus{Status: s.Fleet.Status(), Gaps: gaps}
	if s.RemoteSkipped != nil {
		status.ExplainSkipped = s.RemoteSkipped()
	}
	return status, err
}
