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
	return speed{prefill: orZero(cold.EffectivePrefillTokS), decode: orZero(warm.DecodeTokS)}
}

// seconds takes a typical speed where none was seen. The tracker corrects it.
func (s speed) seconds(promptTokens, outputTokens float64) float64 {
	return promptTokens/cmp.Or(s.prefill, 1000) + outputTokens/cmp.Or(s.decode, 50)
}

// tracker follows a run's progress, and corrects the steps' guesses at their
// length by how long the earlier ones took.
type tracker struct {
	mu       sync.Mutex
	step     string
	requests int
	others   int // runs that take turns with this one
	// left holds the steps that have not ended. It is empty in a search.
	left []step

	began           time.Time // of the current step; zero between steps
	lastEnded       time.Time
	requestsAtStart int
	guessed, taken  float64
}

func (t *tracker) change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *tracker) say(doing string)    { t.change(func() { t.step = doing }) }
func (t *tracker) expect(steps []step) { t.change(func() { t.left = steps }) }

func (t *tracker) requestEnded() {
	t.change(func() {
		t.requests++
		t.lastEnded = time.Now()
	})
}

func (t *tracker) begin(s step) {
	t.change(func() {
		t.step = s.name
		t.began = time.Now()
		t.requestsAtStart = t.requests
	})
}

func (t *tracker) end() {
	t.change(func() {
		if len(t.left) > 0 && !t.left[0].scheduled {
			t.guessed += t.left[0].seconds
			t.taken += time.Since(t.began).Seconds()
		}
		t.left = t.left[min(1, len(t.left)):]
		t.began = time.Time{}
	})
}

func (t *tracker) progress() *Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &Progress{Step: t.step, Requests: t.requests}
	if len(t.left) == 0 || t.began.IsZero() {
		return p
	}
	current := t.left[0]
	elapsed := time.Since(t.began).Seconds()
	guessed := t.guessed
	taken := t.taken
	done := float64(t.requests-t.requestsAtStart) / float64(current.totals.Requests)
	if done > 0 && !current.scheduled {
		guessed += done * current.seconds
		taken += t.lastEnded.Sub(t.began).Seconds()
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
