package proxy

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/transport/guard"
	"github.com/streamgauge/streamgauge/meter"
)

// serve chooses a request's upstream and relays it there.
func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	x := &exchange{proxy: p, client: w, in: r, ctx: r.Context(), target: r.URL}
	x.own, _ = r.Context().Value(ownCallKey{}).(*ownCall)
	if !p.routeByPrefix(x) {
		return
	}
	choosing := x.upstream == nil && len(p.upstreams) > 1
	if choosing && r.Method == http.MethodGet && strings.TrimSuffix(r.URL.Path, "/") == "/v1/models" {
		p.serveModels(w, r)
		return
	}

	api, measured := meter.APIFor(x.target.Path)
	measured = measured && r.Method == http.MethodPost
	var uploadErr error
	if measured || (choosing && r.Method == http.MethodPost) {
		uploadErr = x.readBody(api, measured && choosing)
		defer p.budget.resize(&x.bodyShare, 0)
	}
	if x.upstream == nil {
		x.upstream, x.request.Unrouted = p.routeByModel(r.Context(), x.modelNamed())
	}
	if measured && p.config.AskUsage && x.own == nil {
		x.askUsage()
	}
	if measured {
		x.startMeasuring()
		defer x.finish()
	}

	switch {
	case uploadErr != nil:
		x.refuseBrokenUpload(uploadErr)
	case x.crowdedOut && measured && choosing:
		x.refuseForWantOfBuffers("so this one cannot be routed by its model; try again, or put /u/NAME before the path")
	case x.request.TooLarge && measured && choosing:
		x.refuse(http.StatusRequestEntityTooLarge, "request_too_large", fmt.Sprintf(
			"a body over %d MiB cannot be routed by its model; put /u/NAME before the path", maxBodyBytes>>20))
	default:
		x.relay()
	}
}

// routeByPrefix handles /u/NAME/, and reports whether the request can go on.
func (p *Proxy) routeByPrefix(x *exchange) bool {
	if x.own != nil {
		x.upstream = x.own.upstream
		return true
	}
	rest, ok := strings.CutPrefix(x.in.URL.Path, "/u/")
	if !ok {
		return true
	}
	name, path, _ := strings.Cut(rest, "/")
	x.upstream = p.named(name)
	if x.upstream != nil {
		_, rawPath, _ := strings.Cut(strings.TrimPrefix(writtenPath(x.in.URL), "/u/"), "/")
		x.prefix = "/u/" + url.PathEscape(name)
		x.target = &url.URL{
			Path: "/" + path, RawPath: "/" + rawPath,
			RawQuery: x.in.URL.RawQuery, ForceQuery: x.in.URL.ForceQuery,
		}
		return true
	}
	if len(p.upstreams) == 1 {
		return true // the path may be the engine's own
	}
	guard.Refuse(x.client, http.StatusNotFound, "unknown_upstream", p.unknownUpstream(name).Error())
	return false
}

func (p *Proxy) unknownUpstream(name string) error {
	var names []string
	for _, u := range p.upstreams {
		names = append(names, u.name)
	}
	return fmt.Errorf("no upstream is named %q; the names are %s", name, strings.Join(names, ", "))
}

// modelNamed returns the model in the body or in a path like /v1/models/ID.
func (x *exchange) modelNamed() string {
	if id, ok := strings.CutPrefix(x.target.Path, "/v1/models/"); ok {
		return id
	}
	return x.request.Model
}

// routeByModel returns the first upstream that serves the model, else the first.
// That is a guess if the models of another are unknown.
func (p *Proxy) routeByModel(ctx context.Context, model string) (u *upstream, guess bool) {
	if len(p.upstreams) == 1 || model == "" {
		return p.upstreams[0], false
	}
	serving := func() (*upstream, bool) {
		sure := true // no earlier upstream may have come up with this model
		for _, u := range p.upstreams {
			known := u.knowledge()
			sure = sure && known.answered
			if _, ok := known.Find(model); ok {
				return u, sure
			}
		}
		return nil, false
	}
	u, sure := serving()
	if !sure {
		recheck(ctx, p.upstreams...)
		u, _ = serving()
	}
	if u != nil {
		return u, false
	}
	modelsUnknown := func(u *upstream) bool { return len(u.knowledge().Models) == 0 }
	return p.upstreams[0], slices.ContainsFunc(p.upstreams[1:], modelsUnknown)
}
