package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// forecast records each workload, prints what is forecast of it, and only then measures that.
func (b *bench) forecast(ctx context.Context, args []string) error {
	if err := checkEngineName(args[0]); err != nil {
		return err
	}
	for _, w := range workloads {
		if len(args) == 1 || slices.Contains(args[1:], w.name) {
			if err := b.checkForecasts(ctx, args[0], w); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	return nil
}

func (b *bench) checkForecasts(ctx context.Context, engine string, w workload) error {
	traffic, err := w.make(b.duration)
	if err != nil {
		return err
	}
	slots := strconv.Itoa(w.otherSlots)
	var today served
	var twice, resized forecast.Answer
	err = withReal(ctx, engine, "", func(url string) (err error) {
		if today, err = b.serveConversations(ctx, url, traffic); err != nil {
			return err
		}
		ask := []string{"forecast", "--data-dir", today.dataDir, "--scale", "2"}
		err = errors.Join(b.answer(ctx, &twice, ask...), b.answer(ctx, &resized, append(ask, "--slots", slots)...))
		if err != nil || twice.Backtest == nil {
			return errors.Join(err, fmt.Errorf("there is no forecast: %v", twice.Holes))
		}
		for _, a := range []forecast.Answer{twice, resized} {
			written, _ := json.Marshal([]any{a.Fit, a.Forecast, a.MaxLoad}) // it was JSON
			fmt.Fprintf(b.out, "%s, written down at %s: %s\n", w.name, time.Now().Format(time.TimeOnly), written)
		}
		b.printBacktest(w.name, twice.Backtest)
		doubled, err := b.serveConversations(ctx, url, withCopy(traffic))
		if err != nil {
			return err
		}
		b.printCheck(w.name+", 2x", twice.Forecast, today, doubled)
		return b.checkMaxLoad(ctx, w.name, url, today.dataDir, twice)
	})
	if err != nil {
		return err
	}
	flags := map[string]string{llama: "--kv-unified --parallel ", vllm: "--max-num-seqs "}[engine] + slots
	return withReal(ctx, engine, flags, func(url string) error {
		doubled, err := b.serveConversations(ctx, url, withCopy(traffic))
		if err == nil {
			b.printCheck(w.name+", 2x, slots "+slots, resized.Forecast, today, doubled)
		}
		return err
	})
}

// served is live traffic as it was recorded.
type served struct {
	dataDir string
	figures meter.Figures
	// fit shows how fast the machine was.
	fit *forecast.Fit
}

func (b *bench) serveConversations(ctx context.Context, url string, all []conversation) (s served, err error) {
	proxy, model, stop, err := b.startProxyToReal(ctx, url)
	if err != nil {
		return s, err
	}
	defer stop()
	if _, err := generateText(ctx, strings.TrimPrefix(url, "http://"), model, 20, 8); err != nil { // a warm-up
		return s, err
	}
	requests, err := converse(ctx, proxy.address, model, all)
	if err != nil {
		return s, err
	}
	var summary store.Summary
	var fitted forecast.Answer
	err = errors.Join(proxy.awaitRecords(requests), proxy.ask("summary", &summary), proxy.ask("forecast", &fitted))
	return served{proxy.dataDir, summary.Figures, fitted.Fit}, err
}

// answer runs a command of the program for its JSON.
func (b *bench) answer(ctx context.Context, into any, command ...string) error {
	end := slices.Index(append(slices.Clone(command), "--"), "--")
	command = slices.Insert(slices.Clone(command), end, "--format=json")
	cmd := exec.CommandContext(ctx, b.program, command...)
	var said strings.Builder
	cmd.Env, cmd.Stderr = withoutSettings(), &said
	out, err := cmd.Output()
	if json.Unmarshal(out, into) != nil {
		return fmt.Errorf("%s gave no answer (%w): %s", command[0], err, said.String())
	}
	return nil
}

func (b *bench) printBacktest(name string, t *forecast.Backtest) {
	fmt.Fprintf(b.out, "| %s, backtest of %d", name, t.Requests)
	for _, trial := range []*forecast.Trial{t.FirstOutput.P50, t.FirstOutput.P95, t.E2E.P50, t.E2E.P95} {
		if trial != nil {
			fmt.Fprintf(b.out, " | %s", errorOf(&trial.Estimate, trial.Observed))
		}
	}
	fmt.Fprintln(b.out, " |")
}

// printCheck gives each error, and in brackets that of twice today's figure. Last is how the engine's speed had moved.
func (b *bench) printCheck(name string, o *forecast.Outlook, today, measured served) {
	fmt.Fprintf(b.out, "| %s", name)
	check := func(e *forecast.Estimate, today, measured *float64) {
		if today != nil && measured != nil {
			fmt.Fprintf(b.out, " | %s (%+.0f%%)", errorOf(e, *measured), 100*(2**today / *measured - 1))
		}
	}
	for i, p := range []forecast.Percentiles[forecast.Estimate]{o.FirstOutput, o.E2E} {
		field := []string{"time_to_first_output_ms", "e2e_ms"}[i]
		check(p.P50, today.figures[field].P50, measured.figures[field].P50)
		check(p.P95, today.figures[field].P95, measured.figures[field].P95)
	}
	if from, to := today.fit, measured.fit; to != nil && from.PrefillTokS != nil && to.PrefillTokS != nil {
		fmt.Fprintf(b.out, " | prefill %+.0f%%, decode %+.0f%%",
			100*(*to.PrefillTokS / *from.PrefillTokS - 1), 100*(from.StepMS/to.StepMS-1))
	}
	fmt.Fprintln(b.out, " |")
}

// errorOf marks a result outside the interval with an exclamation mark.
func errorOf(e *forecast.Estimate, measured float64) string {
	if e == nil {
		return "none"
	}
	text := fmt.Sprintf("%+.0f%%", 100*(e.Value/measured-1))
	if measured < e.Low || measured > e.High {
		text += "!"
	}
	return text
}

func (b *bench) checkMaxLoad(ctx context.Context, name, url, dataDir string, a forecast.Answer) error {
	if a.MaxLoad == nil {
		fmt.Fprintf(b.out, "%s: the most load is not forecast\n", name)
		return nil
	}
	slo := fmt.Sprintf("first_output=%s,e2e=%s", time.Duration(a.SLO.FirstOutput), time.Duration(a.SLO.E2E))
	var run replay.Run
	err := b.answer(ctx, &run, "replay", "traffic", "--data-dir", dataDir, "--upstream", "check="+url,
		"--since", "1d", "--scale", "2", "--spread", "1m", "--slo", slo, "--find-max")
	if err != nil || len(run.MaxLoads) == 0 {
		return errors.Join(err, errors.New("the search has no result"))
	}
	found := 0
	if run.MaxLoads[0].Concurrency != nil {
		found = *run.MaxLoads[0].Concurrency
	}
	fmt.Fprintf(b.out, "%s: within %s, %.0f whole copies were forecast (%.2f, from %.2f to %.2f) and the search found %d;",
		name, slo, math.Floor(a.MaxLoad.Value), a.MaxLoad.Value, a.MaxLoad.Low, a.MaxLoad.High, found)
	for _, c := range run.Cells {
		if c.SLOMet != nil {
			fmt.Fprintf(b.out, " at %d, %.0f%% met it;", c.Concurrency, 100**c.SLOMet)
		}
	}
	fmt.Fprintln(b.out)
	return nil
}
