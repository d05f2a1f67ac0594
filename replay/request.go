package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

// ask makes a request whose reply ends by itself, within a budget.
func (r *runner) ask(p text.Prompt, budget int) engine.ChatRequest {
	return r.chat(budget, user(p.String()))
}

func user(text string) engine.Message { return engine.Message{Role: "user", Content: text} }

func (r *runner) chat(budget int, messages ...engine.Message) engine.ChatRequest {
	request := engine.ChatRequest{
		Model:         r.plan.Model,
		Messages:      messages,
		MaxTokens:     budget,
		Temperature:   new(0.0),
		Stream:        true,
		StreamOptions: engine.StreamOptions{IncludeUsage: true},
	}
	request.SetThinking(r.kind, r.plan.Thinking)
	return request
}

// timed makes a request whose reply has the plan's length, if it fixes one.
func (r *runner) timed(p text.Prompt, promptTokens int) engine.ChatRequest {
	request := r.ask(p, r.timedBudget(promptTokens))
	request.IgnoreEOS = r.ignoreEOS
	return request
}

func (r *runner) encode(request engine.ChatRequest) []byte {
	body, _ := json.Marshal(request) // it holds only strings and finite numbers
	return merge(body, "", gjson.ParseBytes(r.plan.ExtraBody))
}

// merge sets each field of extra in body. Objects that both have are merged.
func merge(body []byte, prefix string, extra gjson.Result) []byte {
	extra.ForEach(func(key, value gjson.Result) bool {
		path := prefix + gjson.Escape(key.Str)
		if value.IsObject() && gjson.GetBytes(body, path).IsObject() {
			body = merge(body, path+".", value)
			return true
		}
		if merged, err := sjson.SetRawBytes(body, path, []byte(value.Raw)); err == nil { // fails only for an empty key
			body = merged
		}
		return true
	})
	return body
}

func (r *runner) tokenize(ctx context.Context, request engine.ChatRequest) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return r.engine.CountTokens(ctx, r.kind, r.encode(request))
}

// result is how one request went.
type result struct {
	record meter.Record
	reply  meter.Reply
	// failure is the class of a request that did not end ok, and advice its cause and fix.
	failure, advice string
	// abandoned marks a request that the run's end cut short. It is no attempt.
	abandoned bool
}

func (r *runner) send(ctx context.Context, request engine.ChatRequest) result {
	return r.sendBody(ctx, r.encode(request), time.Time{})
}

func (r *runner) sendBody(ctx context.Context, body []byte, due time.Time) result {
	return r.call(ctx, proxy.Call{Upstream: r.plan.Upstream, Path: engine.ChatPath, Body: body, Due: due})
}

func (r *runner) call(ctx context.Context, call proxy.Call) result {
	if ctx.Err() != nil {
		return result{abandoned: true}
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(r.plan.Timeout))
	defer cancel()
	limited, cut := context.WithCancelCause(limited)
	defer cut(nil)
	call.RunID, call.OnOutput = r.run.ID, r.silence.heard
	if call.Response != nil {
		call.Response = &boundedResponse{Writer: call.Response, cut: cut}
	}
	end := r.await(len(call.Body))
	record, reply, err := r.config.Proxy.Send(limited, call)
	end(limited.Err() == nil || record.TimeToFirstOutputMS != nil)
	if err != nil {
		r.abort(err)
		return result{abandoned: true}
	}
	r.journal.add(record)
	for _, w := range record.Warnings {
		if w.Code == "proxy_starved" {
			r.note(w.Code, "During some requests, %s", w.Message)
		}
	}
	res := result{record: record, reply: reply}
	switch {
	case record.Outcome == meter.OutcomeOK:
	case ctx.Err() != nil:
		res.abandoned = true
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		res.failure = grade.FailTimeout
		limit := time.Duration(r.plan.Timeout)
		res.advice = fmt.Sprintf("no end within %s. Raise --timeout if the engine is just slow", limit)
	default:
		reply.Error = text.WithoutPrompt(reply.Error)
		res.failure = string(*record.ErrorClass)
		res.advice = engine.AdviseFailure(record, reply)
	}
	return res
}

// boundedResponse cuts a response that is kept whole, such as audio, before it can fill the memory.
type boundedResponse struct {
	io.Writer
	bytes int
	cut   context.CancelCauseFunc
}

func (b *boundedResponse) Write(p []byte) (int, error) {
	const mostBytes = 64 << 20
	b.bytes += len(p)
	if b.bytes > mostBytes {
		b.cut(engine.ErrOverrun)
		return 0, engine.ErrOverrun
	}
	return b.Writer.Write(p)
}

// fatal reports whether further requests would fail in the same way.
func (res result) fatal() bool {
	switch meter.ErrorClass(res.failure) {
	case meter.ClassUnreachable, meter.ClassTLS, meter.ClassAuth:
		return true
	}
	return false
}
