package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim/stagger"
)

// CacheTraffic is the cache state of a traffic cell, whose hits are a result.
const CacheTraffic Cache = "traffic"

// Recording selects live traffic from the store. Empty names select all.
type Recording struct {
	Since        time.Time `json:"since,omitzero"`
	Until        time.Time `json:"until,omitzero"`
	Client       string    `json:"client,omitzero"`
	Conversation string    `json:"conversation,omitzero"`
	Model        string    `json:"from_model,omitzero"`
	Upstream     string    `json:"from_upstream,omitzero"`
}

// loadWorkload gets the turns of a recording or a trace.
func (r *runner) loadWorkload(ctx context.Context) (err error) {
	if r.plan.Suite != SuiteTraffic || r.plan.Agents > 0 {
		return nil
	}
	field := "since"
	if len(r.plan.Trace) > 0 {
		field = "trace"
	} else {
		r.plan.Until = cmp.Or(r.plan.Until, time.Now().UTC()) // so that the plan selects the same again
	}
	if r.config.Workload == nil {
		return errors.New("no source of recorded traffic or traces was given")
	}
	r.workload, err = r.config.Workload(ctx, r.plan)
	if err != nil {
		return &PlanError{field, err.Error()}
	}
	if len(r.workload.Turns) == 0 {
		problem := "there is no request to replay"
		for _, w := range r.workload.Warnings {
			problem += ". " + w.Message
		}
		return &PlanError{field, problem}
	}
	if n := len(r.workload.Turns) * r.plan.Scale; n > maxStepRequests {
		problem := fmt.Sprintf("that makes %d requests, and a run takes %d: give --limit", n, maxStepRequests)
		return &PlanError{field, problem}
	}
	for i, t := range r.workload.Turns {
		if min(t.Base, t.After, t.SharedTokens, t.PromptTokens, t.OutputTokens) < 0 || max(t.Base, t.After) > i {
			return &PlanError{field, fmt.Sprintf("turn %d has a negative count or names a later turn", i+1)}
		}
	}
	r.notes = append(r.notes, r.workload.Warnings...)
	r.run.Original = r.workload.Original
	r.thinkAsRecorded()
	again := r.plan.Scale > 1 || r.plan.Repeat > 1 || r.plan.FindMax
	if again && slices.ContainsFunc(r.workload.Turns, func(t Turn) bool { return t.Body != nil }) {
		r.note("bodies_repeated",
			"A batch file's own text is sent, so its copies and repeats find each other in the cache.")
	}
	return nil
}

// thinkAsRecorded turns thinking off if the recording mostly had none, since an engine's default may be on.
func (r *runner) thinkAsRecorded() {
	o := r.workload.Original
	if o == nil || r.plan.Thinking != "" {
		return
	}
	if streamed := o.Figures["time_to_first_output_ms"].N; 2*o.Figures["reasoning_ms"].N < streamed {
		r.plan.Thinking = "off"
	}
}

// agentTurns is n coding agents with one system prompt, which take turns out of step.
func (p Plan) agentTurns(n int) []Turn {
	const systemTokens, taskTokens, resultTokens, pause = 3072, 512, 128, 4 * time.Second
	random := rand.New(rand.NewPCG(uint64(p.Seed), 0))
	turns := []Turn{{PromptTokens: systemTokens, Primer: true}}
	for round := range p.Turns {
		for agent := range n {
			t := Turn{OutputTokens: *p.OutputTokens}
			if round == 0 {
				t.Base = 1
				t.SharedTokens = systemTokens
				t.PromptTokens = systemTokens + taskTokens
				t.At = pause * time.Duration(agent) / time.Duration(n)
			} else {
				last := len(turns) - n + 1 // the number of this agent's last turn
				t.Base = last
				t.After = last
				t.SharedTokens = turns[last-1].PromptTokens
				t.PromptTokens = t.SharedTokens + t.OutputTokens + resultTokens*3/4 + random.IntN(resultTokens/2)
				t.Pause = pause - pause/40 + time.Duration(random.Int64N(int64(pause/20)))
			}
			turns = append(turns, t)
		}
	}
	return turns
}

// turnsFor gives the turns of so many agents or copies, paced and clamped.
func (r *runner) turnsFor(n int) (turns []Turn, clamped int) {
	if r.plan.Agents > 0 {
		turns = r.plan.pace(r.plan.agentTurns(n))
	} else {
		turns = r.plan.copies(r.plan.pace(slices.Clone(r.workload.Turns)), n)
	}
	for i := range turns {
		t := &turns[i]
		room := r.window - tolerance(r.window)
		if r.window > 0 && t.Body == nil && t.PromptTokens+t.OutputTokens > room {
			t.OutputTokens = min(t.OutputTokens, room/4)
			t.PromptTokens = min(t.PromptTokens, room-max(t.OutputTokens, 1))
			if !t.Primer {
				clamped++
			}
		}
		if t.Base > 0 {
			t.SharedTokens = min(t.SharedTokens, t.PromptTokens, turns[t.Base-1].PromptTokens)
		} else {
			t.SharedTokens = 0
		}
	}
	return turns, clamped
}

// pace shortens long silences, and then applies the speed.
func (p Plan) pace(turns []Turn) []Turn {
	limit := func(d time.Duration) time.Duration { return min(d, cmp.Or(time.Duration(p.MaxIdle), d)) }
	var last, skipped time.Duration
	for i := range turns {
		t := &turns[i]
		if t.At > last && p.Since.IsZero() { // a recording's are cut already, by when its requests ended
			silence := t.At - last
			skipped += silence - limit(silence)
			last = t.At
		}
		t.At = time.Duration(float64(max(t.At-skipped, 0)) / p.Speed)
		t.Pause = time.Duration(float64(limit(t.Pause)) / p.Speed)
	}
	return turns
}

// copies shares no text between them, and spreads their starts so that they do not move in step.
func (p Plan) copies(turns []Turn, n int) []Turn {
	var cycle stagger.Cycle
	for _, t := range turns {
		if t.After > 0 {
			cycle.Follow(t.Pause)
		} else if !t.Primer {
			cycle.Start(t.At)
		}
	}
	all := make([]Turn, 0, n*len(turns))
	random, phase := rand.New(rand.NewPCG(uint64(p.Seed), 1)), 0.0
	for c := range n {
		if c > 0 {
			phase = random.Float64()
		}
		for _, t := range turns {
			for _, number := range []*int{&t.Base, &t.After} {
				if *number > 0 {
					*number += c * len(turns)
				}
			}
			if p.Spread == 0 {
				t.At += time.Second * time.Duration(c) / time.Duration(n)
			} else if t.After == 0 {
				t.At = cycle.Shift(t.At, time.Duration(p.Spread), phase)
			}
			all = append(all, t)
		}
	}
	return all
}

// clients is the number of agents or copies that the plan asks for.
func (p Plan) clients() int { return cmp.Or(p.Agents, p.Scale) }

// mostClients bounds a search by what one step may send.
func (r *runner) mostClients() int {
	one, _ := r.turnsFor(1)
	return max(min(searchedConcurrency, maxStepRequests/len(one)), r.plan.clients())
}

func (r *runner) layOutTraffic() []step {
	r.addChecks()
	if r.plan.FindMax {
		return nil
	}
	return interleave([]*Cell{r.addTrafficCell(r.plan.clients())}, r.plan.Repeat, r.cellStep)
}

// addTrafficCell needs the run's lock. The cell's target is the mean prompt of one client.
func (r *runner) addTrafficCell(clients int) *Cell {
	turns, clamped := r.turnsFor(1)
	t := totalsOf(turns)
	if clamped > 0 {
		r.noteLocked("size_clamped_turns", "%d of %d requests do not fit the window. "+
			"Their prompts are cut at the end, and their replies to a quarter of the window, "+
			"so later turns may repeat each other.", clamped, t.Requests)
	}
	c := &Cell{
		Size:        Size{TargetTokens: t.PromptTokens / max(t.Requests, 1)},
		Cache:       CacheTraffic,
		Concurrency: clients,
		Attempts:    []Attempt{},
	}
	c.summarize(r.plan, nil)
	r.run.Cells = append(r.run.Cells, c)
	return c
}

func totalsOf(turns []Turn) (t Totals) {
	for _, turn := range turns {
		if turn.Primer {
			t.SetupRequests++
			continue
		}
		t.add(1, turn.PromptTokens, turn.OutputTokens)
		t.SharedTokens += turn.SharedTokens
	}
	return t
}

func (r *runner) trafficStep(c *Cell, repeat int) step {
	turns, _ := r.turnsFor(c.Concurrency)
	s := step{name: r.stepName(c.String(), repeat), part: c, totals: totalsOf(turns)}
	s.leastSeconds = lengthOf(turns, func(Turn) float64 { return 0 })
	s.seconds = s.leastSeconds
	if r.speed == (speed{}) { // a dry run
		s.totals.LeastSeconds = s.leastSeconds
	} else {
		// Prompts are prefilled one after another, and replies wait for a slot.
		slots := float64(cmp.Or(orZero(r.run.Identity.Slots), searchedConcurrency))
		busy := r.speed.seconds(float64(s.totals.PromptTokens-s.totals.SharedTokens), float64(s.totals.OutputTokens)/slots)
		s.seconds = max(busy, lengthOf(turns, func(t Turn) float64 {
			return r.speed.seconds(float64(t.PromptTokens-t.SharedTokens), float64(t.OutputTokens))
		}))
	}
	s.run = func(ctx context.Context) []result { return r.runTraffic(ctx, c, turns, repeat) }
	return s
}

// lengthOf gives the seconds that turns take if none is in another's way.
func lengthOf(turns []Turn, seconds func(Turn) float64) float64 {
	ends := make([]float64, len(turns))
	for i, t := range turns {
		ends[i] = t.At.Seconds()
		if t.After > 0 {
			ends[i] = max(ends[i], ends[t.After-1]+t.Pause.Seconds())
		}
		ends[i] += seconds(t)
	}
	return slices.Max(ends)
}

// verifyTurns holds each request to its own sizes, since a traffic cell has many.
func (c *Cell) verifyTurns(all records) {
	const tolerance = 0.02
	var target, miss float64
	c.SizeVerified, c.OutputFixed = nil, nil
	for _, a := range validOf(c.Attempts) {
		r := all[a.ID]
		if a.TargetTokens == 0 || r.PromptTokens == nil || r.OutputTokens == nil {
			continue
		}
		target += float64(a.TargetTokens)
		miss += float64(distance(*r.PromptTokens, a.TargetTokens))
		c.SizeVerified = new(miss <= tolerance*target)
		c.OutputFixed = new(!isFalse(c.OutputFixed) && *r.OutputTokens == a.OutputTokens)
	}
}
