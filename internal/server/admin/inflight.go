package admin

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// InFlight follows the measured requests that have not ended. Its zero value is ready.
type InFlight struct {
	mu   sync.Mutex
	open map[string]openRequest // by id
}

type openRequest struct {
	ID        string       `json:"id"`
	StartedAt time.Time    `json:"started_at"`
	ElapsedMS float64      `json:"elapsed_ms"`
	Upstream  string       `json:"upstream"`
	Replica   *string      `json:"replica"`
	Model     *string      `json:"model"`
	Client    *string      `json:"client"`
	Source    meter.Source `json:"source"`
	Stream    bool         `json:"stream"`
	State     string       `json:"state"`
}

var states = map[meter.Channel]string{
	"":                     "waiting",
	meter.ChannelReasoning: "reasoning",
	meter.ChannelVisible:   "answering",
	meter.ChannelTool:      "calling_tool",
}

// Observe follows a request until it ends, and then calls the OnEnd that it had.
func (f *InFlight) Observe(o *proxy.Observation) {
	r := openRequest{
		ID: o.Record.ID, StartedAt: o.Record.StartedAt, Upstream: o.Record.Upstream, Client: o.Record.Client,
		Replica: o.Record.Replica, Source: o.Record.Source, Stream: o.Request.Stream,
	}
	if model := o.Request.Model; model != "" {
		r.Model = &model
	}
	o.OnChannel = func(channel meter.Channel) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.open == nil {
			f.open = map[string]openRequest{}
		}
		r.State = states[channel]
		f.open[r.ID] = r
	}
	o.OnChannel("")
	next := o.OnEnd
	o.OnEnd = func(c proxy.Conclusion) {
		f.mu.Lock()
		delete(f.open, r.ID)
		f.mu.Unlock()
		if next != nil {
			next(c)
		}
	}
}

type inFlightList struct {
	Requests []openRequest `json:"requests"`
}

func (s server) listInFlight(*gin.Context) (inFlightList, error) {
	list := inFlightList{[]openRequest{}}
	s.InFlight.mu.Lock()
	for _, r := range s.InFlight.open {
		r.ElapsedMS = float64(time.Since(r.StartedAt).Milliseconds())
		list.Requests = append(list.Requests, r)
	}
	s.InFlight.mu.Unlock()
	slices.SortFunc(list.Requests, func(a, b openRequest) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID))
	})
	return list, nil
}
