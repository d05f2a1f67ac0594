package proxy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/transport/guard"
)

// modelList is the answer to /v1/models, with each entry as its engine wrote it.
type modelList struct {
	Object string            `json:"object"`
	Data   []json.RawMessage `json:"data"`
}

// serveModels merges the upstreams' model lists, leaving out those that fail.
// It asks with the client's credentials, so a client sees only what it may use.
func (p *Proxy) serveModels(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), checkTimeout)
	defer cancel()
	answers := make([]modelsAnswer, len(p.upstreams))
	var asking sync.WaitGroup
	for i, u := range p.upstreams {
		asking.Go(func() { answers[i] = u.askModels(ctx, r.Header) })
	}
	asking.Wait()

	merged := modelList{Object: "list", Data: []json.RawMessage{}}
	seen := map[string]bool{}
	var problems []string
	status := http.StatusBadGateway
	for i, answer := range answers {
		// Browser apps need the engines' own permission to read the list.
		if origin := answer.header.Get("Access-Control-Allow-Origin"); origin != "" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
		}
		if answer.status == http.StatusUnauthorized {
			status = answer.status
		}
		if answer.problem != "" {
			problems = append(problems, p.upstreams[i].name+": "+answer.problem)
		}
		var models []engine.Model
		for _, entry := range answer.list.Data {
			id := gjson.GetBytes(entry, "id").Str
			models = append(models, engine.Model{ID: id})
			if !seen[id] {
				seen[id] = true
				merged.Data = append(merged.Data, entry)
			}
		}
		p.upstreams[i].overheard(models)
	}
	if len(problems) == len(answers) {
		guard.Refuse(w, status, "no_models", "no upstream listed its models. "+strings.Join(problems, ". "))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusOK)
	_ = json.NewEncoder(w).Encode(merged) // a failed write means that the client has gone
}

type modelsAnswer struct {
	list    modelList
	status  int
	header  http.Header
	problem string
}

func (u *upstream) askModels(ctx context.Context, client http.Header) modelsAnswer {
	const maxListBytes = 16 << 20
	req := &http.Request{Method: http.MethodGet, URL: u.resolve(&url.URL{Path: "/v1/models"}), Header: http.Header{}}
	for _, name := range []string{"Authorization", "X-Api-Key", "Origin", "User-Agent"} {
		req.Header[name] = client[name]
	}
	res, err := u.transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return modelsAnswer{problem: engine.Advise(err)}
	}
	defer res.Body.Close()
	answer := modelsAnswer{status: res.StatusCode, header: res.Header}
	if res.StatusCode != http.StatusOK {
		answer.problem = "it answered " + res.Status
	} else if err := json.NewDecoder(io.LimitReader(res.Body, maxListBytes)).Decode(&answer.list); err != nil {
		answer.problem = fmt.Sprintf("its list is not JSON (%v)", err)
	}
	return answer
}
