package runfile

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// candidate is a digest of several runs on one configuration.
type candidate struct {
	Schema       *string `json:"schema"`
	Candidate    *string `json:"candidate"`
	Profile      *string `json:"profile"`
	EvidenceRoot *string `json:"evidence_root"`
	RecipeParsed *string `json:"recipe_semantic_digest"`
	RecipeRaw    *string `json:"registry_digest"`
	Startup      struct {
		Window         *int     `json:"max_model_len"`
		KVCacheGiB     *float64 `json:"available_kv_cache_gib"`
		KVCacheTokens  *int     `json:"gpu_kv_cache_tokens"`
		Attention      *string  `json:"target_attention_backend"`
		KVType         *string  `json:"target_kv_cache_dtype"`
		DraftKVType    *string  `json:"draft_kv_cache_dtype"`
		Interpretation *string  `json:"interpretation"`
	} `json:"startup"`
	Gates struct {
		FunctionPassed  *int `json:"functional_observations_passed"`
		ReasoningPassed *int `json:"reasoning_observations_passed"`
		// These two are ours. Without them a failed gate would only be a smaller number.
		FunctionFailed  int     `json:"functional_observations_failed,omitzero"`
		ReasoningFailed int     `json:"reasoning_observations_failed,omitzero"`
		VisionPassed    *int    `json:"vision_attempts_passed"`
		VisionAttempts  *int    `json:"vision_attempts"`
		CPUOverlap      *bool   `json:"cpu_test_overlap"`
		Interpretation  *string `json:"timing_interpretation"`
	} `json:"functional_gates"`
	Capacity candidateCapacity `json:"capacity"`
	Quality  struct {
		Suite          *string        `json:"suite"`
		PassedAttempts *int           `json:"passed_attempts"`
		Attempts       *int           `json:"attempts"`
		PassedItems    *int           `json:"passed_checks"`
		Items          *int           `json:"checks"`
		FinishReasons  map[string]int `json:"finish_reason_counts"`
		Status         string         `json:"status"`
		Scope          *string        `json:"scope"`
	} `json:"quality_diagnostic"`
	Boundary struct {
		Window         *int    `json:"configured_max_model_len"`
		CapacityInput  *string `json:"capacity_input"`
		Retrieval      *string `json:"near_limit_retrieval"`
		HigherContexts *string `json:"higher_contexts"`
		Authorized     bool    `json:"promotion_authorized"`
		Evidence       *string `json:"evidence"`
		Budget         *int    `json:"completion_budget"`
	} `json:"context_boundary"`
	Review struct {
		Path   *string `json:"path"`
		SHA256 *string `json:"sha256"`
	} `json:"independent_source_review"`
	Ledger   json.RawMessage `json:"redaction_ledger"`
	Promoted bool            `json:"promoted"`
}

type candidateCapacity struct {
	Workload       *string  `json:"workload"`
	Attempted      *int     `json:"attempted_requests"`
	Passes         *int     `json:"strict_passes"`
	Failures       *int     `json:"strict_failures"`
	Eligible       *bool    `json:"aggregate_throughput_eligible"`
	TTFTMS         *float64 `json:"ttft_p50_ms"`
	DecodeTokS     *float64 `json:"decode_tok_s_p50"`
	ThroughputTokS *float64 `json:"throughput_tok_s"`
	Condition      *string  `json:"execution_condition"`
}

// numbersIn returns what a pattern's groups capture in a sentence, or nil. A # stands for a count.
func numbersIn(sentence *string, pattern string) (numbers []int) {
	const count = `\b(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})\b`
	expanded := strings.NewReplacer("C#", `\bC(\d{1,9})\b`, "#", count).Replace(pattern)
	match := regexp.MustCompile("(?i)" + expanded).FindStringSubmatch(orZero(sentence))
	for i := 1; i < len(match); i++ {
		n, _ := strconv.Atoi(strings.ReplaceAll(match[i], ",", "")) // it is at most nine digits
		numbers = append(numbers, n)
	}
	return numbers
}

// rangeIn reads the actual prompt sizes that a sentence gives.
func rangeIn(sentence *string, n int) (size meter.Figure) {
	if sizes := numbersIn(sentence, `actual\D*#\s*[-–]\s*#`); sizes != nil {
		size = meter.Figure{N: n, Min: asFloat(&sizes[0]), Max: asFloat(&sizes[1])}
	}
	return size
}

func (d *candidate) toRun(run *replay.Run) error {
	g, q := d.Gates, d.Quality
	var v validation
	for field, score := range map[string][2]*int{
		"functional_gates.vision_attempts": {g.VisionPassed, g.VisionAttempts},
		"capacity.attempted_requests":      {d.Capacity.Passes, d.Capacity.Attempted},
		"quality_diagnostic.attempts":      {q.PassedAttempts, q.Attempts},
		"quality_diagnostic.checks":        {q.PassedItems, q.Items},
	} {
		v.require((score[0] == nil) == (score[1] == nil),
			"%s and the number that passed must both be given, or neither", field)
		v.require(orZero(score[0]) <= orZero(score[1]), "%s is %d, but %d passed",
			field, orZero(score[1]), orZero(score[0]))
	}
	v.require(orZero(q.Items) <= 1e6, "quality_diagnostic.checks is over a million")
	if v.err != nil {
		return v.err
	}
	run.Suite, run.Identity.Window = replay.SuiteGates, cmp.Or(d.Startup.Window, d.Boundary.Window)
	setLabels(run, map[string]*string{
		labelConfiguration: d.Candidate,
		labelProfile:       d.Profile,
		labelRecipeParsed:  d.RecipeParsed,
		labelRecipeRaw:     d.RecipeRaw,
	})
	run.Plan.AnswerTokens = orZero(d.Boundary.Budget)
	d.Capacity.addCell(run, d.Boundary.CapacityInput)
	addCheck(run, "function", "function", orZero(g.FunctionPassed), orZero(g.FunctionPassed)+g.FunctionFailed)
	addCheck(run, "thinking", "thinking", orZero(g.ReasoningPassed), orZero(g.ReasoningPassed)+g.ReasoningFailed)
	if score := numbersIn(d.Boundary.Retrieval, `#\s*(?:/|of)\s*#`); score != nil {
		c := addCheck(run, "retrieval", "retrieval", score[0], score[1])
		c.Figures = meter.Figures{"prompt_tokens": rangeIn(d.Boundary.Retrieval, score[1])}
		if c.Status == replay.CheckPassed {
			run.EffectiveContextTokens = asInt(c.Figures["prompt_tokens"].Min)
		}
	} else if d.Boundary.Retrieval != nil {
		warn(run, "not_understood", "No score could be read in near_limit_retrieval, which says: %.200s",
			*d.Boundary.Retrieval)
	}
	addCheck(run, "vision", "vision", orZero(g.VisionPassed), orZero(g.VisionAttempts))
	quality := addCheck(run, "quality", "quality", orZero(q.PassedAttempts), orZero(q.Attempts))
	if status := replay.CheckStatus(q.Status); status == replay.CheckPassed || status == replay.CheckFailed {
		quality.Status = status
	}
	if orZero(q.Items) > 0 {
		quality.Items = itemsOf(*q.PassedItems, *q.Items)
	}
	d.addWarnings(run, quality)
	return nil
}

// itemsOf gives Clopper and Pearson's 95% interval, as the gates do.
func itemsOf(passed, distinct int) *replay.Items {
	items := &replay.Items{Distinct: distinct, Passed: passed, High: 1}
	yes, no := float64(passed), float64(distinct-passed)
	if yes > 0 {
		items.Low = distuv.Beta{Alpha: yes, Beta: no + 1}.Quantile(0.025)
	}
	if no > 0 {
		items.High = distuv.Beta{Alpha: yes + 1, Beta: no}.Quantile(0.975)
	}
	return items
}

func (c candidateCapacity) addCell(run *replay.Run, input *string) {
	size, clients := numbersIn(c.Workload, `nominal #`), numbersIn(c.Workload, `C#`)
	if c.Attempted == nil {
		return
	} else if size == nil || clients == nil {
		warn(run, "not_understood",
			"The capacity figures are left out, "+
				"since their workload names no size and concurrency like \"nominal 4096 context, C1\".")
		return
	}
	valid, workload := *c.Passes, strings.ToLower(orZero(c.Workload))
	cell := &replay.Cell{
		Size: replay.Size{TargetTokens: size[0]}, Concurrency: clients[0], Cache: replay.CacheCold,
		Counts: countsOf(valid, *c.Attempted), Eligible: orZero(c.Eligible), ValidTokS: c.ThroughputTokS,
		Figures:   medians(valid, map[string]*float64{"ttft_ms": c.TTFTMS, "decode_tok_s": c.DecodeTokS}),
		Intervals: map[string]replay.Interval{}, Attempts: []replay.Attempt{},
	}
	for _, cache := range []replay.Cache{replay.CacheWarm, replay.CacheShared} {
		if strings.Contains(workload, string(cache)+" cache") {
			cell.Cache = cache
		}
	}
	if cell.Eligible {
		cell.ThroughputTokS = c.ThroughputTokS
	}
	if actual := rangeIn(input, valid); actual.Min != nil {
		cell.Figures["prompt_tokens"] = actual
		least, most := sizeOf(size[0], nil, actual.Min), sizeOf(size[0], nil, actual.Max)
		cell.SizeVerified = new(*least.SizeVerified && *most.SizeVerified)
	}
	if length := numbersIn(c.Workload, `# completion tokens`); length != nil {
		cell.Figures["output_tokens"] = meter.Figure{N: valid, Mean: asFloat(&length[0])}
	}
	plan := &run.Plan
	if words := numbersIn(c.Workload, `# exact`); words != nil {
		plan.Words, plan.WordsPolicy = words[0], "strict"
	}
	plan.Contexts = size
	plan.Concurrency = clients
	plan.Cache = []replay.Cache{cell.Cache}
	plan.Canary = strings.Contains(workload, "canary")
	run.Cells = append(run.Cells, cell)
}

func (d *candidate) addWarnings(run *replay.Run, quality *replay.Check) {
	for _, c := range run.Cells {
		if actual := c.Figures["prompt_tokens"]; isFalse(c.SizeVerified) {
			warn(run, "size_missed", "Prompts of %s tokens were really %s to %s.",
				formatCount(c.TargetTokens), formatCount(*actual.Min), formatCount(*actual.Max))
		}
		warn(run, "cache_unverified",
			"The file has no cache hit rate, so that the capacity prompts were %s is unverified.", c.Cache)
	}
	if run.Plan.Words > 0 {
		warn(run, "output_repetitive",
			"The capacity replies were a set number of words. Repetitive text flatters speculative decoding.")
	}
	if items := quality.Items; items != nil && items.Distinct < 100 {
		warn(run, "few_items",
			"Quality's %d of %d attempts are %d distinct questions, "+
				"so the share that would pass may be as low as %.0f%%.",
			quality.Valid, quality.Attempted, items.Distinct, 100*items.Low)
	}
	if d.Gates.FunctionPassed != nil {
		warn(run, "items_unknown",
			"The functional and reasoning counts do not say how many were distinct. Where no failures are given, "+
				"none are assumed.")
	}
	if strings.Contains(orZero(d.Boundary.Retrieval), "buckets") {
		warn(run, "retrieval_pooled",
			"The retrieval score pools several prompt sizes, so only a part of it is from near the limit.")
	}
	if orZero(d.Gates.CPUOverlap) {
		warn(run, "host_busy", "The gates ran beside other work on the host, so they are no evidence of speed.")
	}
	if d.Promoted || d.Boundary.Authorized {
		warn(run, "promotion_claimed",
			"The file says that promotion was authorised or done. That is someone's decision, "+
				"and no result of this run.")
	}
	warn(run, "identity_unverified",
		"The file is a digest: the runs and the recipe that it names are not in it, and were not checked.")
}
