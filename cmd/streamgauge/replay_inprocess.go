package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/exporters"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// inProcess runs plans through a proxy of its own.
type inProcess struct {
	flags upstreamFlags
	// overrides says that the upstreams are from the command line.
	overrides bool
	lastURL   string
	command   []string
	workload  func(context.Context, replay.Plan) (*replay.Workload, error)
	// These are nil in a dry run.
	store    replay.Store
	exporter *exporters.Exporter
}

func (e inProcess) Preview(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	if len(e.flags.upstreams) == 0 && plan.Upstream == "" {
		return replay.Preview(ctx, replay.Config{Workload: e.workload, Version: version()}, plan)
	}
	return e.call(ctx, plan, replay.Preview)
}

func (e inProcess) Execute(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	return e.call(ctx, plan, replay.Execute)
}

func (e inProcess) call(ctx context.Context, plan replay.Plan,
	do func(context.Context, replay.Config, replay.Plan) (*replay.Run, error),
) (*replay.Run, error) {
	config, err := e.connect(&plan)
	if err != nil {
		return nil, err
	}
	defer config.Proxy.Close()
	return do(ctx, config, plan)
}

// subjects names the upstreams of the command line that a plan is to measure.
func (e inProcess) subjects(plan replay.Plan) (names []string) {
	all, _ := e.flags.parse() // connect reports any mistake
	for _, u := range all {
		if e.overrides && !refersTo(plan.STTUpstream, u) && !refersTo(plan.TTSUpstream, u) {
			names = append(names, nameOf(u))
		}
	}
	// One engine may do the voice as well as the rest.
	if e.overrides && len(all) == 1 {
		return []string{nameOf(all[0])}
	}
	return names
}

// interleave runs one plan on several upstreams in turns.
func (e inProcess) interleave(ctx context.Context, plan replay.Plan, names []string) ([]*replay.Run, error) {
	plan.Upstream = names[0]
	config, err := e.connect(&plan)
	if err != nil {
		return nil, err
	}
	defer config.Proxy.Close()
	var plans []replay.Plan
	for _, plan.Upstream = range names {
		plans = append(plans, plan)
	}
	return replay.ExecuteInterleaved(ctx, config, plans)
}

// connect makes the proxy, and has the plan name its upstreams as that does.
func (e inProcess) connect(plan *replay.Plan) (config replay.Config, err error) {
	fromPlan := len(e.flags.upstreams) == 0 && plan.Upstream != ""
	switch subjects := e.subjects(*plan); {
	case fromPlan:
		e.flags.upstreams, plan.Upstream = []string{e.addressOf(*plan)}, ""
	case len(subjects) == 1:
		plan.Upstream = subjects[0]
	case plan.Upstream != "":
		plan.Upstream, err = e.choose(*plan)
	case len(e.flags.upstreams) > 1:
		err = badInputf("the settings have several upstreams: give the one to measure with --upstream, or name it in a plan file")
	}
	if err != nil {
		return config, err
	}
	e.addVoiceUpstreams(plan)

	config = replay.Config{Store: e.store, Workload: e.workload, Version: version(), Command: e.command}
	proxyConfig := proxy.Config{WatchCPU: true}
	if e.exporter != nil {
		config.Observer, proxyConfig.Observe = e.exporter, e.exporter.Observe
	}
	if config.Proxy, err = e.flags.newProxy(proxyConfig); err != nil && fromPlan && e.flags.caFile == "" {
		err = &replay.PlanError{Field: "upstream", Problem: err.Error()}
	}
	return config, err
}

// addVoiceUpstreams adds those that the plan gives by address. They get no key:
// one that needs it must be among the upstreams.
func (e *inProcess) addVoiceUpstreams(plan *replay.Plan) {
	for _, stage := range []struct {
		name  string
		given *string
	}{{"stt", &plan.STTUpstream}, {"tts", &plan.TTSUpstream}} {
		base, err := engine.ParseURL(*stage.given)
		if err != nil || !strings.Contains(*stage.given, ":") || len(e.flags.upstreams) == 0 {
			continue
		}
		all, _ := e.flags.parse() // newProxy reports any mistake
		if at := slices.IndexFunc(all, func(u proxy.Upstream) bool { return refersTo(*stage.given, u) }); at >= 0 {
			*stage.given = nameOf(all[at])
			continue
		}
		added := proxy.Upstream{URL: base.String()}
		// A gateway has several services on one host.
		if slices.ContainsFunc(all, func(u proxy.Upstream) bool { return nameOf(u) == base.Host }) {
			added.Name = stage.name
		}
		e.flags.keyless, *stage.given = append(slices.Clip(e.flags.keyless), added), nameOf(added)
	}
}

// addressOf returns the plan's upstream as [NAME=]URL. A run's plan has only the name.
func (e inProcess) addressOf(plan replay.Plan) string {
	if last, err := engine.ParseURL(e.lastURL); err != nil {
		return plan.Upstream
	} else if last.Host == plan.Upstream {
		return e.lastURL
	}
	return plan.Upstream + "=" + e.lastURL
}

// choose finds the plan's upstream by name or address. Any other is refused,
// since the key that is set may not be for it.
func (e inProcess) choose(plan replay.Plan) (name string, err error) {
	all, err := e.flags.parse()
	if err != nil {
		return "", badInput(err)
	}
	wanted, _ := engine.ParseURL(cmp.Or(e.lastURL, plan.Upstream)) // nil if it can only be a name
	var names []string
	for _, u := range all {
		base, err := engine.ParseURL(u.URL)
		if err != nil {
			return "", badInput(err)
		}
		names = append(names, nameOf(u))
		if wanted != nil && *wanted == *base {
			name = nameOf(u)
		}
	}
	if slices.Contains(names, plan.Upstream) {
		return plan.Upstream, nil
	} else if name == "" {
		return "", &replay.PlanError{Field: "upstream", Problem: fmt.Sprintf(
			"the plan's is not among those that are set (%s): give the one to measure with --upstream", strings.Join(names, ", "))}
	}
	return name, nil
}
