package admin

import (
	"fmt"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/server/watch"
	"github.com/streamgauge/streamgauge/internal/store"
)

type engineList struct {
	Engines []watch.Engine `json:"engines"`
	// History has what each upstream has been, oldest first.
	History []engine.Identity `json:"history"`
}

func (s server) listEngines(c *gin.Context) (list engineList, err error) {
	list.Engines = []watch.Engine{}
	if s.Watcher != nil {
		list.Engines = s.Watcher.Engines()
	}
	list.History, err = store.Identities[engine.Identity](c.Request.Context(), s.Store)
	return list, err
}

type sampleList struct {
	Samples []engine.Sample `json:"samples"`
}

func (s server) listSamples(c *gin.Context) (sampleList, error) {
	f, err := s.filter(c, "by", "limit")
	if err != nil {
		return sampleList{}, err
	}
	for name := range f.Equal {
		if name != "upstream" {
			return sampleList{}, fmt.Errorf("%w: samples have no %s; filter by upstream and time", errBadRequest, name)
		}
	}
	span, ok := map[string]time.Duration{"": 0, "minute": time.Minute, "hour": time.Hour}[c.Query("by")]
	if !ok {
		return sampleList{}, fmt.Errorf("%w: by must be minute or hour", errBadRequest)
	}
	limit, err := limitOf(c)
	if err != nil {
		return sampleList{}, err
	}
	samples, err := store.Samples[engine.Sample](c.Request.Context(), s.Store, f, span, limit)
	return sampleList{samples}, err
}
