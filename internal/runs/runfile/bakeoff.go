package runfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

// bakeoff is a context suite with slots for gates.
type bakeoff struct {
	Context struct {
		CapTokens *int            `json:"cap_tokens"`
		Window    *int            `json:"max_model_len"`
		Targets   []bakeoffTarget `json:"targets" need:"true"`
	} `json:"context"`
	Protocol struct {
		BudgetSemantics    *string  `json:"budget_semantics"`
		LeastRepetitions   *int     `json:"minimum_comparable_repetitions"`
		LeastPassRate      *float64 `json:"minimum_pass_rate"`
		ReasoningHeadroom  *int     `json:"reasoning_headroom_tokens"`
		KeepsFinishReason  *bool    `json:"records_finish_reason"`
		KeepsAnswer        *bool    `json:"records_full_visible_answer"`
		KeepsReasoningData *bool    `json:"records_reasoning_channel_metadata"`
		Repetitions        *int     `json:"repetitions"`
		Version            *int     `json:"version"`
		AnswerTokens       *int     `json:"visible_answer_tokens"`
	} `json:"evaluation_protocol"`
	Failures []bakeoffFailure `json:"failures"`
	Identity struct {
		BaseURL   *string    `json:"base_url"`
		Candidate *string    `json:"candidate_id"`
		Config    *string    `json:"config_id"`
		Engine    *string    `json:"engine"`
		GPU       *string    `json:"gpu"`
		Model     *string    `json:"model"`
		StartedAt *time.Time `json:"started_at"`
	} `json:"identity"`
	Intelligence bakeoffSuite `json:"intelligence"`
	RunID        *string      `json:"run_id"`
	Schema       *string      `json:"schema"`
	Score        struct {
		E2EMS         *float64 `json:"e2e_p50_ms"`
		Intelligence  *float64 `json:"intelligence_pass_rate"`
		Notes         []string `json:"operational_fit_notes"`
		SessionPassed *bool    `json:"session_recall_passed"`
		ThinkingMode  *string  `json:"thinking_mode"`
		ToolPassed    *bool    `json:"tool_call_passed"`
		TTFTMS        *float64 `json:"ttft_p50_ms"`
		UsableContext *int     `json:"usable_context_tokens"`
		VoiceMS       *float64 `json:"voice_latency_ms"`
	} `json:"score_inputs"`
	Selection struct {
		Targets       []int    `json:"context_targets"`
		AlreadyLoaded *bool    `json:"endpoint_already_loaded"`
		Requests      *int     `json:"requests_per_context"`
		Suites        []string `json:"suites"`
	} `json:"selection"`
	Session bakeoffSuite `json:"session"`
	Recipe  struct {
		Ref     *string         `json:"ref"`
		Command json.RawMessage `json:"serve_command"`
	} `json:"source_recipe"`
	Suites   map[string]bakeoffSuite `json:"suites"`
	Thinking bakeoffThinking         `json:"thinking"`
	Timing   struct {
		Chat   bakeoffTiming `json:"chat"`
		WallMS *float64      `json:"wall_ms"`
	} `json:"timing"`
	Tool  bakeoffSuite `json:"tool"`
	Voice struct {
		LLMMS  *float64 `json:"llm_latency_ms"`
		Status string   `json:"status"`
		STTMS  *float64 `json:"stt_latency_ms"`
		TurnMS *float64 `json:"total_turn_latency_ms"`
		TTSMS  *float64 `json:"tts_latency_ms"`
	} `json:"voice"`
}

// bakeoffTarget is one request in a file that we read, and a rung's medians in one that we write.
type bakeoffTarget struct {
	AttemptedTokens     *int     `json:"attempted_context_tokens"`
	CharsPerToken       *float64 `json:"chars_per_token"`
	ClampedTokens       *int     `json:"clamped_tokens"`
	ContentChunks       *float64 `json:"content_chunks"`
	DecodeTokS          *float64 `json:"decode_tok_s"`
	E2EMS               *float64 `json:"e2e_ms"`
	PrefillTokS         *float64 `json:"effective_prefill_tok_s"`
	EstimatedTokens     *int     `json:"estimated_prompt_tokens"`
	GenerationMS        *float64 `json:"generation_ms"`
	InterTokenMS        *float64 `json:"mean_inter_token_latency_ms"`
	OutputTokenSource   *string  `json:"output_token_source"`
	OutputTokens        *float64 `json:"output_tokens"`
	PromptTokens        *float64 `json:"prompt_tokens"`
	ReasoningChunks     *float64 `json:"reasoning_chunks"`
	Status              string   `json:"status" need:"true"`
	TargetTokens        int      `json:"target_tokens" need:"true"`
	FirstOutputMS       *float64 `json:"time_to_first_output_ms"`
	TTFTMS              *float64 `json:"ttft_ms"`
	Usage               usage    `json:"usage"`
	VisibleGenerationMS *float64 `json:"visible_generation_ms"`
}

// fields names the target's values as a record does.
func (t *bakeoffTarget) fields() map[string]**float64 {
	return map[string]**float64{
		"content_chunks":              &t.ContentChunks,
		"reasoning_chunks":            &t.ReasoningChunks,
		"decode_tok_s":                &t.DecodeTokS,
		"e2e_ms":                      &t.E2EMS,
		"effective_prefill_tok_s":     &t.PrefillTokS,
		"generation_ms":               &t.GenerationMS,
		"mean_inter_token_latency_ms": &t.InterTokenMS,
		"output_tokens":               &t.OutputTokens,
		"prompt_tokens":               &t.PromptTokens,
		"time_to_first_output_ms":     &t.FirstOutputMS,
		"ttft_ms":                     &t.TTFTMS,
		"visible_generation_ms":       &t.VisibleGenerationMS,
	}
}

// bakeoffTiming pools the targets.
type bakeoffTiming struct {
	ContentChunks   *float64 `json:"content_chunks"`
	DecodeP50       *float64 `json:"decode_tok_s_p50"`
	DecodeP95       *float64 `json:"decode_tok_s_p95"`
	E2EP50          *float64 `json:"e2e_p50_ms"`
	E2EP95          *float64 `json:"e2e_p95_ms"`
	PrefillP50      *float64 `json:"effective_prefill_tok_s_p50"`
	PrefillP95      *float64 `json:"effective_prefill_tok_s_p95"`
	GenerationP50   *float64 `json:"generation_p50_ms"`
	GenerationP95   *float64 `json:"generation_p95_ms"`
	InterTokenP50   *float64 `json:"mean_inter_token_latency_ms_p50"`
	InterTokenP95   *float64 `json:"mean_inter_token_latency_ms_p95"`
	OutputTokens    *float64 `json:"output_tokens"`
	PromptSamples   int      `json:"prompt_token_samples"`
	PromptTokens    *float64 `json:"prompt_tokens"`
	PromptP50       *float64 `json:"prompt_tokens_p50"`
	PromptP95       *float64 `json:"prompt_tokens_p95"`
	ReasoningChunks *float64 `json:"reasoning_chunks"`
	FirstOutputP50  *float64 `json:"time_to_first_output_p50_ms"`
	FirstOutputP95  *float64 `json:"time_to_first_output_p95_ms"`
	TTFTP50         *float64 `json:"ttft_p50_ms"`
	TTFTP95         *float64 `json:"ttft_p95_ms"`
	TTFTSamples     int      `json:"ttft_samples"`
}

type bakeoffThinking struct {
	Kwargs         json.RawMessage `json:"chat_template_kwargs"`
	Evidence       json.RawMessage `json:"control_evidence"`
	EvidenceSHA256 *string         `json:"control_evidence_sha256"`
	Mechanism      string          `json:"control_mechanism"`
	Requested      json.RawMessage `json:"control_requested"`
	Status         string          `json:"control_status"`
	Mode           string          `json:"mode"`
	Effort         *string         `json:"reasoning_effort"`
	Unsupported    bool            `json:"unsupported"`
}

type bakeoffSuite struct {
	Checks []bakeoffCheck `json:"checks"`
	Status string         `json:"status"`
}

type bakeoffCheck struct {
	ID       string   `json:"id"`
	Status   string   `json:"status"`
	PassRate *float64 `json:"pass_rate"`
}

type bakeoffFailure struct {
	Suite string `json:"suite"`
	Item  string `json:"item"`
	Error string `json:"error"`
}

const passed = string(replay.CheckPassed)

func (b *bakeoff) toRun(run *replay.Run) error {
	id := b.Identity
	run.Suite, run.StartedAt, run.MaxPromptTokens = replay.SuiteContext, orZero(id.StartedAt), b.Context.CapTokens
	if wall := b.Timing.WallMS; wall != nil && id.StartedAt != nil {
		run.EndedAt = new(run.StartedAt.Add(time.Duration(min(*wall, 1e12) * float64(time.Millisecond))))
	}
	run.Identity.URL = strings.TrimSuffix(orZero(id.BaseURL), "/v1")
	run.Identity.Engine, run.Identity.Model, run.Identity.Window = id.Engine, id.Model, b.Context.Window
	setLabels(run, map[string]*string{
		labelConfiguration: id.Config,
		labelCandidate:     id.Candidate,
		labelGPU:           id.GPU,
		labelRecipe:        b.Recipe.Ref,
	})
	plan := &run.Plan
	plan.Model, plan.Requests, plan.OutputTokens = orZero(id.Model), orZero(b.Selection.Requests), new(0)
	plan.AnswerTokens, plan.ReasoningHeadroom = orZero(b.Protocol.AnswerTokens), b.Protocol.ReasoningHeadroom
	switches := map[string]string{"enabled": "on", "disabled": "off"}
	plan.Thinking = cmp.Or(orZero(b.Thinking.Effort), switches[b.Thinking.Mode])

	valid := 0
	for _, t := range b.Context.Targets {
		rung := t.rung()
		run.Rungs, valid = append(run.Rungs, rung), valid+rung.Valid
		addOnce(&plan.Contexts, t.TargetTokens)
	}
	addCheck(run, "requests", "", valid, len(run.Rungs))
	b.Tool.addCheck(run, "tool", "function")
	b.Session.addCheck(run, "session", "session")
	b.Intelligence.addCheck(run, "quality", "quality")
	voice := bakeoffSuite{Status: b.Voice.Status}.addCheck(run, "voice", "voice")
	if v := b.Voice; cmp.Or(v.STTMS, v.LLMMS, v.TTSMS, v.TurnMS) != nil {
		voice.Figures = medians(1, map[string]*float64{
			"voice.stt_ms":  v.STTMS,
			"voice.llm_ms":  v.LLMMS,
			"voice.tts_ms":  v.TTSMS,
			"voice.turn_ms": v.TurnMS,
		})
	}
	for _, name := range slices.Sorted(maps.Keys(b.Suites)) {
		c := b.Suites[name].addCheck(run, "suite_file", "quality")
		c.Detail += " (" + name + ")"
	}
	if n := len(b.Failures); n > 0 {
		c := addCheck(run, "failures", "", 0, n)
		c.Detail = fmt.Sprintf("the file lists %d, the first in %s: %.200s",
			n, b.Failures[0].Suite, b.Failures[0].Error)
	}
	b.addWarnings(run)
	return nil
}

func (t bakeoffTarget) rung() *replay.Rung {
	rung := newRung(sizeOf(t.TargetTokens, t.ClampedTokens, t.PromptTokens), countsOf(0, 1))
	if strings.EqualFold(t.Status, string(replay.CheckNotRun)) {
		rung.Counts = countsOf(0, 0)
	}
	if !strings.EqualFold(t.Status, passed) {
		return rung
	}
	values := map[string]*float64{"cached_tokens": asFloat(t.Usage.Details.CachedTokens)}
	for name, field := range t.fields() {
		values[name] = *field
	}
	if orZero(t.OutputTokenSource) == "content_chunks" {
		values["output_tokens"] = nil // an estimate
	}
	addCacheFigures(values)
	rung.Counts, rung.Cold = countsOf(1, 1), medians(1, values)
	if hit := values["prefix_cache_hit"]; hit != nil {
		rung.ColdVerified = new(*hit < coldHit)
	}
	return rung
}

func (s bakeoffSuite) addCheck(run *replay.Run, name, group string) *replay.Check {
	valid := 0
	for _, c := range s.Checks {
		if c.Status == passed {
			valid++
		}
	}
	c := addCheck(run, name, group, valid, len(s.Checks))
	switch status := replay.CheckStatus(strings.ToLower(s.Status)); status {
	case replay.CheckPassed, replay.CheckFailed, replay.CheckUnsupported:
		if c.Status != status {
			c.Status, c.Detail = status, "so the file says"
		}
	}
	return c
}

func (b *bakeoff) addWarnings(run *replay.Run) {
	for _, rung := range run.Rungs {
		f := rung.Cold
		if isFalse(rung.SizeVerified) {
			warn(run, "size_missed", "The prompt of %s tokens was really %s (%.0f%%).",
				formatCount(rung.TargetTokens), formatCount(*rung.ActualTokens),
				100*float64(*rung.ActualTokens)/float64(rung.TargetTokens))
		}
		claimed, uncached := f["effective_prefill_tok_s"].P50, f["uncached_prefill_tok_s"].P50
		if isFalse(rung.ColdVerified) && claimed != nil && uncached != nil {
			warn(run, "cache_mismatch",
				"The prefill rate of %s tok/s was %s without the cache: %s of the %s tokens (%.0f%%) were cached, "+
					"so the prompt was not cold.",
				formatCount(*claimed), formatCount(*uncached), formatCount(*f["cached_tokens"].P50),
				formatCount(*rung.ActualTokens), 100**f["prefix_cache_hit"].P50)
		}
		first, visible := f["time_to_first_output_ms"].P50, f["ttft_ms"].P50
		if first != nil && visible != nil && *visible > 1.5**first {
			warn(run, "ttft_includes_reasoning",
				"At %s tokens, %.0f%% of ttft_ms is reasoning: the first output came after %s ms, "+
					"and visible text after %s ms.",
				formatCount(rung.TargetTokens), 100*(1 - *first / *visible), formatCount(*first), formatCount(*visible))
		}
	}
	if slices.ContainsFunc(run.Rungs, func(r *replay.Rung) bool { return r.Valid > 0 && r.ColdVerified == nil }) {
		warn(run, "cache_unverified",
			"The file does not say how much of each prompt was cached, so prefill rates may be too high.")
	}
	if orZero(b.Selection.Requests) <= 1 {
		warn(run, "few_samples",
			"Each size rests on one request, so the file's p95 says nothing. Its inter-token latency is a mean, "+
				"and hides stalls.")
	}
	if claimed := b.Score.UsableContext; claimed != nil {
		warn(run, "context_unverified",
			"The file calls %s tokens usable, but shows no check of an answer, so the run claims no usable context.",
			formatCount(*claimed))
	}
	toolNotRun := isFalse(b.Score.ToolPassed) && b.Tool.Status == "not_run"
	sessionNotRun := isFalse(b.Score.SessionPassed) && b.Session.Status == "not_run"
	if toolNotRun || sessionNotRun {
		warn(run, "not_run_as_failed",
			"The file scores tool calls or session recall as false where they were not run. That is no failure.")
	}
	warn(run, "identity_unverified",
		"The engine, GPU, recipe, thinking status and any voice times are the file's word: "+
			"this shape does not show that they were observed.")
}
