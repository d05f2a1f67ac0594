package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/runs/tune"
	"github.com/streamgauge/streamgauge/replay"
)

// A space is the settings that a grid tries all of, and that a tuning is held to.
type space struct {
	// poor is one slot with the cache off, and fixed goes with every point.
	poor, fixed string
	cache       [2]string
	ranges      []string
	kept        string
}

var spaces = map[string]space{
	llama: {
		poor: "--parallel 1 --no-cache-prompt", fixed: "--kv-unified", cache: [2]string{"--cache-prompt", "--no-cache-prompt"},
		ranges: []string{"parallel=1,2,4,8", "slot-prompt-similarity=0.1,0.9", "batch-size=128,512,2048"},
		kept:   "cache-ram,ubatch-size",
	},
	vllm: {
		poor:   "--max-num-seqs 1 --no-enable-prefix-caching",
		cache:  [2]string{"--enable-prefix-caching", "--no-enable-prefix-caching"},
		ranges: []string{"max-num-seqs=1,2,4,8", "max-num-batched-tokens=128,512,2048"},
	},
}

// tune records agents on a poor start and tunes from there. It then measures every point of the
// same ranges, and tunes again from the best.
func (b *bench) tune(ctx context.Context, args []string) error {
	name := args[0]
	if err := checkEngineName(name); err != nil {
		return err
	}
	s := spaces[name]
	var recorded served
	err := withReal(ctx, name, s.poor, func(url string) (err error) {
		recorded, err = b.serveConversations(ctx, url, busyAgents())
		return err
	})
	if err != nil {
		return err
	}
	tuned, err := b.tuneFrom(ctx, recorded.dataDir, s, realCommand(name, s.poor+" "+s.fixed))
	if err != nil {
		return err
	}
	began := time.Now()
	points, err := b.grid(ctx, recorded.dataDir, name, s, tuned.Plan)
	if err != nil {
		return err
	}
	took := time.Since(began)
	for _, run := range points {
		fmt.Fprintf(b.out, "  %5.0f ms  %s\n", medianOf(run), run.Identity.Labels["configuration"])
	}
	fmt.Fprintf(b.out, "The grid of %d took %s, and the tuning %.0f%% of that.\n",
		len(points), took.Round(time.Second), 100*tuned.Seconds/took.Seconds())
	if err := b.inRounds(ctx, recorded.dataDir, tuned.Plan, points[0].Identity.Command, tuned.Command); err != nil {
		return err
	}
	_, err = b.tuneFrom(ctx, recorded.dataDir, s, points[0].Identity.Command)
	return err
}

// inRounds sets the tuned command against the grid's best afresh, since that was also the luckiest.
func (b *bench) inRounds(ctx context.Context, dataDir string, traffic replay.Plan, best, tuned []string) error {
	result, err := b.screen(ctx, dataDir, traffic,
		configuration("best", best)+configuration("tuned", tuned)+"rounds: 3\n")
	medians := map[string][]float64{}
	for _, run := range result {
		name := run.Identity.Labels["configuration"]
		medians[name] = append(medians[name], medianOf(run))
	}
	fmt.Fprintf(b.out, "In rounds the best took %.0f ms and the tuned %.0f ms: %+.0f%%.\n", medians["best"],
		medians["tuned"], 100*(stat.GeometricMean(medians["tuned"], nil)/stat.GeometricMean(medians["best"], nil)-1))
	return err
}

func configuration(name string, command []string) string {
	written, _ := json.Marshal(command) // it is a list of strings
	return fmt.Sprintf("- name: %s\n  command: %s\n", name, written)
}

// screen gives the runs that completed.
func (b *bench) screen(ctx context.Context, dataDir string, traffic replay.Plan, all string) ([]*replay.Run, error) {
	plan := fmt.Sprintf("suites: [{suite: traffic, since: %q, until: %q, max_idle: 2s}]\nconfigurations:\n%s",
		traffic.Since.Format(time.RFC3339Nano), traffic.Until.Format(time.RFC3339Nano), all)
	file := filepath.Join(b.dir, "screening.yaml")
	var result runs.Result
	err := errors.Join(os.WriteFile(file, []byte(plan), 0o600),
		b.answer(ctx, &result, "replay", "plan", file, "--data-dir", dataDir))
	return slices.DeleteFunc(result.Runs, func(run *replay.Run) bool { return run.Status != replay.StatusCompleted }), err
}

// busyAgents are four that hardly pause, for three turns.
func busyAgents() (all []conversation) {
	system := prose(systemWords)
	for i := range time.Duration(4) {
		c := conversation{at: i * time.Second, system: system}
		for range 3 {
			c.turns = append(c.turns, question{between(70, 90), between(12, 20), between(time.Second/5, time.Second)})
		}
		all = append(all, c)
	}
	return all
}

func (b *bench) tuneFrom(ctx context.Context, dataDir string, s space, command []string) (r tune.Result, err error) {
	args := []string{"tune", "--data-dir", dataDir, "--budget", b.duration.String(), "--gates", "json_schema"}
	for _, values := range s.ranges {
		args = append(args, "--range", values)
	}
	if s.kept != "" {
		args = append(args, "--keep", s.kept)
	}
	if err := b.answer(ctx, &r, slices.Concat(args, []string{"--"}, command)...); err != nil {
		return r, err
	}
	fmt.Fprintf(b.out, "From %s, in %.0f s: improved %t. %s\n",
		strings.Join(command[4:], " "), r.Seconds, r.Improved, r.Reason)
	for _, trial := range r.Trials {
		written, _ := json.Marshal(trial) // it was JSON
		fmt.Fprintf(b.out, "  %s\n", written)
	}
	if g := r.Gain; g != nil {
		fmt.Fprintf(b.out, "  %.0f ms to %.0f ms, %+.0f%% (%+.0f%% to %+.0f%%)\n",
			*g.Baseline, *g.Candidate, 100**g.Change, 100**g.Low, 100**g.High)
	}
	return r, nil
}

// grid gives a run for each point, the best first.
func (b *bench) grid(ctx context.Context, dataDir, name string, s space, traffic replay.Plan) ([]*replay.Run, error) {
	var plan string
	for _, cache := range s.cache {
		plan += configuration(cache[2:], realCommand(name, s.fixed+" "+cache)) + "  grid:\n"
		for _, text := range s.ranges {
			flag, values, _ := strings.Cut(text, "=")
			plan += fmt.Sprintf("    --%s: [%s]\n", flag, values)
		}
	}
	points, err := b.screen(ctx, dataDir, traffic, plan)
	if err != nil || len(points) == 0 {
		return nil, errors.Join(err, errors.New("no point of the grid was measured"))
	}
	slices.SortFunc(points, func(a, b *replay.Run) int { return int(medianOf(a) - medianOf(b)) })
	return points, nil
}

func medianOf(run *replay.Run) float64 { return *run.Cells[0].Figures["e2e_ms"].P50 }
