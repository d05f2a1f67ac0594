package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

var scenarios = map[string]func(*trial, context.Context) error{
	"paced": (*trial).paced, "short": (*trial).short, "large": (*trial).large, "rate": (*trial).rate,
	"held":     func(t *trial, ctx context.Context) error { return t.held(ctx, "held", 200) },
	"held-64k": func(t *trial, ctx context.Context) error { return t.held(ctx, "held-64k", 64<<10) },
}

// A turn holds one figure of each target, from one repeat.
type turn struct{ direct, nginx, ours, haproxy, litellm float64 }

// A row is a figure, and how streamgauge's is judged.
type row struct {
	figure, title string
	judged        func(turn) float64
	unit          string
	target        float64
	atLeast       bool
}

func ours(t turn) float64 { return t.ours }

var rows = []row{
	{
		figure: "cpu", title: "CPU per chunk, µs", target: 1.25, unit: "times nginx",
		judged: func(t turn) float64 { return t.ours / t.nginx },
	},
	{
		figure: "delay", title: "Median chunk delay, µs", target: 100, unit: "µs above nginx",
		judged: func(t turn) float64 { return t.ours - t.nginx },
	},
	{
		figure: "short", title: "Small request, µs", target: 2.5, unit: "times what nginx adds",
		judged: func(t turn) float64 { return (t.ours - t.direct) / (t.nginx - t.direct) },
	},
	{
		figure: "large", title: "First chunk of a 1 MB prompt, µs", target: 2, unit: "ms added",
		judged: func(t turn) float64 { return (t.ours - t.direct) / 1000 },
	},
	{figure: "held", title: "Memory per held stream, KiB", target: 40, unit: "KiB", judged: ours},
	{figure: "held-64k", title: "The same with 64 KB prompts, KiB", target: 80, unit: "KiB", judged: ours},
	{
		figure: "rate", title: "Requests a second, 2 KB prompts", target: 500, unit: "a second",
		judged: ours, atLeast: true,
	},
}

// A starter starts a proxy in front of the engine at an address.
type starter func(ctx context.Context, engine string) (*process, error)

// A target is a column of the table.
type target struct {
	name   string
	start  starter // nil for the engine itself
	figure func(*turn) *float64
}

func (b *bench) targets() []target {
	all := []target{
		{"direct", nil, func(t *turn) *float64 { return &t.direct }},
		{"nginx", b.startNginx, func(t *turn) *float64 { return &t.nginx }},
	}
	if b.haproxy != "" {
		all = append(all, target{"HAProxy", b.startHAProxy, func(t *turn) *float64 { return &t.haproxy }})
	}
	if b.litellm != "" {
		all = append(all, target{"LiteLLM", b.startLiteLLM, func(t *turn) *float64 { return &t.litellm }})
	}
	return append(all, target{"streamgauge", b.startProxy, func(t *turn) *float64 { return &t.ours }})
}

func (b *bench) relay(ctx context.Context, chosen []string) error {
	all := slices.Sorted(maps.Keys(scenarios))
	if slices.ContainsFunc(chosen, func(name string) bool { return scenarios[name] == nil }) {
		return fmt.Errorf("the scenarios are %s", strings.Join(all, ", "))
	}
	if len(chosen) == 0 {
		chosen = all
	}
	turns := map[string][]turn{}
	for repeat := range b.repeats {
		for _, name := range chosen {
			fmt.Fprintf(os.Stderr, "repeat %d of %d: %s\n", repeat+1, b.repeats, name)
			figures, err := b.takeTurns(ctx, name, repeat)
			if err != nil {
				return err
			}
			for figure, measured := range figures {
				turns[figure] = append(turns[figure], *measured)
			}
		}
	}
	return b.printRelay(turns)
}

// takeTurns takes the targets in an order that rotates, so that a drifting machine favours none.
func (b *bench) takeTurns(ctx context.Context, scenario string, repeat int) (map[string]*turn, error) {
	turns, targets := map[string]*turn{}, b.targets()
	for i := range targets {
		t := targets[(i+repeat)%len(targets)]
		if t.name == "LiteLLM" && !slices.Contains([]string{"paced", "short", "large"}, scenario) {
			continue
		}
		figures, err := b.try(ctx, scenarios[scenario], t.start)
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", scenario, t.name, err)
		}
		for figure, value := range figures {
			turns[figure] = cmp.Or(turns[figure], &turn{})
			*t.figure(turns[figure]) = value
		}
	}
	return turns, nil
}

// try runs a scenario on fresh processes. It fails unless streamgauge recorded and explained every request.
func (b *bench) try(
	ctx context.Context, scenario func(*trial, context.Context) error, start starter,
) (map[string]float64, error) {
	engine, err := b.startEngine(ctx, "")
	if err != nil {
		return nil, err
	}
	defer engine.stop()
	t := &trial{client: newClient(engine.address), duration: b.duration, figures: map[string]float64{}}
	if start != nil {
		t.proxy, err = start(ctx, engine.address)
		if err != nil {
			return nil, err
		}
		defer t.proxy.stop()
		t.client = newClient(t.proxy.address)
		t.rewritten, t.key = t.proxy.gateway, t.proxy.key
	}
	defer t.transport.CloseIdleConnections()
	for i := 0; i < 10 && err == nil; i++ { // to warm up
		_, err = t.send(ctx, prompt(200, streamed), script{Chunks: 2}, nil)
	}
	err = errors.Join(err, t.awaitRecords())
	if err == nil {
		err = scenario(t, ctx)
	}
	if err != nil {
		return nil, err
	}
	return t.figures, t.awaitRecords()
}

func (b *bench) printRelay(turns map[string][]turn) error {
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Medians of %d repeats", b.repeats)
	for _, t := range b.targets() {
		fmt.Fprint(table, "\t", t.name)
	}
	fmt.Fprintln(table, "\tjudged in each repeat\ttarget\t")
	for _, r := range rows {
		if turns[r.figure] == nil {
			continue
		}
		of := func(read func(turn) float64) (values []float64) {
			for _, t := range turns[r.figure] {
				values = append(values, read(t))
			}
			return values
		}
		fmt.Fprint(table, r.title)
		for _, t := range b.targets() {
			read := func(measured turn) float64 { return *t.figure(&measured) }
			if median := percentile(of(read), 50); median == 0 {
				fmt.Fprint(table, "\t-")
			} else {
				fmt.Fprintf(table, "\t%.1f", median)
			}
		}
		judged := of(r.judged)
		bound := "at most"
		verdict := "met"
		median := percentile(judged, 50)
		if r.atLeast {
			bound = "at least"
		}
		if median != r.target && (median > r.target) != r.atLeast {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "\t%.2f %s (%.2f to %.2f)", median, r.unit, slices.Min(judged), slices.Max(judged))
		fmt.Fprintf(table, "\t%s %v\t%s\n", bound, r.target, verdict)
	}
	return table.Flush()
}
