package report

import (
	"cmp"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/engine"
)

// Now is a server at one moment, as its admin API gives that.
type Now struct {
	Engines []struct {
		Upstream string           `json:"upstream"`
		Identity *engine.Identity `json:"identity"`
		Sample   *engine.Sample   `json:"sample"`
		Problem  *string          `json:"problem"`
	} `json:"engines"`
	// Requests are the oldest in flight, and States counts all.
	Requests []struct {
		ID         string   `json:"id"`
		Client     *string  `json:"client"`
		Model      *string  `json:"model"`
		Upstream   string   `json:"upstream"`
		State      string   `json:"state"`
		Stream     bool     `json:"stream"`
		ElapsedMS  float64  `json:"elapsed_ms"`
		Chunks     int      `json:"chunks"`
		ChunksPerS *float64 `json:"chunks_per_s"`
	} `json:"requests"`
	States map[string]int `json:"states"`
	// Fleet is empty without Redis.
	Fleet struct {
		Problem  *string `json:"problem"`
		Replicas []struct {
			ID          string     `json:"id"`
			Away        bool       `json:"away"`
			LastContact *time.Time `json:"last_contact"`
			Unreachable []string   `json:"unreachable"`
		} `json:"replicas"`
	} `json:"-"`
	// Recent is nil until it has been worked out.
	Recent *recorded.Explanation `json:"-"`
}

// Top shows a server's engines, findings and requests, with at most so many rows of requests.
func (p Page) Top(now Now, rows int) {
	p.enginesNow(now)
	p.fleetNow(now)
	p.findingsNow(now.Recent)

	open := 0
	for _, n := range now.States {
		open += n
	}
	p.section(plural(open, "request") + " in flight")
	var t Table
	for _, r := range now.Requests[:min(len(now.Requests), rows)] {
		phase, pace := spaced(r.State), unknown
		if !r.Stream && r.State == "waiting" {
			phase = "not streamed"
		}
		if r.ChunksPerS != nil {
			pace = decimal(*r.ChunksPerS)
		}
		t.add(word("id", Printable(shortID(r.ID))), name("client", Printable(textOf(r.Client))),
			name("model", Printable(textOf(r.Model))), word("phase", Printable(phase)),
			number("elapsed", millis(r.ElapsedMS)), number("chunks", count(r.Chunks)), number("chunks/s", pace))
	}
	if !t.isEmpty() {
		p.table(t)
	}
	if more := open - len(t.Rows); more > 0 {
		p.Say("and %s newer", count(more))
	}
}

func (p Page) enginesNow(now Now) {
	if len(now.Engines) == 0 {
		p.Say("The server samples no engine, since its --sample-interval is 0.")
		return
	}
	known := func(value *float64, write func(float64) string) string {
		if value == nil {
			return unknown
		}
		return write(*value)
	}
	var t Table
	for _, e := range now.Engines {
		identity, sample := cmp.Or(e.Identity, &engine.Identity{}), cmp.Or(e.Sample, &engine.Sample{})
		var gpus []string
		for _, gpu := range sample.GPUs {
			gpus = append(gpus, known(gpu.UtilizationPct, func(pct float64) string { return percent(pct / 100) }))
		}
		kind := strings.TrimSpace(string(identity.Kind) + " " + identity.Version)
		t.add(name("upstream", Printable(e.Upstream)), name("engine", Printable(cmp.Or(kind, unknown))),
			number("running", known(sample.Running, whole)), number("waiting", known(sample.Waiting, whole)),
			number("KV", known(sample.KVUse, percent)), name("GPUs", strings.Join(gpus, " ")).optional())
	}
	p.table(t.pruned())
	for _, e := range now.Engines {
		if e.Problem != nil {
			p.wrap(doubt, "", e.Upstream+": "+*e.Problem)
		}
	}
}

// Isolation says why a replica does not get the others' records.
func (p Page) Isolation(problem string) {
	p.Say("Other replicas' latest requests may be missing. Redis: %s.", problem)
}

func (p Page) fleetNow(now Now) {
	if now.Fleet.Problem != nil {
		p.Isolation(*now.Fleet.Problem)
		return
	}
	for _, r := range now.Fleet.Replicas {
		if r.Away && r.LastContact != nil && p.Now.Sub(*r.LastContact) < 24*time.Hour {
			p.bullet(doubt, "Replica %s has been away since %s.", r.ID, clock(*r.LastContact, p.Now))
		} else if !r.Away && len(r.Unreachable) > 0 {
			p.bullet(bad, "Replica %s cannot reach upstream %s.", r.ID, strings.Join(r.Unreachable, ", "))
		}
	}
}

func (p Page) findingsNow(recent *recorded.Explanation) {
	const most = 3
	if recent == nil {
		return
	}
	p.section("Findings in " + plural(recent.Requests, "request") + " since " + clock(recent.Since, p.Now))
	if len(recent.Findings) == 0 {
		p.Say("None.")
	}
	for _, f := range recent.Findings[:min(len(recent.Findings), most)] {
		p.bullet(doubt, "%s", f.Text)
	}
}
