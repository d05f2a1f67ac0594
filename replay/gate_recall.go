package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

const sessionTurns = 4

// trySession sends the model's own replies back, as a client does.
func trySession(t *gateRun) {
	secret := text.SixDigits(t.random)
	var history []engine.Message
	var before []result
	for turn, question := range [sessionTurns]string{
		"The passphrase is MAPLE-" + secret + ". Remember it, and reply only with OK.",
		"Name one fruit, in a word.",
		"Name one river, in a word.",
		text.NeedleTask,
	} {
		history = append(history, user(question))
		res := t.send(t.request(history...))
		last := turn == sessionTurns-1
		wrong := grade.Unless(!last || grade.HasValues(res.reply.Visible, secret), "not recalled")
		a := gradeAnswer(res, fmt.Sprint("passphrase ", t.repeat), wrong)
		if last || a.Failure != "" || res.abandoned {
			t.conclude(res, a, before...)
			return
		}
		history = append(history, engine.Message{Role: "assistant", Content: res.reply.Visible})
		before = append(before, res)
		t.tokens += orZero(res.record.OutputTokens)
	}
}

var retrievalDepths = []float64{0.1, 0.5, 0.9}

func tryRetrieval(t *gateRun) {
	h := text.NewHaystack(t.random, *t.check.Depth)
	p := t.promptOf(t.filler(t.ctx, t.tokens), t.nextOrder())
	p.Facts = h.Facts
	for _, q := range h.Questions {
		p.Task = q.Text
		res := t.send(t.request(user(p.String())))
		wrong := grade.Unless(grade.Recalls(res.reply.Visible, q.Want, q.Wrong), q.Name)
		t.conclude(res, gradeAnswer(res, fmt.Sprint(q.Name, " ", t.repeat), wrong))
		if res.failure != "" {
			return // the same prompt would fail again, perhaps after another long prefill
		}
	}
}

// effectiveContext is the last size before retrieval falls under a floor.
// The checks are in order of size.
func effectiveContext(checks []*Check) (tokens *int) {
	const floor = 0.75
	checks = slices.DeleteFunc(slices.Clone(checks), func(c *Check) bool {
		return c.Name != gateRetrieval || c.TargetTokens == nil
	})
	for size := range slices.Chunk(checks, len(retrievalDepths)) {
		var passed, attempted float64
		var actual *float64
		for _, c := range size {
			if c.Attempted == 0 {
				return tokens
			}
			passed += float64(c.Valid)
			attempted += float64(c.Attempted)
			actual = cmp.Or(actual, c.Figures["prompt_tokens"].Min)
		}
		if actual == nil || passed/attempted < floor {
			return tokens
		}
		tokens = new(int(*actual))
	}
	return tokens
}
