//go:build unix

package e2e

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// replayed is a run with the records that the data directory has of it.
type replayed struct {
	replay.Run
	t       *testing.T
	records []meter.Record
}

func runReplay(t *testing.T, code int, args string) replayed {
	t.Helper()
	dataDir, r := t.TempDir(), replayed{t: t}
	r.Run = resultWithCode[replay.Run](t, code, dataDir, strings.Fields("replay "+args)...)
	r.records = result[store.Page](t, dataDir, "requests", "--run", r.ID, "--limit", "1000").Requests
	if r.Status != replay.StatusCompleted {
		t.Fatalf("the run is %s", r.Status)
	}
	return r
}

// observed returns the sorted sizes and hits that the engine reported for so many valid attempts.
func (r replayed) observed(name string, attempts []replay.Attempt, want int) (sizes []int, hits []float64) {
	r.t.Helper()
	for _, a := range attempts {
		at := slices.IndexFunc(r.records, func(record meter.Record) bool { return record.ID == a.ID })
		if at < 0 || a.Failure != "" || r.records[at].PromptTokens == nil {
			r.t.Fatalf("%s: attempt %+v failed, or has no record with a size", name, a)
		}
		if sizes = append(sizes, *r.records[at].PromptTokens); r.records[at].PrefixCacheHit != nil {
			hits = append(hits, *r.records[at].PrefixCacheHit)
		}
	}
	if len(sizes) != want {
		r.t.Fatalf("%s has %d attempts, want %d", name, len(sizes), want)
	}
	slices.Sort(sizes)
	slices.Sort(hits)
	r.t.Logf("%s: sizes %v, hits %.4f", name, slices.Compact(slices.Clone(sizes)), slices.Compact(slices.Clone(hits)))
	return sizes, hits
}

func (r replayed) checkSizes(name string, size replay.Size, sizes []int) {
	r.t.Helper()
	if slack := max(size.TargetTokens/100, 16); sizes[0] < size.TargetTokens-slack || slices.Max(sizes) > size.TargetTokens+slack {
		r.t.Errorf("%s: sizes %v are not within %d tokens", name, sizes, slack)
	}
	is(r.t, name+" size_verified", size.SizeVerified, true)
}

// checkHits requires every request to be cold, or their mean to be warm.
func (r replayed) checkHits(name string, hits []float64, want int, warm bool) {
	r.t.Helper()
	var sum float64
	for _, hit := range hits {
		sum += hit
	}
	if len(hits) != want || (warm && sum < 0.9*float64(want)) || (!warm && slices.Max(hits) >= 0.05) {
		r.t.Errorf("%s: hits are %v, want %d with warm = %v", name, hits, want, warm)
	}
}

func (r replayed) warns(code string) bool {
	return slices.ContainsFunc(r.Warnings, func(w meter.Warning) bool { return w.Code == code })
}

func TestReplayContextOnRealEngines(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, _, url string) {
		// The model recites a script, so it misses every needle.
		r := runReplay(t, 1, "context --contexts 2k,4k --upstream "+url)
		if len(r.Rungs) != 2 || r.Rungs[0].TargetTokens != 2048 || r.Rungs[1].TargetTokens != 4096 || r.UsableContextTokens != nil {
			t.Fatalf("rungs %v, usable context %v", r.Rungs, r.UsableContextTokens)
		}
		for _, rung := range r.Rungs {
			name := rung.String()
			sizes, hits := r.observed(name+" cold", rung.ColdAttempts, 3)
			r.checkSizes(name, rung.Size, sizes)
			r.checkHits(name+" cold", hits, 3, false)
			// A follow-up adds new tokens, so what it reuses is set against the first turn.
			longer, hits := r.observed(name+" cached", rung.CachedAttempts, 3)
			if len(hits) != 3 || hits[0]*float64(longer[0]) < 0.9*float64(slices.Max(sizes)) {
				t.Errorf("%s: follow-ups of %v tokens had hits %v", name, longer, hits)
			}
			is(t, name+" cold_verified", rung.ColdVerified, true)
			is(t, name+" cached_verified", rung.CachedVerified, true)
			is(t, name+" output_fixed", rung.OutputFixed, true)
		}
		var checks []string
		for _, c := range r.Checks {
			checks = append(checks, c.Name+" "+string(c.Status))
		}
		if got := strings.Join(checks, ", "); got != "requests passed, needle failed, needle failed, thinking passed" {
			t.Errorf("the checks are %s", got)
		}
	})
}

// eachCell runs the capacity suite, and checks what holds with and without a cache.
func eachCell(t *testing.T, url string, check func(r replayed, c *replay.Cell, hits []float64)) replayed {
	r := runReplay(t, 0, "capacity --contexts 2k --concurrency 1,4 --cache cold,warm --requests 8 --output-tokens 64 --upstream "+url)
	var names []string
	for _, c := range r.Cells {
		names = append(names, c.String())
		sizes, hits := r.observed(c.String(), c.Attempts, 8)
		r.checkSizes(c.String(), c.Size, sizes)
		is(t, c.String()+" output_fixed", c.OutputFixed, true)
		if !c.Eligible || c.ThroughputTokS == nil {
			t.Errorf("%s has no throughput", c)
		}
		check(r, c, hits)
	}
	if got := strings.Join(names, ", "); got != "2k cold x1, 2k warm x1, 2k cold x4, 2k warm x4" {
		t.Errorf("the cells are %s", got)
	}
	return r
}

func TestReplayCapacityOnRealEngines(t *testing.T) {
	realEngines(t, "_URL", func(t *testing.T, _, url string) {
		eachCell(t, url, func(r replayed, c *replay.Cell, hits []float64) {
			r.checkHits(c.String(), hits, 8, c.Cache == replay.CacheWarm)
			is(t, c.String()+" cache_verified", c.CacheVerified, true)
		})
	})
}

func TestReplayCapacityOnRealEnginesWithTheCacheOff(t *testing.T) {
	realEngines(t, "_NO_CACHE_URL", func(t *testing.T, _, url string) {
		silent := isOldVLLM(url)
		r := eachCell(t, url, func(r replayed, c *replay.Cell, hits []float64) {
			if silent {
				if len(hits) > 0 || c.CacheVerified != nil {
					t.Errorf("%s has hits %v or a verdict, though the engine reports none", c, hits)
				}
				return
			}
			r.checkHits(c.String(), hits, 8, false)
			is(t, c.String()+" cache_verified", c.CacheVerified, c.Cache == replay.CacheCold)
			if split := slices.Collect(maps.Keys(c.FiguresByHit)); c.Cache == replay.CacheWarm && !slices.Equal(split, []string{"cold"}) {
				t.Errorf("%s is split into %v", c, split)
			}
		})
		if r.warns("cache_unverified") != silent || r.warns("cache_mismatch") == silent {
			t.Errorf("the warnings are %v", r.Warnings)
		}
	})
}

func TestSIGINTKeepsWhatARunHadFinished(t *testing.T) {
	engine, held := must(sim.New(sim.Config{PrefillRate: 1e7, DecodeRate: 1e4})), make(chan struct{}, 1)
	// Only the second cell's prompts are this long.
	const long = 16 << 10
	holding := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength < long || !strings.HasSuffix(r.URL.Path, "/completions") {
			engine.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body) // only then does a departure show
		held <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(holding.Close)
	dataDir := t.TempDir()
	cmd := streamgauge(t, dataDir, strings.Fields("replay capacity --contexts 256,8k --concurrency 1 --requests 3 --format json --upstream "+holding.URL)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	await(t, "the second cell", func() bool { return len(held) > 0 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	var printed replay.Run
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 3 || json.Unmarshal([]byte(stdout.String()), &printed) != nil {
		t.Fatalf("%v:\n%s%s", cmd.ProcessState, &stdout, &stderr)
	}
	for _, run := range []replay.Run{printed, result[replay.Run](t, dataDir, "runs", "show", printed.ID)} {
		if run.Status != replay.StatusInterrupted || run.Cells[0].Valid != 3 || !run.Cells[0].Eligible || run.Cells[1].Attempted != 0 {
			t.Errorf("the run is %s, with %+v and %+v", run.Status, run.Cells[0].Counts, run.Cells[1].Counts)
		}
	}
	if list := result[runs.List](t, dataDir, "runs", "list").Runs; len(list) != 1 || list[0].Status != replay.StatusInterrupted {
		t.Errorf("the list is %+v", list)
	}
}
