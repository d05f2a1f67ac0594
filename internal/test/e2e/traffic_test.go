//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

var keepsAgentsApart = []string{"--slot-prompt-similarity", "0.9"}

// llamaCppInTurns starts llama.cpp behind a queue. Agents that once overlap, as
// they would on a busy machine, get a slot each and stop evicting each other.
func llamaCppInTurns(t *testing.T, flags ...string) string {
	fromEnvironment(t, "LLAMACPP_URL") // only to know that it is installed
	command := append([]string{must(filepath.Abs("testdata/engines/start-llama-server")), launch.PortMark}, flags...)
	engine := must(launch.Start(t.Context(), t.Context(), launch.Command{Args: command, StartupTimeout: 2 * time.Minute}))
	t.Cleanup(func() { _ = engine.Stop(context.Background()) }) // nothing more can be done
	relay, turn := httputil.NewSingleHostReverseProxy(must(url.Parse(engine.URL))), make(chan struct{}, 1)
	relay.Transport = &http.Transport{DisableKeepAlives: true} // llama.cpp closes after a stream
	queue := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn <- struct{}{}
		defer func() { <-turn }()
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/1 always allows it
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(queue.Close)
	return queue.URL
}

// recordAgents has two conversations take turns, each sending its replies back.
func recordAgents(s *server, turns int) (originals []meter.Record) {
	type message struct {
		Role      string          `json:"role"`
		Content   string          `json:"content"`
		ToolCalls json.RawMessage `json:"tool_calls,omitempty"`
	}
	random, vocabulary := rand.New(rand.NewPCG(1, 2)), strings.Fields("the and of to in is that for it with as was on be at by")
	words := func(n int) (text string) {
		for range n {
			text += " " + vocabulary[random.IntN(len(vocabulary))]
		}
		return text
	}
	system := message{Role: "system", Content: words(3000)}
	histories := [][]message{{system, {Role: "user", Content: words(200)}}, {system, {Role: "user", Content: words(250)}}}
	for i := range 2 * turns {
		history := &histories[i%2]
		a := askWithSDK(s.t, s.baseURL, question{extra: withUsage + withTool + noThinking + `,"messages":` + string(must(json.Marshal(*history)))})
		reply, next := message{Role: "assistant", Content: a.content}, message{Role: "user", Content: words(100)}
		if arguments, called := strings.CutPrefix(a.tool, "get_weather"); called {
			reply.ToolCalls = []byte(`[{"id":"1","type":"function","function":{"name":"get_weather","arguments":` + string(must(json.Marshal(arguments))) + `}}]`)
			next.Role = "tool"
		}
		*history, originals = append(*history, reply, next), append(originals, s.record(a.id))
		time.Sleep(400 * time.Millisecond) // a tool runs
	}
	return originals
}

func TestRecordedAgentsReplayAlikeOnLlamaCpp(t *testing.T) {
	for name, flags := range map[string][]string{"default": nil, "kept apart": keepsAgentsApart} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, "--upstream", llamaCppInTurns(t, flags...))
			var sizes, targets []int
			var prompt, cached, worst float64
			for _, r := range recordAgents(s, 5) {
				sizes, prompt, cached = append(sizes, *r.PromptTokens), prompt+float64(*r.PromptTokens), cached+float64(*r.CachedTokens)
			}
			run := result[replay.Run](t, t.TempDir(), "replay", "traffic", "--since", "1h", "--server", s.admin)
			for _, a := range run.Cells[0].Attempts {
				targets, worst = append(targets, a.TargetTokens), max(worst, math.Abs(float64(*s.record(a.ID).PromptTokens)/float64(a.TargetTokens)-1))
			}
			hit := *run.Cells[0].PrefixCacheHitWeighted
			t.Logf("sizes %v are off by at most %.2f%%; the hit was %.3f and is %.3f", sizes, 100*worst, cached/prompt, hit)
			slices.Sort(sizes)
			if slices.Sort(targets); !slices.Equal(targets, sizes) || worst > 0.02 || math.Abs(hit-cached/prompt) > 0.05 {
				t.Errorf("that is too far, with the targets %v", targets)
			}
			is(t, "output_fixed", run.Cells[0].OutputFixed, true)
		})
	}
}

func TestTwoAgentsEvictEachOtherUntilAFlagCuresIt(t *testing.T) {
	const turns, repeats, systemTokens = 7, 8, 3072
	dataDir := t.TempDir()
	runs := result[screened](t, dataDir, "replay", "traffic", "--agents", "2", "--turns", "7", "--repeat", "8", "--output-tokens", "8", "--speed", "20",
		"--upstream", "default="+llamaCppInTurns(t), "--upstream", "cured="+llamaCppInTurns(t, keepsAgentsApart...)).Runs
	for i, want := range []int{0, 2 * (turns - 1) * repeats} {
		reused := 0
		for _, r := range result[store.Page](t, dataDir, "requests", "--run", runs[i].ID, "--limit", "0").Requests {
			if *r.OutputTokens == 8 && *r.CachedTokens > systemTokens+256 {
				reused++
			}
		}
		c := runs[i].Cells[0]
		t.Logf("%s: hit %.3f of a possible %.3f, first output %.0f ms", runs[i].Identity.Upstream,
			*c.PrefixCacheHitWeighted, *runs[i].Plan.Totals.BestCacheHit, *c.Figures["time_to_first_output_ms"].P50)
		if reused != want || c.Valid != 2*turns*repeats {
			t.Errorf("%d of %d turns reused their own history, want %d", reused, c.Valid, want)
		}
	}
	c := result[compare.Comparison](t, dataDir, "compare", runs[0].ID, runs[1].ID).Candidates[0]
	// The flag leaves decode alone, so chance calls that figure worse in about one run in
	// forty, and the whole verdict with it.
	var better []string
	for _, f := range c.Cells[0].Figures {
		t.Logf("%s: %+.1f%%, %s", f.Figure, 100**f.Change, f.Verdict)
		if f.Verdict == compare.Better && f.Confirmed {
			better = append(better, f.Figure)
		}
	}
	if !c.Cells[0].Paired || !slices.Contains(better, "time_to_first_output_ms") || !slices.Contains(better, "e2e_ms") {
		t.Errorf("got %s", must(json.Marshal(c)))
	}
}
