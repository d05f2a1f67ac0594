package replay

import (
	"context"
	"net/netip"
	"net/url"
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
	gpus, queue := true, r.plan.SampleEngine
	for first := true; first || ((gpus || queue) && sleep(ctx, sampleEvery)); first = false {
		s := Sample{AtMS: float64(time.Since(r.run.StartedAt).Milliseconds())}
		if gpus {
			s.GPUs, gpus = r.sampleGPUs(ctx, first)
		}
		if queue {
			s.Engine, queue = r.sampleQueue(ctx, first)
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
	readings, err := readGPUs(ctx)
	switch {
	case first && err != nil:
		r.update(func() { r.run.GPUsUnavailable = new(err.Error()) })
		return nil, false
	case first && !isLocal(r.link.URL()):
		r.note("gpus_elsewhere", "The GPU readings are of the machine that ran replay, which may not be the engine's.")
	}
	return readings, true
}

func isLocal(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || (err == nil && ip.IsLoopback())
}

func (r *runner) sampleQueue(ctx context.Context, first bool) (reading *EngineReading, again bool) {
	q, err := r.queue(ctx)
	if err == nil {
		return new(EngineReading(q)), true
	}
	if first && ctx.Err() == nil {
		r.note("engine_not_sampled", "The engine's queue could not be read: %v. llama.cpp needs --metrics, "+
			"and SGLang --enable-metrics.", err)
	}
	return nil, !first
}

func (r *runner) queue(ctx context.Context) (engine.Queue, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return r.engine.Queue(ctx)
}
