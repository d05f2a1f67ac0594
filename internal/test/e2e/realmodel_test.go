//go:build unix

package e2e

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/doctor"
	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// realModel is a trained model on any engine. What is asked of it is small, since it runs on a CPU.
type realModel struct {
	url, name string
	kind      engine.Kind
}

func TestEveryCommandOnARealModel(t *testing.T) {
	m := realModel{
		url:  fromEnvironment(t, "REAL_MODEL_URL"),
		name: cmp.Or(os.Getenv("STREAMGAUGE_TEST_REAL_MODEL"), "smollm2"),
	}
	planned := result[replay.Run](t, t.TempDir(), "replay", "capacity", "--dry-run", "--upstream", m.url, "--model", m.name)
	if planned.Identity.Engine == nil || planned.Identity.Version == nil {
		t.Fatalf("the engine was not recognised: %s", must(json.Marshal(planned.Identity)))
	}
	m.kind = engine.Kind(*planned.Identity.Engine)
	t.Logf("%s %s", m.kind, *planned.Identity.Version)
	t.Run("doctor", m.doctor)
	t.Run("serve", m.serveAndExplain)
	t.Run("context", m.context)
	t.Run("capacity", m.capacity)
	t.Run("gates", m.gates)
	t.Run("traffic", m.traffic)
}

// Ollama 0.24 has neither cache counts, metrics nor ignore_eos.
func (m realModel) bare() bool { return m.kind == engine.Ollama }

func (m realModel) doctor(t *testing.T) {
	d := result[struct{ Upstreams []doctor.Diagnosis }](t, t.TempDir(),
		"doctor", "--upstream", m.url, "--model", m.name, "--timeout", "10m").Upstreams[0]
	for _, listed := range d.Models {
		if strings.TrimSuffix(listed.ID, ":latest") == m.name && (listed.Window == nil || *listed.Window < 2048) {
			t.Errorf("the window is %s", must(json.Marshal(listed)))
		}
	}
	states := map[string]doctor.State{}
	for _, f := range d.Figures {
		states[f.Fields[0]] = f.State
		if f.State != doctor.Measured && f.Advice == nil {
			t.Errorf("%s is %s, without advice", f.Name, f.State)
		}
	}
	known := func(field string) bool { return states[field] == doctor.Measured || states[field] == doctor.Partly }
	if !known("time_to_first_output_ms") || !known("prompt_tokens") || known("cached_tokens") == m.bare() {
		t.Errorf("the states are %v", states)
	}
}

// turn sends a conversation through the server, and checks the record against the engine's own counts.
func (m realModel) turn(s *server, messages []scriptedMessage) (meter.Record, scriptedMessage) {
	t := s.t
	a := askWithSDK(t, s.baseURL, question{extra: withUsage + noThinking +
		fmt.Sprintf(`,"model":%q,"max_tokens":16,"messages":%s`, m.name, must(json.Marshal(messages)))})
	r := s.record(a.id)
	t.Logf("%q", a.content)
	is(t, "outcome", &r.Outcome, meter.OutcomeOK)
	is(t, "prompt_tokens", r.PromptTokens, int(a.last.Get("usage.prompt_tokens").Int()))
	is(t, "output_tokens", r.OutputTokens, int(a.last.Get("usage.completion_tokens").Int()))
	is(t, "visible_characters", r.VisibleCharacters, len([]rune(a.content)))
	if cached := a.last.Get("usage.prompt_tokens_details.cached_tokens"); cached.Exists() {
		is(t, "cached_tokens", r.CachedTokens, int(cached.Int()))
	}
	return r, scriptedMessage{"assistant", a.content}
}

func (m realModel) serveAndExplain(t *testing.T) {
	s := serve(t, "--upstream", m.url)
	rules := " Request " + rand.Text() + "." + strings.Repeat(" You are a helpful assistant who knows geography.", 30)
	history := []scriptedMessage{{"system", "It is 9:59." + rules}, {"user", "What is the capital of France?"}}
	first, reply := m.turn(s, history)
	if !strings.Contains(reply.Content, "Paris") {
		t.Errorf("the model said %q", reply.Content)
	}
	history = append(history, reply, scriptedMessage{"user", "And what is the capital of Italy?"})
	second, reply := m.turn(s, history)
	history = append(history, reply, scriptedMessage{"user", "And of Spain?"})
	history[0].Content = "It is 10:00." + rules
	third, _ := m.turn(s, history)

	is(t, "the second turn's conversation", second.ConversationID, first.ID)
	is(t, "the third turn's conversation", third.ConversationID, first.ID)
	is(t, "the third turn's cause", &third.Cache.Cause, meter.CauseSystemChanged)
	is(t, "whether that is only predicted", &third.Cache.Predicted, m.bare())
	if !m.bare() {
		is(t, "the second turn's cause", &second.Cache.Cause, meter.CauseHit)
		checkLost(t, third, *second.PromptTokens, 0.2) // an estimate, since the change is much of so short a prompt
	}
	if story := result[explain.Story](t, s.dataDir, "explain", third.ID); !story.BrokeCache || len(story.Remedies) == 0 {
		t.Errorf("explain says %s", must(json.Marshal(story)))
	}
	t.Logf("\n%s", must(streamgauge(t, s.dataDir, "explain", third.ID).Output()))
}

// replay runs a suite, whose exit code must follow its checks: a small model may fail those that grade its answers.
func (m realModel) replay(t *testing.T, args string) replayed {
	t.Helper()
	dataDir, r := t.TempDir(), replayed{t: t}
	// The warm-up grows with the window.
	cmd := streamgauge(t, dataDir, append(strings.Fields("replay "+args),
		"--upstream", m.url, "--model", m.name, "--window", "2k", "--thinking", "off", "--format", "json")...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if json.Unmarshal(out, &r.Run) != nil || r.Status != replay.StatusCompleted {
		t.Fatalf("the run is %q: %v\n%s", r.Status, err, &stderr)
	}
	t.Logf("\n%s", must(streamgauge(t, dataDir, "runs", "show", r.ID).Output()))
	failed := slices.ContainsFunc(r.Checks, func(c *replay.Check) bool { return c.Status == replay.CheckFailed })
	is(t, "the exit code", new(cmd.ProcessState.ExitCode()), map[bool]int{true: 1}[failed])
	if r.Identity.Window == nil {
		t.Error("the engine's window is unknown")
	}
	r.records = result[store.Page](t, dataDir, "requests", "--run", r.ID, "--limit", "0").Requests
	return r
}

// verified checks a verdict that only an engine with cache counts and fixed lengths can earn.
func (m realModel) verified(t *testing.T, name string, verdict *bool) {
	t.Helper()
	if !m.bare() {
		is(t, name, verdict, true)
	} else if verdict != nil {
		t.Errorf("%s is %v, though the engine reports no hits", name, *verdict)
	}
}

// The prompts are long enough that the chat template's own opening, which is always cached, is under 5% of them.
func (m realModel) context(t *testing.T) {
	r := m.replay(t, "context --contexts 768 --requests 1 --output-tokens 8 --answer-tokens 24 --reasoning-headroom 0")
	rung := r.Rungs[0]
	sizes, _ := r.observed("cold", rung.ColdAttempts, 1)
	r.checkSizes("cold", rung.Size, sizes)
	r.observed("cached", rung.CachedAttempts, 1)
	m.verified(t, "cold_verified", rung.ColdVerified)
	m.verified(t, "cached_verified", rung.CachedVerified)
}

func (m realModel) capacity(t *testing.T) {
	r := m.replay(t, "capacity --contexts 768 --concurrency 2 --cache cold,warm --requests 2 --output-tokens 8 "+
		"--sample-engine")
	if len(r.Cells) != 2 {
		t.Fatalf("the cells are %v", r.Cells)
	}
	for _, c := range r.Cells {
		sizes, _ := r.observed(c.String(), c.Attempts, 2)
		r.checkSizes(c.String(), c.Size, sizes)
		m.verified(t, c.String()+" cache_verified", c.CacheVerified)
		if c.ThroughputTokS == nil {
			t.Errorf("%s has no throughput", c)
		}
	}
	sampled := slices.ContainsFunc(r.Samples, func(s replay.Sample) bool {
		return s.Engine != nil && s.Engine.Waiting != nil
	})
	if sampled == m.bare() || r.warns("engine_not_sampled") != m.bare() {
		t.Errorf("the samples are %s, and the warnings %v", must(json.Marshal(r.Samples)), r.Warnings)
	}
	// With a tokenizer nothing is sent to calibrate: two to warm up, two cold, two to prime and two warm.
	if !m.bare() && len(r.records) != 8 {
		t.Errorf("%d requests were sent", len(r.records))
	}
}

func (m realModel) gates(t *testing.T) {
	r := m.replay(t, "gates --gates json_schema,vision --repeat 1 --answer-tokens 128 --reasoning-headroom 0")
	if len(r.Checks) != 2 {
		t.Fatalf("the checks are %v", r.Checks)
	}
	// The engine keeps the reply within the schema, but that does not make so small a model end it.
	if c := r.Checks[0]; len(c.Attempts) != 1 ||
		(c.Status != replay.CheckPassed && c.Attempts[0].Failure != "visible_answer_budget_exhausted") {
		t.Errorf("json_schema is %s: %+v", c.Status, c.Attempts)
	}
	vision := replay.CheckUnsupported
	if m.kind == engine.Ollama { // it answers as if there were no image
		vision = replay.CheckFailed
	}
	is(t, "vision", &r.Checks[1].Status, vision)
}

func (m realModel) traffic(t *testing.T) {
	s := serve(t, "--upstream", m.url)
	history := []scriptedMessage{{"user", commonWords(400) + "\nCount from one to twenty in words."}}
	var recorded []int
	for range 2 {
		r, reply := m.turn(s, history)
		recorded = append(recorded, *r.PromptTokens)
		history = append(history, reply, scriptedMessage{"user", commonWords(80) + "\nNow count on to forty."})
	}
	run := result[replay.Run](t, t.TempDir(), "replay", "traffic", "--since", "1h", "--server", s.admin,
		"--model", m.name, "--window", "2k")
	t.Logf("\n%s", must(streamgauge(t, s.dataDir, "runs", "show", run.ID).Output()))
	cell := run.Cells[0]
	if cell.Valid != len(recorded) {
		t.Fatalf("%d of %d turns were valid", cell.Valid, len(recorded))
	}
	for i, a := range cell.Attempts {
		if size := *s.record(a.ID).PromptTokens; max(size-recorded[i], recorded[i]-size) > 16 {
			t.Errorf("a turn of %d tokens was replayed with %d", recorded[i], size)
		}
	}
	if hit := s.record(cell.Attempts[1].ID).PrefixCacheHit; !m.bare() && (hit == nil || *hit < 0.7) {
		t.Errorf("the second turn's hit is %s", must(json.Marshal(hit)))
	}
}
