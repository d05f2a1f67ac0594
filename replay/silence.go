package replay

import (
	"fmt"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// leastSilence is what any engine is allowed, unless the plan says otherwise.
const leastSilence = 2 * time.Minute

// silence ends a run whose engine gives no output to any of its requests. It is the
// engine's as a whole, since one request may wait in a queue for as long as others are served.
type silence struct {
	mu    sync.Mutex
	since time.Time
	// unanswered is how long the silence had lasted when the last open request gave up.
	unanswered time.Duration
	open       int
	// promptBytes are those of the open requests, and allow gives the limit for so many.
	promptBytes int
	allow       func(promptBytes int) time.Duration
	timer       *time.Timer
	abort       func(error)
}

// allowedSilence leaves room for a prefill that is ten times slower than the warm-up's,
// as a long one can be, and for a whole reply that is held back.
func (r *runner) allowedSilence() func(promptBytes int) time.Duration {
	const bytesPerToken, prefillMargin, decodeMargin = 4, 10, 2
	given, speed := time.Duration(r.plan.MaxSilence), r.speed
	reply := max(*r.plan.OutputTokens, r.plan.AnswerTokens+*r.plan.ReasoningHeadroom)
	return func(promptBytes int) time.Duration {
		if given > 0 {
			return given
		}
		const longest = 24 * 60 * 60
		seconds := speed.seconds(float64(prefillMargin*promptBytes/bytesPerToken), float64(decodeMargin*reply))
		return leastSilence + time.Duration(min(seconds, longest))*time.Second
	}
}

// await follows one request. Its end takes whether the engine ended it.
func (r *runner) await(promptBytes int) (end func(answered bool)) {
	s, allow := &r.silence, r.allowedSilence()
	s.change(func() {
		if s.open == 0 {
			s.since = time.Now().Add(-s.unanswered)
		}
		s.open, s.promptBytes, s.allow, s.abort = s.open+1, s.promptBytes+promptBytes, allow, r.abort
	})
	return func(answered bool) {
		s.change(func() {
			s.open, s.promptBytes = s.open-1, s.promptBytes-promptBytes
			if answered {
				s.since = time.Now()
			}
			s.unanswered = time.Since(s.since)
		})
	}
}

// heard notes output. The timer finds that out when it next fires.
func (s *silence) heard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = time.Now()
}

func (s *silence) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.open == 0 {
		return
	}
	allowed := s.allow(s.promptBytes)
	if left := allowed - time.Since(s.since); left > 0 {
		s.timer = time.AfterFunc(left, func() { s.change(func() {}) })
		return
	}
	s.abort(fmt.Errorf("%w for %s, so it seems to hang. See its log, or raise --max-silence if it is only slow",
		engine.ErrSilent, allowed))
}
