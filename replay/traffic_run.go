package replay

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

// runTraffic sends each turn when it is due, which may hang on the one before it.
func (r *runner) runTraffic(ctx context.Context, c *Cell, turns []Turn, repeat int) []result {
	prompts := r.trafficText(ctx, turns)
	followers := make([][]int, len(turns)+1) // by the number of the turn that they wait for
	for i, t := range turns {
		if t.Primer {
			r.send(ctx, r.chat(1, user(prompts.Prompt(i))))
		} else if t.After > 0 && turns[t.After-1].Primer {
			followers[0] = append(followers[0], i)
		} else {
			followers[t.After] = append(followers[t.After], i)
		}
	}

	starting, stop := context.WithCancel(ctx)
	defer stop()
	var mu sync.Mutex
	var attempts []Attempt
	var results []result
	var running sync.WaitGroup
	places := make(chan struct{}, searchedConcurrency)
	live := r.countLive()
	began := time.Now()
	var play func(i int, due time.Time)
	play = func(i int, due time.Time) {
		sleep(starting, time.Until(due))
		if starting.Err() != nil {
			return
		}
		places <- struct{}{}
		res := result{abandoned: true}
		if starting.Err() == nil {
			res = r.sendBody(ctx, r.bodyOf(turns[i], prompts, i), due)
		}
		<-places
		if res.abandoned {
			return
		}
		ended := time.Now()
		for _, next := range followers[i+1] {
			running.Go(func() { play(next, later(began.Add(turns[next].At), ended.Add(turns[next].Pause))) })
		}
		r.tracker.requestEnded()
		if res.fatal() {
			stop()
		}
		// A reply of a token or two may have no text, which is no fault here.
		attempt := Attempt{ID: res.record.ID, Repeat: repeat, Failure: res.failure}
		if turns[i].Body == nil {
			attempt.TargetTokens = turns[i].PromptTokens
			attempt.OutputTokens = max(turns[i].OutputTokens, 1)
		}
		res.reply = meter.Reply{}
		mu.Lock()
		defer mu.Unlock()
		attempts = append(attempts, attempt)
		results = append(results, res)
	}
	for _, i := range followers[0] {
		running.Go(func() { play(i, began.Add(turns[i].At)) })
	}
	running.Wait()
	r.addToCell(c, attempts, live(), starting.Err() != nil)
	return results
}

func (r *runner) trafficText(ctx context.Context, turns []Turn) *text.Traffic {
	if r.measured == nil && slices.ContainsFunc(turns, func(t Turn) bool { return t.Body == nil }) {
		count := func(prompt string) int {
			tokens, _ := r.count(ctx, r.chat(1, user(prompt)))
			return tokens
		}
		r.measured = r.sizer.corpus.Measure(count, r.sizer.charactersPerToken)
	}
	shapes := make([]text.Turn, len(turns))
	for i, t := range turns {
		shapes[i] = text.Turn{PromptTokens: t.PromptTokens, Base: t.Base, SharedTokens: t.SharedTokens}
	}
	return text.NewTraffic(r.measured, shapes, r.nextOrder())
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (r *runner) bodyOf(t Turn, prompts *text.Traffic, index int) []byte {
	if t.Body == nil {
		request := r.chat(max(t.OutputTokens, 1), user(prompts.Prompt(index)))
		request.IgnoreEOS = r.ignoreEOS
		return r.encode(request)
	}
	// The user's own request wins, except for what measuring it needs.
	ours := r.chat(r.answerBudget(t.PromptTokens))
	body := merge(r.encode(ours), "", gjson.ParseBytes(t.Body))
	if gjson.GetBytes(t.Body, "max_completion_tokens").Type == gjson.Number {
		body, _ = sjson.DeleteBytes(body, "max_tokens") // these fail only for a bad path
	}
	body, _ = sjson.SetBytes(body, "model", ours.Model)
	body, _ = sjson.SetBytes(body, "stream", true)
	body, _ = sjson.SetBytes(body, "stream_options.include_usage", true)
	return body
}
