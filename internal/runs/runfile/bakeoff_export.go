package runfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/replay"
)

func (b *bakeoff) fromRuns(entries []Entry) error {
	main := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return len(e.Rungs) == 0 })
	if len(entries) == 1 && entries[0].from(ShapeBakeoff) {
		main = entries
	}
	isCapacity := func(e Entry) bool { return len(e.Rungs) == 0 && e.Suite == replay.SuiteCapacity }
	if len(main) != 1 || slices.ContainsFunc(entries, isCapacity) {
		return errors.New("a bakeoff is one context run with its gates: give one run of `replay context`, " +
			"and any of `replay gates`")
	} else if err := oneSubject(entries); err != nil {
		return err
	}
	run := main[0].Run
	b.Schema, b.RunID = new("anvil-serving.fast-tier-bakeoff/v1"), &run.ID
	b.fillIdentity(run, entries)
	b.Context.CapTokens = run.MaxPromptTokens
	b.Context.Window = run.Identity.Window
	b.Context.Targets = []bakeoffTarget{}
	b.Selection.Targets, b.Selection.AlreadyLoaded = run.Plan.Contexts, new(run.Identity.Command == nil)
	b.Selection.Requests = nilIfZero(run.Plan.Requests * max(run.Plan.Repeat, 1))
	for _, rung := range run.Rungs {
		b.Context.Targets = append(b.Context.Targets, bakeoffTargetOf(rung))
		if n := samples(rung.Cold); n > orZero(b.Selection.Requests) {
			b.Selection.Requests = &n
		}
	}
	p := &b.Protocol
	p.Version, p.LeastRepetitions, p.LeastPassRate, p.Repetitions = new(3), new(3), new(1.0), nilIfZero(run.Plan.Repeat)
	for _, e := range entries {
		if e.Suite == replay.SuiteGates { // both settings are the gates'
			p.LeastPassRate, p.Repetitions = nilIfZero(e.Plan.MinPassRate), nilIfZero(e.Plan.Repeat)
		}
	}
	p.KeepsFinishReason, p.KeepsAnswer, p.KeepsReasoningData = new(true), new(false), new(true)
	p.AnswerTokens, p.ReasoningHeadroom = nilIfZero(run.Plan.AnswerTokens), run.Plan.ReasoningHeadroom
	b.Timing.Chat.pool(b.Context.Targets, main[0].from(ShapeBakeoff))
	thinking := gateOf(entries, func(c *replay.Check) bool { return c.Name == "thinking" })
	b.Thinking.fill(run.Plan.Thinking, thinking)
	b.Score.E2EMS, b.Score.TTFTMS, b.Score.ThinkingMode = b.Timing.Chat.E2EP50, b.Timing.Chat.TTFTP50, &b.Thinking.Mode
	b.Score.UsableContext, b.Score.Notes = run.UsableContextTokens, []string{}
	b.fillGates(entries)
	return nil
}

func (b *bakeoff) fillIdentity(run *replay.Run, entries []Entry) {
	id := &b.Identity
	id.Engine, id.Model, id.GPU = run.Identity.Engine, run.Identity.Model, labelOf(entries, labelGPU)
	id.Config = labelOf(entries, labelConfiguration)
	id.Candidate = labelOf(entries, labelCandidate)
	b.Recipe.Ref = labelOf(entries, labelRecipe)
	if run.Identity.URL != "" {
		id.BaseURL = new(run.Identity.URL + "/v1")
	}
	if len(run.GPUs) > 0 {
		id.GPU = cmp.Or(id.GPU, nilIfZero(run.GPUs[0].Name))
	}
	if !run.StartedAt.IsZero() {
		id.StartedAt = &run.StartedAt
	}
	if run.EndedAt != nil {
		b.Timing.WallMS = new(run.EndedAt.Sub(run.StartedAt).Seconds() * 1000)
	}
	if run.Identity.Command != nil {
		b.Recipe.Command = quote(strings.Join(run.Identity.Command, " "))
	}
}

func bakeoffTargetOf(rung *replay.Rung) bakeoffTarget {
	aim := cmp.Or(rung.ClampedTokens, &rung.TargetTokens)
	t := bakeoffTarget{
		TargetTokens:    rung.TargetTokens,
		ClampedTokens:   aim,
		AttemptedTokens: aim,
		EstimatedTokens: aim,
		Status:          passed,
		Usage:           usageOf(rung.Cold),
	}
	for name, field := range t.fields() {
		*field = rung.Cold[name].P50
	}
	if t.OutputTokens != nil {
		t.OutputTokenSource = new("usage")
	}
	if rung.Attempted == 0 {
		t.Status = string(replay.CheckNotRun)
	} else if rung.Valid < rung.Attempted {
		t.Status = string(replay.CheckFailed)
	}
	return t
}

// pool gives a p95 of under 20 targets only where the shape's own tool would have.
func (chat *bakeoffTiming) pool(targets []bakeoffTarget, anyP95 bool) {
	values := map[string][]float64{}
	for _, t := range targets {
		for name, field := range t.fields() {
			if *field != nil {
				values[name] = append(values[name], **field)
			}
		}
	}
	rank := func(name string, share float64) *float64 {
		sorted := slices.Sorted(slices.Values(values[name]))
		if len(sorted) == 0 || (share > 0.5 && len(sorted) < 20 && !anyP95) {
			return nil
		}
		return &sorted[int(math.Ceil(share*float64(len(sorted))))-1]
	}
	ranks := func(name string) (p50, p95 *float64) { return rank(name, 0.5), rank(name, 0.95) }
	sum := func(name string) (total *float64) {
		for _, value := range values[name] {
			total = new(orZero(total) + value)
		}
		return total
	}
	chat.ContentChunks, chat.ReasoningChunks = sum("content_chunks"), sum("reasoning_chunks")
	chat.OutputTokens, chat.PromptTokens = sum("output_tokens"), sum("prompt_tokens")
	chat.PromptSamples, chat.TTFTSamples = len(values["prompt_tokens"]), len(values["ttft_ms"])
	chat.DecodeP50, chat.DecodeP95 = ranks("decode_tok_s")
	chat.E2EP50, chat.E2EP95 = ranks("e2e_ms")
	chat.PrefillP50, chat.PrefillP95 = ranks("effective_prefill_tok_s")
	chat.GenerationP50, chat.GenerationP95 = ranks("generation_ms")
	chat.InterTokenP50, chat.InterTokenP95 = ranks("mean_inter_token_latency_ms")
	chat.PromptP50, chat.PromptP95 = ranks("prompt_tokens")
	chat.FirstOutputP50, chat.FirstOutputP95 = ranks("time_to_first_output_ms")
	chat.TTFTP50, chat.TTFTP95 = ranks("ttft_ms")
}

// fill calls a switch verified only if a gate saw that very one work.
func (t *bakeoffThinking) fill(thinking string, checks gate) {
	t.Mode, t.Status, t.Unsupported = "default", "requested_unverified", checks.status() == replay.CheckUnsupported
	observed := "reasoning_effort"
	switch thinking {
	case "":
		t.Mechanism, t.Status = "none", "none"
		return
	case "on", "off":
		t.Mechanism = "chat_template_kwargs"
		t.Mode = map[string]string{"on": "enabled", "off": "disabled"}[thinking]
		observed = "thinking"
		t.Kwargs = fmt.Appendf(nil, `{"enable_thinking":%t}`, thinking == "on")
		t.Requested = t.Kwargs
	default:
		t.Mechanism, t.Effort, t.Requested = "reasoning_effort", &thinking, quote(thinking)
	}
	if slices.ContainsFunc(checks, func(c *replay.Check) bool {
		return c.Status == replay.CheckPassed && c.Valid == c.Attempted && strings.Contains(c.Switch, observed)
	}) {
		t.Status = "verified"
	}
}

func (b *bakeoff) fillGates(entries []Entry) {
	named := func(prefix string) gate {
		return gateOf(entries, func(c *replay.Check) bool { return strings.HasPrefix(c.Name, prefix) })
	}
	tool, session, quality, voice := named("tool"), named("session"), named("quality"), named("voice")
	b.Tool = tool.suite()
	b.Session = session.suite()
	b.Intelligence = quality.suite()
	b.Suites = map[string]bakeoffSuite{}
	if own := named("suite_file"); own != nil && !entries[0].from(ShapeBakeoff) {
		b.Suites["suite_file"] = own.suite()
	}
	valid, attempted := quality.score()
	b.Score.ToolPassed = tool.passed()
	b.Score.SessionPassed = session.passed()
	b.Score.Intelligence = ratio(asFloat(valid), asFloat(attempted))
	b.Voice.Status = string(voice.status())
	if voice != nil {
		v, f := &b.Voice, voice[0].Figures
		v.STTMS = f["voice.stt_ms"].P50
		v.LLMMS = f["voice.llm_ms"].P50
		v.TTSMS = f["voice.tts_ms"].P50
		v.TurnMS = f["voice.turn_ms"].P50
		b.Score.VoiceMS = v.TurnMS
	}
	b.Selection.Suites, b.Failures = []string{"context"}, []bakeoffFailure{}
	for i, g := range []gate{tool, session, quality, voice} {
		if g.status() != replay.CheckNotRun {
			b.Selection.Suites = append(b.Selection.Suites, []string{"tool", "session", "intelligence", "voice"}[i])
		}
	}
	for _, c := range gateOf(entries, func(c *replay.Check) bool { return c.Status == replay.CheckFailed }) {
		b.Failures = append(b.Failures, bakeoffFailure{cmp.Or(c.Group, "context"), c.String(), c.Detail})
	}
	for _, e := range entries {
		if e.Status != replay.StatusCompleted {
			cause := cmp.Or(orZero(e.Error), string(e.Status))
			b.Failures = append(b.Failures, bakeoffFailure{string(e.Suite), "run " + e.ID, cause})
		}
	}
}

func (g gate) suite() bakeoffSuite {
	s := bakeoffSuite{Checks: []bakeoffCheck{}, Status: string(g.status())}
	for _, c := range g {
		if c.Attempted > 0 {
			s.Checks = append(s.Checks, bakeoffCheck{c.String(), string(c.Status), c.PassRate})
		}
	}
	return s
}
