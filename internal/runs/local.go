package runs

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// Local runs plans in this process, each through a proxy of its own.
type Local struct {
	// Executor has no proxy.
	Executor Executor
	// Upstreams may be empty, if the plans give addresses.
	Upstreams []engine.Upstream
	// Chosen says that the upstreams are from the command line, and so outrank a plan's.
	Chosen bool
	// Keys are for an engine that is not among the upstreams because there are none.
	Keys    []string
	RootCAs *x509.CertPool
	// Secrets are kept out of runs, as the keys are.
	Secrets []string
	// LastURL is where the plan ran before, if it is a run's.
	LastURL string
}

// Preview implements [Target].
func (l Local) Preview(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	if len(l.Upstreams) == 0 && plan.Upstream == "" {
		return l.Executor.Preview(ctx, plan)
	}
	executor, err := l.connect(&plan)
	if err != nil {
		return nil, err
	}
	defer executor.Proxy.Close()
	return executor.Preview(ctx, plan)
}

// Execute implements [Target].
func (l Local) Execute(ctx context.Context, plan replay.Plan, watch Watcher) (*replay.Run, error) {
	executor, err := l.connect(&plan)
	if err != nil {
		return nil, err
	}
	defer executor.Proxy.Close()
	return executor.Execute(ctx, plan, watch)
}

// interleave takes plans that differ only in their upstream.
func (l Local) interleave(ctx context.Context, plans []replay.Plan, watch Watcher) ([]*replay.Run, error) {
	first := plans[0]
	executor, err := l.connect(&first)
	if err != nil {
		return nil, err
	}
	defer executor.Proxy.Close()
	connected := make([]replay.Plan, len(plans))
	for i, plan := range plans {
		connected[i] = first
		connected[i].Upstream = plan.Upstream
	}
	return executor.Interleave(ctx, connected, watch)
}

// variants returns a plan for each upstream that it is to measure.
func (l Local) variants(plan replay.Plan) []replay.Plan {
	const interleavedRepeats = 5 // which gives a comparison room for a verdict
	names := l.subjects(plan)
	// A file may choose one by name. A run's plan only says where it ran before.
	if len(names) < 2 || (slices.Contains(names, plan.Upstream) && l.LastURL == "") {
		return []replay.Plan{plan}
	}
	if plan.Suite != replay.SuiteGates && !plan.FindMax {
		plan.Repeat = cmp.Or(plan.Repeat, interleavedRepeats)
	}
	all := make([]replay.Plan, len(names))
	for i, name := range names {
		all[i] = plan
		all[i].Upstream = name
	}
	return all
}

// subjects names the chosen upstreams that a plan is to measure.
func (l Local) subjects(plan replay.Plan) (names []string) {
	if !l.Chosen {
		return nil
	}
	for _, u := range l.Upstreams {
		// One engine may do the voice as well as the rest.
		if len(l.Upstreams) == 1 || (!u.Is(plan.STTUpstream) && !u.Is(plan.TTSUpstream)) {
			names = append(names, u.Name())
		}
	}
	return names
}

// connect makes the proxy, and has the plan name its upstreams as that does.
func (l Local) connect(plan *replay.Plan) (Executor, error) {
	upstreams, err := l.upstreamsFor(plan)
	if err != nil {
		return Executor{}, err
	}
	if len(upstreams) > 0 {
		upstreams = withVoice(upstreams, "stt", &plan.STTUpstream)
		upstreams = withVoice(upstreams, "tts", &plan.TTSUpstream)
	}
	executor := l.Executor
	config := proxy.Config{
		Upstreams: engine.As[proxy.Upstream](upstreams), RootCAs: l.RootCAs, WatchCPU: true, Secrets: l.Secrets,
	}
	if executor.Exporter != nil {
		config.Observe = executor.Exporter.Observe
	}
	executor.Proxy, err = proxy.New(config)
	if err != nil && len(l.Upstreams) == 0 && len(upstreams) > 0 {
		return executor, &replay.PlanError{Field: "upstream", Problem: err.Error()}
	}
	return executor, input.Mistake(err)
}

func (l Local) upstreamsFor(plan *replay.Plan) (all []engine.Upstream, err error) {
	switch subjects := l.subjects(*plan); {
	case len(l.Upstreams) == 0 && plan.Upstream != "":
		all, err = engine.ParseUpstreams([]string{l.addressOf(*plan)}, l.Keys)
		if err != nil {
			return nil, &replay.PlanError{Field: "upstream", Problem: err.Error()}
		}
		plan.Upstream = ""
		return all, nil
	case len(subjects) == 1:
		plan.Upstream = subjects[0]
	case plan.Upstream != "":
		plan.Upstream, err = l.choose(*plan)
	case len(l.Upstreams) > 1:
		err = input.Mistakef("the settings have several upstreams: " +
			"give the one to measure with --upstream, or name it in a plan file")
	}
	return l.Upstreams, err
}

// withVoice adds the upstream of a voice stage, if the plan gives that by its address, and then has the
// plan name it. It gets no key: one that needs it must be among the upstreams.
func withVoice(all []engine.Upstream, stage string, given *string) []engine.Upstream {
	base, err := engine.ParseURL(*given)
	if err != nil || !strings.Contains(*given, ":") {
		return all
	}
	if at := slices.IndexFunc(all, func(u engine.Upstream) bool { return u.Is(*given) }); at >= 0 {
		*given = all[at].Name()
		return all
	}
	added := engine.Upstream{URL: base}
	if slices.Contains(engine.Names(all), added.Name()) { // a gateway has several services on one host
		added.Alias = stage
	}
	*given = added.Name()
	return append(slices.Clip(all), added)
}

// addressOf returns the plan's upstream as [NAME=]URL. A run's plan has only the name.
func (l Local) addressOf(plan replay.Plan) string {
	last, err := engine.ParseURL(l.LastURL)
	switch {
	case err != nil:
		return plan.Upstream
	case last.Host == plan.Upstream:
		return l.LastURL
	}
	return plan.Upstream + "=" + l.LastURL
}

// choose finds the plan's upstream by name or address. Any other is refused,
// since the key that is set may not be for it.
func (l Local) choose(plan replay.Plan) (name string, err error) {
	names := engine.Names(l.Upstreams)
	if slices.Contains(names, plan.Upstream) {
		return plan.Upstream, nil
	}
	for _, u := range slices.Backward(l.Upstreams) {
		if u.IsAt(cmp.Or(l.LastURL, plan.Upstream)) {
			return u.Name(), nil
		}
	}
	return "", &replay.PlanError{Field: "upstream", Problem: fmt.Sprintf(
		"the plan's is not among those that are set (%s): give the one to measure with --upstream",
		strings.Join(names, ", "))}
}
