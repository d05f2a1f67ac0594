package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
)

// A fault is a way to cause one finding on a real engine.
type fault struct {
	cause   string
	traffic func(*load, context.Context) error
	// on has the settings for each engine on which it can be caused.
	on map[string]setting
}

// A setting is an engine's flags with the fault. If there is a cure, those flags take their place.
// Otherwise they are followed by those that the finding says to set.
type setting struct {
	flags string
	cure  *string
}

var oneSlot = map[string]setting{llama: {flags: "--parallel 1"}, vllm: {flags: "--max-num-seqs 1"}}

var faults = []fault{
	{"queue", (*load).few, oneSlot},
	{"crowded_batch", (*load).many, map[string]setting{llama: {flags: "--parallel 24 --kv-unified"}, vllm: {}}},
	{"kv_full", (*load).few, map[string]setting{vllm: {flags: "--num-gpu-blocks-override 28 --max-model-len 400"}}},
	{"other_prefill", (*load).longPrompts, map[string]setting{llama: {}, vllm: {}}},
	{"not_reused", (*load).conversations, map[string]setting{
		llama: {"--parallel 1 --cache-ram 0", new("--parallel 1 --cache-ram 512 --slot-prompt-similarity 0.9")},
		vllm:  {flags: "--num-gpu-blocks-override 52 --max-model-len 800"},
	}},
	{"system_changed", (*load).stampedConversation, map[string]setting{llama: {}, vllm: {}}},
	{"model_load", (*load).seldom, map[string]setting{llama: {"--sleep-idle-seconds 2", new("")}}},
	{"wasted_drafts", (*load).unguessable, map[string]setting{
		llama: {"--spec-type ngram-simple --spec-ngram-simple-size-n 1 --spec-ngram-simple-size-m 16", new("")},
	}},
	{"bypass", (*load).besideAnother, oneSlot},
}

var advisedFlags = regexp.MustCompile(`(?:set|raise) (--[a-z-]+(?: (?:to )?\d+| --[a-z-]+)*)`)

// findings causes each fault, applies its remedy, and sends the same traffic again.
func (b *bench) findings(ctx context.Context, args []string) (failures error) {
	name := args[0]
	if err := checkEngineName(name); err != nil {
		return err
	}
	for _, f := range faults {
		if s, ok := f.on[name]; ok && (len(args) == 1 || slices.Contains(args[1:], f.cause)) {
			if err := b.causeAndCure(ctx, name, f, s); err != nil {
				fmt.Fprintf(b.out, "%s: FAILED: %.2000v\n", f.cause, err)
				failures = errors.Join(failures, fmt.Errorf("%s failed", f.cause))
			}
		}
	}
	return failures
}

func (b *bench) causeAndCure(ctx context.Context, name string, f fault, s setting) error {
	before, err := b.explainUnder(ctx, name, s.flags, f, false)
	if err != nil {
		return err
	}
	if len(before.Findings) == 0 || before.Findings[0].Cause != f.cause {
		return errors.New("it is not ranked first")
	}
	first := before.Findings[0]
	fmt.Fprintf(b.out, "  Evidence: %s\n  Change: %s\n  Cost: %s\n", first.EvidenceText, first.Remedy, first.Cost)
	cure := s.flags
	if match := advisedFlags.FindStringSubmatch(first.Remedy); match != nil {
		cure += " " + strings.ReplaceAll(match[1], " to ", " ")
	}
	after, err := b.explainUnder(ctx, name, *cmp.Or(s.cure, &cure), f, true)
	for _, left := range after.Findings {
		if left.Cause == f.cause {
			return errors.New("the remedy does not remove it")
		}
	}
	return err
}

func (b *bench) explainUnder(
	ctx context.Context, name, flags string, f fault, mended bool,
) (e recorded.Explanation, err error) {
	engine, err := startReal(ctx, name, flags)
	if err != nil {
		return e, err
	}
	defer func() { err = errors.Join(err, engine.Stop(context.WithoutCancel(ctx))) }()
	proxy, model, stop, err := b.startProxyToReal(ctx, engine.URL)
	if err != nil {
		return e, err
	}
	defer stop()
	l := &load{proxy: proxy.address, engine: strings.TrimPrefix(engine.URL, "http://"), model: model, mended: mended}
	if err := errors.Join(l.alone(ctx), f.traffic(l, ctx)); err != nil {
		return e, err
	}
	wait(ctx, 3*time.Second) // for the last sample
	if err := errors.Join(proxy.awaitRecords(int(l.sent.Load())), proxy.ask("explain", &e)); err != nil {
		return e, err
	}
	fmt.Fprintf(b.out, "%s, mended %t, with %q: %d requests took %.1f s, and %.1f%% is unexplained\n", f.cause, mended,
		flags, e.Requests, e.Breakdown.TotalMS()/1000, 100*e.Breakdown.MS("unexplained")/e.Breakdown.TotalMS())
	for i, found := range e.Findings {
		fmt.Fprintf(b.out, "  %d. %s\n", i+1, found.Text)
	}
	return e, nil
}
