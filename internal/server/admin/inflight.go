package admin

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/streamgauge/streamgauge/internal/transport/upload"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// InFlight follows the measured requests that have not ended. Its zero value is ready.
type InFlight struct {
	// Uploads are the requests whose bodies are still arriving.
	Uploads upload.Watch

	mu   sync.Mutex
	open map[string]*openRequest // by id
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
	// Chunks counts its output events so far, and ChunksPerS is their rate since the first.
	Chunks     int64    `json:"chunks"`
	ChunksPerS *float64 `json:"chunks_per_s"`

	firstOutputAt time.Time
	heard         *atomic.Int64
}

var states = map[meter.Channel]string{
	"":                     "waiting",
	meter.ChannelReasoning: "reasoning",
	meter.ChannelVisible:   "answering",
	meter.ChannelTool:      "calling_tool",
}

// Observe follows a request until it ends, and then calls the OnEnd that it had.
func (f *InFlight) Observe(o *proxy.Observation) {
	r := &openRequest{
		ID: o.Record.ID, StartedAt: o.Record.StartedAt, Upstream: o.Record.Upstream, Client: o.Record.Client,
		Replica: o.Record.Replica, Source: o.Record.Source, Stream: o.Request.Stream, heard: new(atomic.Int64),
	}
	o.OnOutput = func(chunks int) { r.heard.Store(int64(chunks)) }
	if model := o.Request.Model; model != "" {
		r.Model = &model
	}
	o.OnChannel = func(channel meter.Channel) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.open == nil {
			f.open = map[string]*openRequest{}
		}
		if channel != "" && r.firstOutputAt.IsZero() {
			r.firstOutputAt = time.Now()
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

// To counts the requests to an upstream, and gives the first few of the models that they ask for.
func (f *InFlight) To(upstream string) (requests int, models []string) {
	const mostModels = 16
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.open {
		if r.Upstream != upstream {
			continue
		}
		requests++
		if model := *cmp.Or(r.Model, new("")); len(models) < mostModels && !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	return requests, models
}

func (r *openRequest) now() openRequest {
	now := *r
	now.Chunks = r.heard.Load()
	if since := time.Since(r.firstOutputAt); r.Stream && now.Chunks > 1 && since > 0 {
		now.ChunksPerS = new(math.Round(10*float64(now.Chunks-1)/since.Seconds()) / 10)
	}
	return now
}

type inFlightList struct {
	// Requests are the oldest, and States counts all by their state.
	Requests []openRequest  `json:"requests"`
	States   map[string]int `json:"states"`
}

func (s server) listInFlight(*gin.Context) (inFlightList, error) {
	s.InFlight.mu.Lock()
	all := []openRequest{}
	for _, r := range s.InFlight.open {
		all = append(all, r.now())
	}
	s.InFlight.mu.Unlock()
	for _, u := range s.InFlight.Uploads.Open() {
		all = append(all, uploading(u))
	}
	slices.SortFunc(all, func(a, b openRequest) int {
		return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID))
	})
	list := inFlightList{all[:min(len(all), maxLimit)], map[string]int{}}
	for i := range all {
		all[i].ElapsedMS = float64(time.Since(all[i].StartedAt).Milliseconds())
		list.States[all[i].State]++
	}
	return list, nil
}

// uploading describes a request that has no record yet, and may have no upstream.
func uploading(u upload.Upload) openRequest {
	r := openRequest{
		ID: fmt.Sprint("upload-", u.Serial), StartedAt: u.StartedAt.UTC(), Source: meter.SourceLive, State: "uploading",
	}
	if product := strings.FieldsFunc(u.UserAgent, func(c rune) bool { return c == '/' || c == ' ' }); len(product) > 0 {
		r.Client = new(fmt.Sprintf("%.64s", product[0]))
	}
	return r
}
