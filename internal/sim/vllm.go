package sim

import (
	"fmt"
	"net/http"
	"strings"
)

// vllm follows vLLM 0.10.2. The per-request metrics are from later versions.
type vllm struct{ *Engine }

func (vllm) traits() traits {
	return traits{
		server:         "uvicorn",
		jsonType:       "application/json",
		streamType:     "text/event-stream; charset=utf-8",
		completionsID:  "cmpl",
		roleContent:    new(""),
		earlyHeaders:   true,
		doneAfterError: true,
		mediaStatus:    http.StatusBadRequest,
	}
}

func (v vllm) routes() map[string]route {
	type build struct {
		Version string `json:"version"`
	}
	return map[string]route{
		"GET /health":    func(exchange) *refusal { return nil },
		"GET /version":   jsonRoute(func() any { return build{version} }),
		"GET /v1/models": jsonRoute(v.models),
		"GET /metrics":   v.serveMetrics,
		"POST /tokenize": v.serveTokenize,
	}
}

func (v vllm) models() any { return v.listModel(model{OwnedBy: "vllm", Window: v.config.Window}) }

// serveMetrics gives KV use as the prompts in slots over the cache's capacity.
func (v vllm) serveMetrics(x exchange) *refusal {
	held := 0
	for _, tokens := range v.slots.promptTokens() {
		held += tokens
	}
	stats := v.Stats()
	labels := fmt.Sprintf(`{engine="0",model_name=%q}`, v.config.Model)
	used := min(1, float64(held)/float64(v.config.CacheTokens))
	x.writeGauges(
		gauge{"vllm:num_requests_running", labels, "Requests in a slot.", float64(stats.Running)},
		gauge{"vllm:num_requests_waiting", labels, "Requests queued for a slot.", float64(stats.Waiting)},
		gauge{"vllm:kv_cache_usage_perc", labels, "KV cache in use, from 0 to 1.", used},
	)
	return nil
}

func (v vllm) serveTokenize(x exchange) *refusal {
	req, refused := v.parse(x.body)
	if refused != nil {
		return refused
	}
	if refused := v.checkModel(req); refused != nil {
		return refused
	}
	text := req.Prompt
	if req.Messages != nil {
		text, refused = v.render(req, chatAPI)
		if refused != nil {
			return refused
		}
	}
	tokens := tokenize(text)
	x.writeJSON(struct {
		Count  int      `json:"count"`
		Window int      `json:"max_model_len"`
		Tokens []uint32 `json:"tokens"`
	}{len(tokens), v.config.Window, tokens})
	return nil
}

func (v vllm) authorize(r *http.Request) *refusal {
	if !strings.HasPrefix(r.URL.Path, "/v1") || r.Header.Get("Authorization") == "Bearer "+v.config.APIKey {
		return nil
	}
	return &refusal{http.StatusUnauthorized, struct {
		Error string `json:"error"`
	}{"Unauthorized"}}
}

func (v vllm) checkModel(req *request) *refusal {
	if req.Model == "" || req.Model == v.config.Model {
		return nil
	}
	return vllmRefusal(http.StatusNotFound, "NotFoundError", fmt.Sprintf("The model `%s` does not exist.", req.Model))
}

func (v vllm) admit(req *request, promptTokens int) *refusal {
	req.CachePrompt = nil
	if refused := v.checkModel(req); refused != nil {
		return refused
	}
	window, asked := v.config.Window, req.maxTokens()
	var problem string
	switch {
	case req.StreamOptions != nil && !req.Stream:
		problem = "Stream options can only be defined when `stream=True`."
	case promptTokens >= window:
		problem = fmt.Sprintf("This model's maximum context length is %d tokens. "+
			"However, your request has %d input tokens. Please reduce the length of the input messages.",
			window, promptTokens)
	case asked == nil:
		return nil
	case *asked < 1:
		problem = fmt.Sprintf("max_tokens must be at least 1, got %d.", *asked)
	case *asked > window-promptTokens:
		problem = fmt.Sprintf("'max_tokens' or 'max_completion_tokens' is too large: %[1]d. "+
			"This model's maximum context length is %[2]d tokens and your request has %[3]d input tokens "+
			"(%[1]d > %[2]d - %[3]d).", *asked, window, promptTokens)
	case req.MinTokens > *asked:
		problem = fmt.Sprintf("min_tokens must be less than or equal to max_tokens=%d, got %d.", *asked, req.MinTokens)
	default:
		return nil
	}
	return v.refuse(http.StatusBadRequest, problem)
}

func (vllm) refuse(status int, message string) *refusal {
	if status == http.StatusBadRequest {
		return vllmRefusal(status, "BadRequestError", message)
	}
	return vllmRefusal(status, "InternalServerError", message)
}

func (vllm) badJSON(err error) *refusal {
	return vllmRefusal(http.StatusBadRequest, "Bad Request", "1 validation error: JSON decode error: "+err.Error())
}

func (vllm) notFound() *refusal {
	return &refusal{http.StatusNotFound, struct {
		Detail string `json:"detail"`
	}{"Not Found"}}
}

// noTranscription is an error under status 200.
func (v vllm) noTranscription() *refusal {
	refused := v.refuse(http.StatusBadRequest, "The model does not support Transcriptions API")
	return &refusal{http.StatusOK, refused.body}
}

func vllmRefusal(status int, kind, message string) *refusal {
	type detail struct {
		Message string  `json:"message"`
		Type    string  `json:"type"`
		Param   *string `json:"param"`
		Code    int     `json:"code"`
	}
	return &refusal{status, struct {
		Error detail `json:"error"`
	}{detail{Message: message, Type: kind, Code: status}}}
}

func (v vllm) closing(g *generation, last output) []any {
	// A reply that stops by itself does so on an end token, which has no text.
	events := []any{g.chunk(last, g.finishReason)}
	if g.finishReason != "length" {
		finish := g.chunk(output{}, g.finishReason)
		if g.api == chatAPI {
			finish.Choices[0].Delta = delta{Content: new("")}
		}
		events = []any{g.chunk(last, ""), finish}
	}
	if g.req.wantsUsage() {
		event := g.event()
		event.Usage, event.Metrics = v.usage(g), v.metrics(g)
		events = append(events, event)
	}
	return events
}

func (v vllm) whole(g *generation) any {
	// Outside a stream, missing details are null rather than absent.
	type wholeUsage struct {
		usage
		Details *usageDetails `json:"prompt_tokens_details"`
	}
	reply, u := g.whole(), v.usage(g)
	reply.Usage, reply.Metrics = wholeUsage{u, u.Details}, v.metrics(g)
	return reply
}

func (v vllm) usage(g *generation) usage {
	u := g.usage()
	if v.config.HideCachedTokens || (g.cachedTokens == 0 && !v.config.ReportMisses) {
		u.Details = nil
	}
	return u
}

type vllmMetrics struct {
	Queue      float64  `json:"queue_time_ms"`
	FirstToken float64  `json:"time_to_first_token_ms"` // excludes the queue
	Generation float64  `json:"generation_time_ms"`
	MeanGap    *float64 `json:"mean_itl_ms"`
	Rate       float64  `json:"tokens_per_second"` // includes prefill
}

func (v vllm) metrics(g *generation) *vllmMetrics {
	if !v.config.RequestMetrics {
		return nil
	}
	m := &vllmMetrics{
		Queue:      milliseconds(g.prefillStart.Sub(g.arrived)),
		FirstToken: milliseconds(g.prefillEnd.Sub(g.prefillStart)),
		Generation: milliseconds(g.decodeEnd.Sub(g.prefillEnd)),
		Rate:       perSecond(g.decoded, g.decodeEnd.Sub(g.prefillStart)),
	}
	if g.decoded > 1 {
		m.MeanGap = new(m.Generation / float64(g.decoded-1))
	}
	return m
}
