package sim

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// llamaCpp follows llama.cpp build 9222.
type llamaCpp struct{ *Engine }

func (llamaCpp) traits() traits {
	return traits{
		server:         "llama.cpp",
		jsonType:       "application/json; charset=utf-8",
		streamType:     "text/event-stream",
		completionsID:  "chatcmpl",
		fingerprint:    version,
		keepsReasoning: true,
		mediaStatus:    http.StatusInternalServerError,
	}
}

func (l llamaCpp) routes() map[string]route {
	type health struct {
		Status string `json:"status"`
	}
	return map[string]route{
		"GET /health":          jsonRoute(func() any { return health{"ok"} }),
		"GET /v1/models":       jsonRoute(l.models),
		"GET /props":           jsonRoute(l.props),
		"GET /slots":           jsonRoute(l.slotList),
		"GET /metrics":         l.serveMetrics,
		"POST /apply-template": l.serveApplyTemplate,
		"POST /tokenize":       l.serveTokenize,
	}
}

type llamaCppMeta struct {
	Window        int `json:"n_ctx"`
	TrainedWindow int `json:"n_ctx_train"`
}

func (l llamaCpp) models() any {
	return l.listModel(model{OwnedBy: "llamacpp", Meta: &llamaCppMeta{l.config.Window, l.config.Window}})
}

func (l llamaCpp) props() any {
	type settings struct {
		Window int `json:"n_ctx"`
	}
	return struct {
		Settings        settings `json:"default_generation_settings"`
		Slots           int      `json:"total_slots"`
		Alias           string   `json:"model_alias"`
		Path            string   `json:"model_path"`
		EndpointSlots   bool     `json:"endpoint_slots"`
		EndpointMetrics bool     `json:"endpoint_metrics"`
		Build           string   `json:"build_info"`
	}{settings{l.config.Window}, l.config.Slots, l.config.Model, l.config.Model + ".gguf", true, true, version}
}

func (l llamaCpp) slotList() any {
	type slot struct {
		ID         int  `json:"id"`
		Window     int  `json:"n_ctx"`
		Processing bool `json:"is_processing"`
	}
	var list []slot
	for id, tokens := range l.slots.promptTokens() {
		list = append(list, slot{id, l.config.Window, tokens > 0})
	}
	return list
}

func (l llamaCpp) serveMetrics(x exchange) *refusal {
	stats := l.Stats()
	x.writeGauges(
		gauge{"llamacpp:requests_processing", "", "Requests in a slot.", float64(stats.Running)},
		gauge{"llamacpp:requests_deferred", "", "Requests queued for a slot.", float64(stats.Waiting)},
	)
	return nil
}

func (l llamaCpp) serveApplyTemplate(x exchange) *refusal {
	req, refused := l.parse(x.body)
	if refused != nil {
		return refused
	}
	prompt, refused := l.render(req, chatAPI)
	if refused != nil {
		return refused
	}
	x.writeJSON(struct {
		Prompt string `json:"prompt"`
	}{prompt})
	return nil
}

func (l llamaCpp) serveTokenize(x exchange) *refusal {
	var req struct {
		Content string `json:"content"`
	}
	if err := json.Unmarshal(x.body, &req); err != nil {
		return l.badJSON(err)
	}
	x.writeJSON(struct {
		Tokens []uint32 `json:"tokens"`
	}{tokenize(req.Content)})
	return nil
}

func (l llamaCpp) authorize(r *http.Request) *refusal {
	key := l.config.APIKey
	open := r.URL.Path == "/health" || r.URL.Path == "/v1/models"
	if open || r.Header.Get("Authorization") == "Bearer "+key || r.Header.Get("X-Api-Key") == key {
		return nil
	}
	return llamaCppRefusal(http.StatusUnauthorized, "authentication_error", "Invalid API Key")
}

// admit accepts any model name and any token limit.
func (l llamaCpp) admit(req *request, promptTokens int) *refusal {
	req.CacheSalt, req.MinTokens = "", 0
	if promptTokens < l.config.Window {
		return nil
	}
	return &refusal{http.StatusBadRequest, llamaCppError{llamaCppErrorDetail{
		Code: http.StatusBadRequest,
		Message: fmt.Sprintf("request (%d tokens) exceeds the available context size (%d tokens), try increasing it",
			promptTokens, l.config.Window),
		Type:         "exceed_context_size_error",
		PromptTokens: promptTokens,
		Window:       l.config.Window,
	}}}
}

func (llamaCpp) refuse(status int, message string) *refusal {
	if status == http.StatusBadRequest {
		return llamaCppRefusal(status, "invalid_request_error", message)
	}
	return llamaCppRefusal(status, "server_error", message)
}

func (l llamaCpp) badJSON(err error) *refusal {
	return l.refuse(http.StatusInternalServerError, "[json.exception.parse_error.101] parse error: "+err.Error())
}

func (llamaCpp) notFound() *refusal {
	return llamaCppRefusal(http.StatusNotFound, "not_found_error", "File Not Found")
}

func (llamaCpp) noTranscription() *refusal {
	return llamaCppRefusal(http.StatusNotImplemented, "not_supported_error",
		"The current model does not support audio input.")
}

type llamaCppError struct {
	Error llamaCppErrorDetail `json:"error"`
}

type llamaCppErrorDetail struct {
	Code         int    `json:"code"`
	Message      string `json:"message"`
	Type         string `json:"type"`
	PromptTokens int    `json:"n_prompt_tokens,omitempty"`
	Window       int    `json:"n_ctx,omitempty"`
}

func llamaCppRefusal(status int, kind, message string) *refusal {
	return &refusal{status, llamaCppError{llamaCppErrorDetail{Code: status, Message: message, Type: kind}}}
}

// closing puts the timings on whichever event comes last.
func (llamaCpp) closing(g *generation, last output) []any {
	events := []any{g.chunk(last, "")}
	final := g.chunk(output{}, g.finishReason)
	if g.api == completionsAPI {
		final.Usage = g.usage()
	} else if g.req.wantsUsage() {
		events = append(events, final)
		final = g.event()
		final.Usage = g.usage()
	}
	final.Timings = timingsOf(g)
	return append(events, final)
}

func (llamaCpp) whole(g *generation) any {
	reply := g.whole()
	reply.Usage, reply.Timings = g.usage(), timingsOf(g)
	return reply
}

type llamaCppTimings struct {
	CachedTokens    int     `json:"cache_n"`
	PrefillTokens   int     `json:"prompt_n"`
	Prefill         float64 `json:"prompt_ms"`
	PrefillPerToken float64 `json:"prompt_per_token_ms"`
	PrefillRate     float64 `json:"prompt_per_second"`
	DecodeTokens    int     `json:"predicted_n"`
	Decode          float64 `json:"predicted_ms"`
	DecodePerToken  float64 `json:"predicted_per_token_ms"`
	DecodeRate      float64 `json:"predicted_per_second"`
}

// timingsOf divides all N tokens by the time from the first to the last, as
// llama.cpp does, so its decode rate is high by a factor of N/(N-1).
func timingsOf(g *generation) *llamaCppTimings {
	uncached := len(g.promptTokens) - g.cachedTokens
	prefill, decode := g.prefillEnd.Sub(g.prefillStart), g.decodeEnd.Sub(g.prefillEnd)
	return &llamaCppTimings{
		CachedTokens:    g.cachedTokens,
		PrefillTokens:   uncached,
		Prefill:         milliseconds(prefill),
		PrefillPerToken: milliseconds(prefill) / float64(uncached),
		PrefillRate:     perSecond(uncached, prefill),
		DecodeTokens:    g.decoded,
		Decode:          milliseconds(decode),
		DecodePerToken:  milliseconds(decode) / float64(max(g.decoded, 1)),
		DecodeRate:      perSecond(g.decoded, decode),
	}
}
