package replay

import (
	"context"
	"math/rand/v2"
	"regexp"
	"sync"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

// A gateRun is one repeat of one gate.
type gateRun struct {
	*runner
	ctx    context.Context
	check  *Check
	repeat int
	tokens int // the size of its prompts
	random *rand.Rand

	resultsMu sync.Mutex
	results   []result
}

func (t *gateRun) request(messages ...engine.Message) engine.ChatRequest {
	return t.chat(t.answerBudget(t.tokens), messages...)
}

func (t *gateRun) send(request engine.ChatRequest) result {
	return t.keep(t.runner.send(t.ctx, request))
}

// keep gives a result to the runner, which acts on its failure.
func (t *gateRun) keep(res result) result {
	if !res.abandoned {
		t.tracker.requestEnded()
		t.resultsMu.Lock()
		defer t.resultsMu.Unlock()
		t.results = append(t.results, res)
	}
	return res
}

// Engines say that they lack something under many statuses, so the words decide.
var (
	saysLacking = regexp.MustCompile(`(?i)(not|n't) support|unsupported|only supported|not implemented|` +
		`not a multimodal|text-only|mmproj|at most \d+ image|unknown (field|variant)|unrecognized|extra inputs|` +
		`input should be|missing data required for image`)
	saysNoModel  = regexp.MustCompile(`(?i)model.*(not exist|not found|unknown)|(unknown|invalid|no such) model`)
	saysBadInput = regexp.MustCompile(`(?i)(image|audio|file|response)[ _](format|size)|\bvoice\b`)

	// The words must be about the thing, which "CUDA error: operation not supported" is not.
	aboutImages   = regexp.MustCompile(`(?i)image|vision|multi-?modal|mmproj|text-only`)
	aboutAudio    = regexp.MustCompile(`(?i)audio|speech|transcri|\b(tts|stt)\b`)
	aboutThinking = regexp.MustCompile(`(?i)think|reason|effort|chat_template_kwargs`)
)

// keepOptional is keep for a request about something that an engine may lack.
func (t *gateRun) keepOptional(res result, about *regexp.Regexp) result {
	words := res.reply.Error
	lacks := saysLacking.MatchString(words) && about.MatchString(words) && !saysBadInput.MatchString(words)
	switch meter.ErrorClass(res.failure) {
	case meter.ClassBadRequest, meter.ClassServerError:
	case meter.ClassNotFound, meter.ClassUnsupported:
		lacks = lacks || !saysNoModel.MatchString(words)
	default:
		lacks = false
	}
	if !lacks {
		return t.keep(res)
	}
	t.tracker.requestEnded()
	res.failure = grade.FailNotOffered
	return res
}

// conclude adds an attempt, whose record is res's.
func (t *gateRun) conclude(res result, a Attempt, before ...result) {
	a.Repeat = t.repeat
	for _, earlier := range before {
		a.Before = append(a.Before, earlier.record.ID)
	}
	t.addAttempt(t.check, res, a)
}
