package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

func (r *runner) describe(ctx context.Context) (engine.Info, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return r.engine.Describe(ctx)
}

// identify finds the engine, the model and the window.
func (r *runner) identify(ctx context.Context) (err error) {
	if r.link, err = r.config.Proxy.Link(r.plan.Upstream); err != nil {
		return &PlanError{"upstream", err.Error()}
	}
	r.plan.Upstream, r.engine = r.link.Name(), engine.Client{Transport: r.link}
	info, err := r.describe(ctx)
	// A gateway may have no list of models, and yet serve the one named.
	if status, ok := errors.AsType[*engine.StatusError](err); err != nil && (!ok || status.Code >= 500 || r.plan.Model == "") {
		return fmt.Errorf("upstream %s (%s): %s", r.link.Name(), r.link.URL(), engine.Advise(err))
	}
	var names []string
	for _, m := range info.Models {
		names = append(names, m.ID)
	}
	if r.plan.Model == "" && len(names) == 0 {
		return &PlanError{"model", "the engine lists none; load one, or name one"}
	} else if r.plan.Model == "" {
		if r.plan.Model = names[0]; len(names) > 1 {
			r.note("model_chosen", "The engine has %d models, and this run took the first. Choose with --model.", len(names))
		}
	}
	model, listed := info.Find(r.plan.Model)
	if !listed && info.Kind != "" && len(names) > 0 {
		return &PlanError{"model", fmt.Sprintf("the engine has no %q; it serves %s", r.plan.Model, strings.Join(names, ", "))}
	}
	r.kind, r.window = info.Kind, cmp.Or(r.plan.Window, model.Window)
	id := &r.run.Identity
	id.Upstream, id.URL = r.link.Name(), r.link.URL()
	id.Engine, id.Version = nilIfZero(string(info.Kind)), nilIfZero(info.Version)
	id.Model, id.Window = nilIfZero(model.ID), nilIfZero(model.Window)
	return nil
}

func (r *runner) checkWindow() error {
	if r.window == 0 || r.maxPrompt() >= minContext {
		return nil
	}
	field := "answer_tokens"
	if *r.plan.OutputTokens >= r.plan.AnswerTokens/2 {
		field = "output_tokens"
	}
	return &PlanError{field, fmt.Sprintf("replies this long leave no room for a prompt in a window of %d tokens; lower it", r.window)}
}

const (
	warmUpRequests   = 2
	warmUpCharacters = 8000
	warmUpTokens     = 16
)

// warmUp sends one prompt twice. That loads the model, and shows whether the
// engine reports cache hits, after which its silence can be read as a miss.
func (r *runner) warmUp(ctx context.Context) {
	r.tracker.say("warming up")
	// Half a window of characters fits even if each is a token.
	p := r.promptOf(r.fillerOf(min(warmUpCharacters, cmp.Or(r.window/2, warmUpCharacters))), 0)
	request := r.ask(p, warmUpTokens)
	request.IgnoreEOS = r.ignoreEOS
	first := r.send(ctx, request)
	if first.failure == string(meter.ClassBadRequest) && r.ignoreEOS {
		r.ignoreEOS, request.IgnoreEOS = false, false // some engines refuse what they do not know
		first = r.send(ctx, request)
	}
	if first.failure != "" {
		r.abort(fmt.Errorf("the warm-up request failed: %s", first.advice))
	}
	second := r.send(ctx, request)
	if ctx.Err() != nil {
		return
	}
	r.speed = speedOf(first.record, second.record)

	counted, err := r.tokenize(ctx, request)
	r.sizer.tokenizer = err == nil
	if actual := first.record.PromptTokens; actual != nil && r.sizer.tokenizer {
		r.sizer.offset = *actual - counted
	} else if actual != nil {
		counted = *actual
	}
	if counted > 0 {
		r.sizer.charactersPerToken = float64(len(request.Messages[0].Content)) / float64(counted)
	}
	r.findWindow(ctx)
}

// findWindow asks again, since Ollama knows a window only once the model is loaded.
func (r *runner) findWindow(ctx context.Context) {
	if r.window > 0 {
		return
	}
	info, _ := r.describe(ctx) // without an answer the window stays unknown
	model, _ := info.Find(r.plan.Model)
	r.update(func() { r.window, r.run.Identity.Window = model.Window, nilIfZero(model.Window) })
	if r.window == 0 {
		r.note("window_unknown", "The engine does not report its window, so no size was clamped. Give it with --window.")
	}
	if err := r.checkWindow(); err != nil {
		r.abort(err)
	}
}

// engineReturns gives an engine that went away a moment to come back.
func (r *runner) engineReturns(ctx context.Context) bool {
	const tries, pause = 10, time.Second
	r.tracker.say("waiting for the engine to come back")
	for try := 0; try < tries && sleep(ctx, pause); try++ {
		if _, err := r.describe(ctx); err == nil {
			r.note("engine_restarted", "The engine went away during the run and came back, perhaps with other settings.")
			r.warmUp(ctx)
			return true
		}
	}
	return false
}
