package replay

import (
	"cmp"
	"math"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// speed is the engine's, as the warm-up found it, in tokens a second.
type speed struct{ prefill, decode float64 }

func speedOf(cold, warm meter.Record) speed {
	return speed{*cmp.Or(cold.EffectivePrefillTokS, new(0.0)), *cmp.Or(warm.DecodeTokS, new(0.0))}
}

// seconds takes a typical speed where none was seen. The tracker corrects it.
func (s speed) seconds(promptTokens, outputTokens float64) float64 {
	return promptTokens/cmp.Or(s.prefill, 1000) + outputTokens/cmp.Or(s.decode, 50)
}

// tracker follows a run's progress, and corrects the passes' guesses at their
// length by how long the earlier ones took.
type tracker struct {
	mu       sync.Mutex
	step     string
	requests int
	others   int // runs that take turns with this one
	// left holds the passes that have not ended. It is empty in a search.
	left []pass

	began           time.Time // of the current pass; zero between passes
	lastEnded       time.Time
	requestsAtStart int
	guessed, taken  float64
}

func (t *tracker) change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *tracker) say(step string)      { t.change(func() { t.step = step }) }
func (t *tracker) expect(passes []pass) { t.change(func() { t.left = passes }) }

func (t *tracker) requestEnded() {
	t.change(func() { t.requests, t.lastEnded = t.requests+1, time.Now() })
}

func (t *tracker) begin(p pass) {
	t.change(func() { t.step, t.began, t.requestsAtStart = p.name, time.Now(), t.requests })
}

func (t *tracker) end() {
	t.change(func() {
		if len(t.left) > 0 && !t.left[0].scheduled {
			t.guessed, t.taken = t.guessed+t.left[0].seconds, t.taken+time.Since(t.began).Seconds()
		}
		t.left, t.began = t.left[min(1, len(t.left)):], time.Time{}
	})
}

func (t *tracker) progress() *Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &Progress{Step: t.step, Requests: t.requests}
	if len(t.left) == 0 || t.began.IsZero() {
		return p
	}
	current, elapsed := t.left[0], time.Since(t.began).Seconds()
	guessed, taken := t.guessed, t.taken
	if done := float64(t.requests-t.requestsAtStart) / float64(current.totals.Requests); done > 0 && !current.scheduled {
		guessed, taken = guessed+done*current.seconds, taken+t.lastEnded.Sub(t.began).Seconds()
	}
	var left float64
	for i, next := range t.left {
		seconds := next.seconds
		if !next.scheduled && guessed > 0 {
			seconds *= taken / guessed
		}
		if i == 0 {
			seconds = max(seconds-elapsed, 0)
		}
		left += seconds
	}
	p.SecondsLeft = new(math.Round(left * float64(1+t.others)))
	return p
}
