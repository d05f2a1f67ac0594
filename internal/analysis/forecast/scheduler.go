package forecast

import (
	"container/heap"
	"math"
	"math/rand/v2"
)

// Scheduling is how requests that run at once share an engine.
type Scheduling string

// The ways.
const (
	// Batched steps decode a token for each stream, and prefill as many prompt tokens as a budget allows.
	Batched Scheduling = "batched"
	// OnePrefill steps either prefill one whole prompt, or decode.
	OnePrefill Scheduling = "one_prefill"
	// Independent requests do not slow each other, as behind a gateway to several engines.
	Independent Scheduling = "independent"
)

// stepTokens is the budget of a step: llama.cpp's default, and vLLM's on most GPUs.
const stepTokens = 2048

// A design is an engine as it is played.
type design struct {
	scheduling Scheduling
	slots      int
	cache      cacheDesign
	cost       work
	// Each stream past the largest batch that was seen adds a share of what one within it costs in all.
	batch   int
	surplus float64
	// noise holds factors for the time of a step. Without any, steps take what they cost.
	noise []float64
}

// A job is one turn of one copy, in one play. Its times are milliseconds.
type job struct {
	*turn
	// These repeat the turn's, since every step reads them of every running job.
	prompt, output int
	copy           int
	// next are the jobs of its copy.
	next []job
	// due is when the scheduler next has to look at it.
	sent, due, answered, ended float64
	hit, prefilled, decoded    int
}

func jobOf(t *turn) job { return job{turn: t, prompt: t.prompt, output: t.output} }

func (j *job) size() int { return j.prompt + j.output }

// agenda is a heap of jobs, by when they are due.
type agenda []*job

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].due < a[j].due }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(j any)        { *a = append(*a, j.(*job)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (a agenda) nextDue() float64 {
	if len(a) == 0 {
		return math.Inf(1)
	}
	return a[0].due
}

// usage is where the time of a play's requests went, in milliseconds summed over them.
type usage struct {
	slotWait, memoryWait, prefill, decode float64
	// beyond is the part spent beside more streams than were ever seen, and batch the most that were.
	beyond float64
	batch  int
}

func (u *usage) add(other usage) {
	u.slotWait += other.slotWait
	u.memoryWait += other.memoryWait
	u.prefill += other.prefill
	u.decode += other.decode
	u.beyond += other.beyond
	u.batch = max(u.batch, other.batch)
}

func (u usage) total() float64 { return u.slotWait + u.memoryWait + u.prefill + u.decode }

// A scheduler plays jobs on one engine.
type scheduler struct {
	design
	memory cache
	random *rand.Rand
	// timed sends each job at its recorded time, and not when the one before it has ended.
	timed bool

	now              float64
	coming           agenda
	waiting, running []*job
	usage
}

func (s *scheduler) send(j *job, at float64) {
	var w work
	w.addArrival(j.prompt)
	j.sent, j.due = at, at+w.at(&s.cost)
	heap.Push(&s.coming, j)
}

func (s *scheduler) play() {
	for len(s.coming)+len(s.waiting)+len(s.running) > 0 {
		if len(s.waiting)+len(s.running) == 0 {
			s.now = max(s.now, s.coming.nextDue())
		}
		s.admit()
		if s.scheduling == Independent {
			s.awaitEvent()
		} else if !s.prefillStep() {
			s.decodeSteps()
		}
		running := s.running[:0]
		for _, j := range s.running {
			if j.decoded < j.output {
				running = append(running, j)
			} else {
				s.finish(j)
			}
		}
		s.running = running
	}
}

func (s *scheduler) admit() {
	for s.coming.nextDue() <= s.now {
		s.waiting = append(s.waiting, heap.Pop(&s.coming).(*job))
	}
	for len(s.waiting) > 0 && len(s.running) < s.slots {
		j := s.waiting[0]
		hit, ok := s.memory.admit(j)
		if !ok {
			return
		}
		j.hit, j.prefilled = hit, hit
		s.waiting, s.running = s.waiting[1:], append(s.running, j)
	}
}

// finish sends the turns that waited for a job.
func (s *scheduler) finish(j *job) {
	j.ended = s.now
	s.memory.release(j)
	for _, i := range j.followers {
		if next := &j.next[i]; !s.timed && next.turn != nil {
			s.send(next, s.now+next.pause)
		}
	}
}

// pass lets time go by, and books it for the running jobs under one use.
func (s *scheduler) pass(ms float64, use *float64) {
	s.now += ms
	*use += ms * float64(len(s.running))
	if len(s.running) >= s.slots {
		s.slotWait += ms * float64(len(s.waiting))
	} else {
		s.memoryWait += ms * float64(len(s.waiting))
	}
}

// beside notes time in which so many streams ran.
func (s *scheduler) beside(streams int, ms float64) {
	if streams > s.design.batch {
		s.beyond += ms * float64(streams)
		s.usage.batch = max(s.usage.batch, streams)
	}
}

func (s *scheduler) vary(ms float64) float64 {
	if len(s.noise) == 0 {
		return ms
	}
	return ms * s.noise[s.random.IntN(len(s.noise))]
}

// decoding gives the streams, their context, and the fewest tokens that one of them has left.
func (s *scheduler) decoding() (streams, context, left int) {
	left = unlimited
	for _, j := range s.running {
		if j.decoded > 0 {
			streams++
			context += j.prompt + j.decoded
			left = min(left, j.output-j.decoded)
		}
	}
	return streams, context, left
}

func (d *design) stepMS(streams int, context float64) float64 {
	if streams == 0 {
		return 0
	}
	var w work
	w.addDecode(1, streams, context)
	ms := w.at(&d.cost)
	if extra := streams - d.batch; extra > 0 {
		ms += d.surplus * (d.cost[workStep] + d.cost[workBatch]) * float64(extra) / float64(d.batch)
	}
	return ms
}

// prefillStep is false if no prompt is left to prefill.
func (s *scheduler) prefillStep() bool {
	streams, context, _ := s.decoding()
	if streams == len(s.running) {
		return false
	}
	var w work
	budget, mixed := max(stepTokens-streams, 1), s.scheduling == Batched
	for _, j := range s.running {
		if j.decoded > 0 || budget == 0 {
			continue
		}
		tokens := min(j.prompt-j.prefilled, budget)
		budget -= tokens
		if !mixed {
			tokens, budget, streams = j.prompt-j.prefilled, 0, 0
		}
		w.addPrefill(tokens, j.prefilled, j.prefilled == j.hit)
		j.prefilled += tokens
	}
	w.endStep()
	s.pass(s.vary(w.at(&s.cost)+s.stepMS(streams, float64(context))), &s.prefill)
	for _, j := range s.running {
		if j.decoded > 0 && mixed {
			j.decoded++
		} else if j.decoded == 0 && j.prefilled == j.prompt {
			j.decoded, j.answered = 1, s.now
		}
	}
	return true
}

// decodeSteps takes all the steps until a stream ends, or a request comes.
func (s *scheduler) decodeSteps() {
	streams, context, steps := s.decoding()
	factor := s.vary(1)
	untilNext := (s.coming.nextDue() - s.now) / (factor * s.stepMS(streams, float64(context)))
	if untilNext < float64(steps) {
		steps = max(int(math.Ceil(untilNext)), 1)
	}
	ms := factor * float64(steps) * s.stepMS(streams, float64(context)+float64(streams*(steps-1))/2)
	s.pass(ms, &s.decode)
	s.beside(streams, ms)
	for _, j := range s.running {
		j.decoded += steps
	}
}

// awaitEvent times new jobs as if each were alone, and goes on to the next end or arrival.
func (s *scheduler) awaitEvent() {
	next := s.coming.nextDue()
	for _, j := range s.running {
		if j.decoded == 0 {
			var prefill, decode work
			prefill.addPrefill(j.prompt-j.hit, j.hit, true)
			prefill.endStep()
			decode.addDecode(float64(j.output-1), 1, float64(j.prompt)+float64(j.output)/2)
			j.answered = s.now + s.vary(prefill.at(&s.cost))
			j.due, j.decoded = j.answered+s.vary(decode.at(&s.cost)), -1
		}
		next = min(next, j.due)
	}
	s.beside(len(s.running), next-s.now)
	s.pass(next-s.now, &s.decode)
	s.now = next // exactly
	for _, j := range s.running {
		if j.due <= s.now {
			j.decoded = j.output
		}
	}
}
