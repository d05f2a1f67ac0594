package forecast

import (
	"math"
	"math/rand/v2"
	"time"
)

// A load says how much of a script is played, and on how many engines.
type load struct {
	// scale multiplies the chosen turns. A fraction takes that share of the last copy's conversations.
	scale   float64
	engines int
	spread  time.Duration
	timed   bool
}

// A result is the chosen jobs of one play, and where the time of all went.
type result struct {
	jobs []*job
	usage
}

// play sends each conversation to one engine, and deals the conversations out in turn.
func play(s *script, d design, l load, random *rand.Rand) (r result) {
	copies := int(math.Ceil(l.scale))
	engines := make([]*scheduler, l.engines)
	for i := range engines {
		engines[i] = &scheduler{design: d, memory: d.cache.build(s, copies, d.slots), random: random, timed: l.timed}
	}
	dealt := 0
	for c := range copies {
		jobs, phase := make([]job, len(s.turns)), random.Float64()
		share := min(l.scale-float64(c), 1)
		for i := range s.turns {
			t := &s.turns[i]
			// Multiples of the golden ratio take an even share of any run of conversations.
			wanted := t.chosen && math.Mod(phase+float64(t.line)*math.Phi, 1) < share
			if (!wanted && (t.chosen || c > 0)) || (t.after >= 0 && jobs[t.after].turn == nil) {
				continue
			}
			jobs[i] = jobOf(t)
			jobs[i].copy, jobs[i].next = c, jobs
			if t.chosen {
				r.jobs = append(r.jobs, &jobs[i])
			}
			if t.after >= 0 && !l.timed {
				continue
			}
			at := t.start - s.turns[0].start
			if c > 0 {
				at = millis(s.cycle.Shift(duration(at), l.spread, phase))
			}
			engines[dealt%len(engines)].send(&jobs[i], at)
			dealt++
		}
	}
	for _, e := range engines {
		e.play()
		r.add(e.usage)
	}
	return r
}
