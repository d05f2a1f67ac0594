package sim

import (
	"fmt"
	"time"
)

// version is what either engine gives as its build.
const version = "simulated"

// An envelope is a streamed event or a whole reply, on either API.
type envelope struct {
	ID          string           `json:"id"`
	Object      string           `json:"object"`
	Created     int64            `json:"created"`
	Model       string           `json:"model"`
	Fingerprint string           `json:"system_fingerprint,omitempty"`
	Choices     []choice         `json:"choices"`
	Usage       any              `json:"usage,omitempty"`
	Timings     *llamaCppTimings `json:"timings,omitempty"`
	Metrics     *vllmMetrics     `json:"metrics,omitempty"`
}

type choice struct {
	Index        int     `json:"index"`
	Delta        any     `json:"delta,omitempty"`
	Message      *delta  `json:"message,omitempty"`
	Text         *string `json:"text,omitempty"`
	FinishReason *string `json:"finish_reason"`
}

type delta struct {
	Role      string     `json:"role,omitempty"`
	Content   *string    `json:"content,omitempty"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

// roleDelta differs from delta in sending a nil content as null.
type roleDelta struct {
	Role    string  `json:"role"`
	Content *string `json:"content"`
}

type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Function struct {
		Name      string `json:"name,omitempty"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type usage struct {
	PromptTokens     int           `json:"prompt_tokens"`
	CompletionTokens int           `json:"completion_tokens"`
	TotalTokens      int           `json:"total_tokens"`
	Details          *usageDetails `json:"prompt_tokens_details,omitempty"`
}

type usageDetails struct {
	CachedTokens int `json:"cached_tokens"`
}

func (e *Engine) newEnvelope(g *generation) envelope {
	traits := e.dialect.traits()
	prefix, object := "chatcmpl", "chat.completion"
	if g.api == completionsAPI {
		prefix, object = traits.completionsID, "text_completion"
	} else if g.req.Stream {
		object += ".chunk"
	}
	return envelope{
		ID:          fmt.Sprintf("%s-%032x", prefix, e.serial.Add(1)),
		Object:      object,
		Created:     time.Now().Unix(),
		Model:       e.config.Model,
		Fingerprint: traits.fingerprint,
	}
}

func (g *generation) event(choices ...choice) envelope {
	event := g.envelope
	event.Choices = append([]choice{}, choices...)
	return event
}

func (g *generation) roleChunk(content *string) envelope {
	return g.event(choice{Delta: roleDelta{Role: "assistant", Content: content}})
}

func (g *generation) chunk(out output, finishReason string) envelope {
	if g.api == completionsAPI {
		return g.event(choice{Text: &out.content, FinishReason: orNil(finishReason)})
	}
	d := delta{Content: orNil(out.content), Reasoning: out.reasoning, ToolCalls: g.toolCalls(out)}
	for i := range d.ToolCalls {
		d.ToolCalls[i].Index = new(i)
	}
	return g.event(choice{Delta: d, FinishReason: orNil(finishReason)})
}

// whole returns a reply that is not streamed, without its usage.
func (g *generation) whole() envelope {
	out := join(g.tokens)
	if g.api == completionsAPI {
		return g.chunk(out, g.finishReason)
	}
	m := delta{Role: "assistant", Content: &out.content, Reasoning: out.reasoning, ToolCalls: g.toolCalls(out)}
	return g.event(choice{Message: &m, FinishReason: &g.finishReason})
}

func (g *generation) toolCalls(out output) []toolCall {
	if out.toolName == "" && out.arguments == "" {
		return nil
	}
	var call toolCall
	call.Function.Name, call.Function.Arguments = out.toolName, out.arguments
	if out.toolName != "" {
		call.ID, call.Type = g.envelope.ID+"-tool", "function"
	}
	return []toolCall{call}
}

func (g *generation) usage() usage {
	return usage{
		PromptTokens:     len(g.promptTokens),
		CompletionTokens: g.decoded,
		TotalTokens:      len(g.promptTokens) + g.decoded,
		Details:          &usageDetails{CachedTokens: g.cachedTokens},
	}
}

func orNil(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// perSecond treats no time as a microsecond, because JSON has no infinity.
func perSecond(tokens int, d time.Duration) float64 {
	return float64(tokens) * float64(time.Second) / float64(max(d, time.Microsecond))
}

type modelList struct {
	Object string  `json:"object"`
	Data   []model `json:"data"`
}

type model struct {
	ID      string        `json:"id"`
	Object  string        `json:"object"`
	Created int64         `json:"created"`
	OwnedBy string        `json:"owned_by"`
	Window  int           `json:"max_model_len,omitempty"`
	Meta    *llamaCppMeta `json:"meta,omitempty"`
}

// listModel completes m with what both engines say alike.
func (e *Engine) listModel(m model) modelList {
	m.ID, m.Object, m.Created = e.config.Model, "model", e.clock.start.Unix()
	return modelList{Object: "list", Data: []model{m}}
}
