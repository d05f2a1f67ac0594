package engine

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// Sample is what an engine and its GPUs were doing at one time. In a rollup of several, the work
// is their sum and the rest their peak.
type Sample struct {
	At       time.Time `json:"at"`
	Upstream string    `json:"upstream"`
	// InFlight is the most requests that the proxy had open there while the sample was taken.
	InFlight int `json:"in_flight"`
	Load
	// Work is that since the sample before.
	Work
	// Loading has the models that open requests ask for, and that are asleep or not loaded.
	Loading []string `json:"loading,omitempty"`
	GPUs    []GPU    `json:"gpus,omitempty"`
}

// Add makes a rollup of the sample and a later one.
func (s *Sample) Add(later Sample) {
	s.InFlight = max(s.InFlight, later.InFlight)
	s.Load = Load{larger(s.Running, later.Running), larger(s.Waiting, later.Waiting), larger(s.KVUse, later.KVUse)}
	s.Work = s.with(later.Work, plus)
	s.Loading = union(s.Loading, later.Loading)
	for _, gpu := range later.GPUs {
		if at := slices.IndexFunc(s.GPUs, func(g GPU) bool { return g.Index == gpu.Index }); at >= 0 {
			s.GPUs[at].add(gpu)
		} else {
			s.GPUs = append(s.GPUs, gpu)
		}
	}
}

func union(a, b []string) []string {
	const most = 16
	for _, name := range b {
		if len(a) < most && !slices.Contains(a, name) {
			a = append(a, name)
		}
	}
	return a
}

// Idle reports whether the engine had nothing to do, and had done nothing since the sample before.
func (s *Sample) Idle() bool {
	done := plus(plus(s.Running, s.Waiting), plus(s.PromptTokens, s.OutputTokens))
	return s.InFlight == 0 && (done == nil || *done == 0)
}

// A Sampler makes samples of one engine's readings.
type Sampler struct {
	Client Client
	// CountSlots makes do with the running requests of a llama.cpp that has no metrics.
	CountSlots bool
	// Latest is the last reading that had metrics.
	Latest Reading

	before map[string]Reading // by model
}

// Sample reads the engine, which on llama.cpp is each of the models. It fills in the load and the work.
func (s *Sampler) Sample(ctx context.Context, kind Kind, models ...string) (sample Sample, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if kind != LlamaCpp {
		models = []string{""}
	}
	if s.before == nil {
		s.before = map[string]Reading{}
	}
	for _, model := range models {
		r, err := s.Client.Read(ctx, kind, model)
		if status, ok := errors.AsType[*StatusError](err); ok && status.Code == http.StatusNotImplemented &&
			kind == LlamaCpp && s.CountSlots {
			r, err = s.Client.readSlots(ctx, model)
		}
		if err != nil {
			return Sample{}, err
		}
		sample.Running, sample.Waiting = plus(sample.Running, r.Running), plus(sample.Waiting, r.Waiting)
		sample.KVUse = larger(sample.KVUse, r.KVUse)
		if r.Resting {
			sample.Loading = append(sample.Loading, model)
			continue
		}
		if before := s.before[model]; before.Process == r.Process {
			sample.Work = sample.with(r.with(before.Work, increase), plus)
		}
		s.before[model], s.Latest = r, r
	}
	return sample, nil
}

// increase takes a counter that has fallen to have begun again.
func increase(now, before *float64) *float64 {
	switch {
	case now == nil || before == nil:
		return nil
	case *now < *before:
		return now
	}
	return new(*now - *before)
}
