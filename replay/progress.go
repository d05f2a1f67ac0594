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
	others   []*tracker // of the runs that take turns with this one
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
			t.guessed += t.left[0].work()
			t.taken += max(time.Since(t.began).Seconds()-t.left[0].leastSeconds, 0)
		}
		t.left = t.left[min(1, len(t.left)):]
		t.began = time.Time{}
	})
}

// work is the part of a step's guess that hangs on the engine's speed.
func (s step) work() float64 { return s.seconds - s.leastSeconds }

func (t *tracker) progress() *Progress {
	var p Progress
	var running bool
	t.change(func() {
		p = Progress{Step: t.step, Requests: t.requests}
		running = len(t.left) > 0 && !t.began.IsZero()
	})
	if running {
		left := t.secondsLeft()
		for _, other := range t.others {
			left += other.secondsLeft()
		}
		p.SecondsLeft = new(math.Round(left))
	}
	return &p
}

func (t *tracker) secondsLeft() (left float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	guessed, taken, elapsed := t.guessed, t.taken, 0.0
	if len(t.left) > 0 && !t.began.IsZero() {
		current := t.left[0]
		elapsed = time.Since(t.began).Seconds()
		done := float64(t.requests-t.requestsAtStart) / float64(current.totals.Requests)
		// Pauses fall unevenly, so a step with them shows its pace only once it is late.
		late := current.leastSeconds == 0 || elapsed > current.seconds
		if done > 0 && !current.scheduled && late {
			guessed += done * current.work()
			taken += max(t.lastEnded.Sub(t.began).Seconds()-done*current.leastSeconds, 0)
		}
	}
	for i, next := range t.left {
		seconds := next.seconds
		if !next.scheduled && guessed > 0 {
			seconds = next.leastSeconds + next.work()*taken/guessed
		}
		if i == 0 {
			seconds = max(seconds-elapsed, 0)
		}
		left += seconds
	}
	return left
}
