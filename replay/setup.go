package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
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

// answered reports whether describe reached something that may generate: a
// gateway may have no list of models, and yet serve the one named.
func answered(err error) bool {
	status, ok := errors.AsType[*engine.StatusError](err)
	return err == nil || (ok && status.Code < http.StatusInternalServerError)
}

func (r *runner) engineAnswers(ctx context.Context) bool {
	_, err := r.describe(ctx)
	return answered(err)
}

// identify finds the engine, the model and the window.
func (r *runner) identify(ctx context.Context) (err error) {
	r.link, err = r.config.Proxy.Link(r.plan.Upstream)
	if err != nil {
		return &PlanError{"upstream", err.Error()}
	}
	r.plan.Upstream = r.link.Name()
	r.engine = engine.Client{Transport: r.link}
	info, err := r.describe(ctx)
	if err != nil && (!answered(err) || r.plan.Model == "") {
		return fmt.Errorf("upstream %s (%s): %s", r.link.Name(), r.link.URL(), engine.Advise(err))
	}
	var names []string
	for _, m := range info.Models {
		names = append(names, m.ID)
	}
	if r.plan.Model == "" && len(names) == 0 {
		return &PlanError{"model", "the engine lists none; load one, or name one"}
	}
	if r.plan.Model == "" {
		r.plan.Model = info.Default().ID
		if len(names) > 1 {
			r.note("model_chosen", "The engine has %d models, and this run took %s. Choose with --model.",
				len(names), r.plan.Model)
		}
	}
	model, listed := info.Find(r.plan.Model)
	if !listed && info.Kind != "" && len(names) > 0 {
		problem := fmt.Sprintf("the engine has no %q; it serves %s", r.plan.Model, strings.Join(names, ", "))
		return &PlanError{"model", problem}
	}
	r.kind = info.Kind
	r.window = cmp.Or(r.plan.Window, model.Window)
	id := &r.run.Identity
	id.Upstream = r.link.Name()
	id.URL = r.link.URL()
	id.Engine = nilIfZero(string(info.Kind))
	id.Version = nilIfZero(info.Version)
	id.Model = nilIfZero(model.ID)
	id.Window = nilIfZero(model.Window)
	id.Slots = nilIfZero(model.Slots)
	return r.identifyVoice(ctx)
}

func (r *runner) checkWindow() error {
	if r.window == 0 || r.maxPrompt() >= minContext {
		return nil
	}
	field := "answer_tokens"
	if *r.plan.OutputTokens >= r.plan.AnswerTokens/2 {
		field = "output_tokens"
	}
	const problem = "replies this long leave no room for a prompt in a window of %d tokens; lower it"
	return &PlanError{field, fmt.Sprintf(problem, r.window)}
}

const (
	warmUpRequests   = 2
	warmUpCharacters = 8000
	warmUpTokens     = 16
)

// warmUpSize is in characters. Half a window of them fits even if each is a token.
func (r *runner) warmUpSize() int { return min(warmUpCharacters, cmp.Or(r.window/2, warmUpCharacters)) }

func (r *runner) warmUpRequest(characters int) engine.ChatRequest {
	request := r.ask(r.promptOf(r.fillerOf(characters), 0), warmUpTokens)
	request.IgnoreEOS = r.ignoreEOS
	return request
}

// warmUp sends one prompt twice. That loads the model, and shows whether the
// engine reports cache hits, after which its silence can be read as a miss.
func (r *runner) warmUp(ctx context.Context) {
	r.tracker.say("warming up")
	request := r.warmUpRequest(r.warmUpSize())
	first := r.send(ctx, request)
	if first.failure == string(meter.ClassContextOverflow) {
		request = r.warmUpRequest(r.warmUpSize() / 8) // the window is unknown, or less than was said
		first = r.send(ctx, request)
	}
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
		if r.sizer.offset < -tolerance(counted) {
			r.sizer.offset = 0 // the engine cut the prompt, which says nothing of shorter ones
		}
	} else if actual != nil {
		counted = *actual
	}
	if counted > 0 {
		r.sizer.charactersPerToken = float64(len(request.Messages[0].Content)) / float64(counted)
	}
	r.findWindow(ctx)
}

// findWindow asks again, since Ollama and llama.cpp's router know a window only once the model is loaded.
func (r *runner) findWindow(ctx context.Context) {
	info, _ := r.describe(ctx) // without an answer the window stays as it was
	if model, _ := info.Find(r.plan.Model); model.Window > 0 {
		r.update(func() {
			r.window = cmp.Or(r.plan.Window, model.Window)
			r.run.Identity.Window, r.run.Identity.Slots = &model.Window, nilIfZero(model.Slots)
		})
	}
	if r.window == 0 {
		r.note("window_unknown", "The engine does not report its window, so no size was clamped. "+
			"Give it with --window.")
	}
	if err := r.checkWindow(); err != nil {
		r.abort(err)
	}
}

// awaitEngine gives an engine that went away a moment to come back.
func (r *runner) awaitEngine(ctx context.Context) bool {
	const tries, pause = 10, time.Second
	r.tracker.say("waiting for the engine to come back")
	for range tries {
		sleep(ctx, pause)
		if ctx.Err() != nil {
			break
		}
		if r.engineAnswers(ctx) {
			r.note("engine_restarted", "The engine went away during the run and came back, "+
				"perhaps with other settings.")
			r.warmUp(ctx)
			return true
		}
	}
	return false
}
