package replay

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

func trySuiteFile(t *gateRun) {
	for _, e := range t.plan.SuiteFile.Evals {
		res := t.send(t.evalRequest(e))
		var a Attempt
		if e.ExpectTool != nil {
			a = gradeCall(res, e.ID, grade.Call(res.reply.ToolCalls, e.ExpectTool.Name, e.ExpectTool.RequiredArgs))
		}
		if a.Failure == "" && len(e.Checks) > 0 {
			a = gradeAnswer(res, e.ID, e.firstFailedCheck(res.reply.Visible))
		}
		if a.Failure != "" {
			a.Note = strings.TrimSuffix(e.ID+": "+a.Note, ": ")
		}
		t.conclude(res, a)
		if res.fatal() {
			return
		}
	}
}

// firstFailedCheck gives its name, or "" if all hold.
func (e Eval) firstFailedCheck(reply string) string {
	for _, check := range e.Checks {
		if !check.holds(reply) {
			return check.Name
		}
	}
	return ""
}

func (t *gateRun) evalRequest(e Eval) engine.ChatRequest {
	characters := len(e.Prompt)
	for _, part := range slices.Concat(e.Messages, e.Tools) {
		characters += len(part)
	}
	// The size is a guess, so it may take the reasoning's room but not the answer's.
	const margin = 1.2
	budget := t.answerBudget(shortPrompt + int(margin*float64(characters)/t.sizer.charactersPerToken))
	request := t.chat(max(budget, t.plan.AnswerTokens), user(e.Prompt))
	if len(e.Messages) > 0 {
		request.Messages = nil
	}
	for _, m := range e.Messages {
		request.Messages = append(request.Messages, engine.Message{Raw: m})
	}
	if len(e.Tools) > 0 {
		request.Tools, _ = json.Marshal(e.Tools) // each is valid
		request = unstreamed(request)
	}
	if e.VisibleAnswerTokens+e.ReasoningHeadroomTokens > 0 {
		request.MaxTokens = cmp.Or(e.VisibleAnswerTokens, t.plan.AnswerTokens) + e.ReasoningHeadroomTokens
	}
	request.MaxTokens = cmp.Or(e.MaxTokens, request.MaxTokens)
	return request
}
