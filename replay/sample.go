package replay

import (
	"context"
	"errors"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
)

const sampleEvery = 2 * time.Second

// Sample is what the GPUs and the engine were doing at one time.
type Sample struct {
	// AtMS counts from the run's start.
	AtMS   float64        `json:"at_ms"`
	GPUs   []GPUReading   `json:"gpus"`
	Engine *EngineReading `json:"engine"`
}

// EngineReading is from the engine's own metrics.
type EngineReading struct {
	Running *float64 `json:"running"`
	Waiting *float64 `json:"waiting"`
	// KVUse is the share of the KV cache in use.
	KVUse *float64 `json:"kv_use"`
}

// sample takes readings until ctx ends. A source that fails its first is dropped.
func (r *runner) sample(ctx context.Context) {
	gpus := true
	queue := r.plan.SampleEngine
	metrics := metricsReader{sampler: engine.Sampler{Client: r.engine}}
	for first := true; gpus || queue; first = false {
		if !first {
			sleep(ctx, sampleEvery)
			if ctx.Err() != nil {
				return
			}
		}
		s := Sample{AtMS: float64(time.Since(r.run.StartedAt).Milliseconds())}
		if gpus {
			s.GPUs, gpus = r.sampleGPUs(ctx, first)
		}
		if queue {
			s.Engine, queue = metrics.sample(ctx, r)
		}
		if s.GPUs != nil || s.Engine != nil {
			r.update(func() { r.run.Samples = append(r.run.Samples, s) })
		}
	}
}

func (r *runner) sampleGPUs(ctx context.Context, first bool) (readings []GPUReading, again bool) {
	if first {
		ctx = context.WithoutCancel(ctx) // even a short run gets a reading or the reason
	}
	gpus, err := engine.ReadGPUs(ctx)
	switch {
	case first && err != nil:
		r.update(func() { r.run.GPUsUnavailable = new(err.Error()) })
		return nil, false
	case first && !engine.IsLocal(r.link.URL()):
		r.note("gpus_elsewhere", "The GPU readings are of the machine that ran replay, which may not be the engine's.")
	}
	for _, gpu := range gpus {
		readings = append(readings, GPUReading(gpu))
	}
	return readings, true
}

// metricsReader remembers whether the engine's metrics have ever answered. While a model rests, they are not tried.
type metricsReader struct {
	sampler  engine.Sampler
	answered bool
}

func (m *metricsReader) sample(ctx context.Context, r *runner) (reading *EngineReading, again bool) {
	s, err := m.sampler.Sample(ctx, r.kind, r.plan.Model)
	if err == nil {
		m.answered = m.answered || len(s.Loading) == 0
		return new(EngineReading(s.Load)), true
	}
	if r.midBatch(err) {
		return nil, true
	}
	if !m.answered && ctx.Err() == nil {
		r.note("engine_not_sampled", "The engine's queue could not be read: %v. %s", err, engine.FixOfNoMetrics(r.kind))
	}
	return nil, m.answered
}

// midBatch reports whether a reading timed out on llama.cpp, which answers only between its batches.
func (r *runner) midBatch(err error) bool {
	return r.kind == engine.LlamaCpp && errors.Is(err, context.DeadlineExceeded)
}
