package admin

import (
	"fmt"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
)

type requestPage struct {
	store.Page
	// CacheBreaks has the ids of those that broke the cache.
	CacheBreaks []string `json:"cache_breaks,omitempty"`
	// Lost is there if it was asked for, or if the list is selected by it.
	Lost     recorded.LostByID  `json:"lost,omitzero"`
	Selected *recorded.Selected `json:"selected,omitempty"`
	// Finding is the one that was asked for, if the window has it.
	Finding *explain.Finding `json:"finding,omitempty"`
}

func (s server) listRequests(c *gin.Context) (page requestPage, _ error) {
	ctx := c.Request.Context()
	l, err := recorded.ParseListing(c.Query("sort"), c.Query("order"), c.Query("cause"), c.Query("finding"))
	if err != nil {
		return page, err
	}
	l.Filter, err = s.filter(c, "limit", "cursor", "sort", "order", "cause", "finding", "lost")
	if err != nil {
		return page, err
	}
	limit, err := limitOf(c)
	if err != nil {
		return page, err
	}
	if !slices.Contains([]string{"", "true", "false"}, c.Query("lost")) {
		return page, fmt.Errorf("%w: lost must be true or false", errBadRequest)
	}
	if l.Selects() {
		if page.Selected, err = l.Select(ctx, s.Store); err != nil {
			return page, err
		}
	}
	if page.Page, err = l.Page(ctx, s.Store, limit, c.Query("cursor")); err != nil {
		return page, err
	}
	for i := range page.Requests {
		if r := &page.Requests[i]; explain.BrokeCache(r) {
			page.CacheBreaks = append(page.CacheBreaks, r.ID)
		}
	}
	if l.Selects() {
		page.describeSelected(l.Finding)
	} else if c.Query("lost") == "true" {
		page.Lost, err = recorded.LostBy(ctx, s.Store, page.Requests)
	}
	return page, err
}

func (p *requestPage) describeSelected(finding string) {
	p.Lost = recorded.LostByID{}
	for _, r := range p.Requests {
		p.Lost[r.ID] = p.Selected.Lost[r.ID]
	}
	for _, f := range report.WordFindings(p.Selected.Findings) {
		if f.ID == finding {
			p.Finding = &f
		}
	}
}
