package runfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// screening is the capacity cells of several configurations.
type screening struct {
	Scope *string        `json:"scope"`
	Rows  []screeningRow `json:"rows" need:"true"`
}

type screeningRow struct {
	// Artifact is a file's name, and all that tells the configuration and cache state.
	Artifact         string   `json:"artifact" need:"true"`
	Valid            *int     `json:"valid" need:"true"`
	Attempted        *int     `json:"attempted" need:"true"`
	Failed           *int     `json:"failed"`
	Eligible         *bool    `json:"eligible" need:"true"`
	Concurrency      int      `json:"concurrency" need:"true"`
	RequestedContext int      `json:"requested_context" need:"true"`
	WordsPolicy      *string  `json:"controlled_output_policy"`
	DecodeTokS       *float64 `json:"decode_tok_s_p50"`
	ThroughputTokS   *float64 `json:"throughput_tok_s"`
	FirstOutputMS    *float64 `json:"time_to_first_output_p50_ms"`
	TTFTMS           *float64 `json:"ttft_p50_ms"`
	E2EMS            *float64 `json:"e2e_p50_ms"`
	OutputTokens     *float64 `json:"completion_tokens_mean"`
	PromptTokens     *float64 `json:"prompt_tokens_mean"`
	CacheHit         *float64 `json:"prefix_cache_hit_avg"`
	CanariesPassed   *int     `json:"request_canary_passed"`
	WordsAdherence   *float64 `json:"controlled_output_exact_adherence_rate"`
}

// artifactName captures the arm, the workload, any rate and the cache state.
var artifactName = regexp.MustCompile(
	`([^/\\]+?)(?:-(strict\d+(?:-n\d+)?|n\d+))?-ctx\d+-c\d+(?:-rate(\d[\d.]*))?-(cold|warm|shared)(?:\.[A-Za-z.]+)?$`)

func (s *screening) toRun(run *replay.Run) error {
	if len(s.Rows) == 0 {
		return errors.New("rows is empty")
	}
	run.Suite = replay.SuiteCapacity
	for i, row := range s.Rows {
		c, err := row.cell()
		if err != nil {
			return fmt.Errorf("rows[%d] %w", i, err)
		}
		run.Cells = append(run.Cells, c)
		addOnce(&run.Plan.Contexts, c.TargetTokens)
		addOnce(&run.Plan.Concurrency, c.Concurrency)
		addOnce(&run.Plan.Cache, c.Cache)
		run.Plan.Canary = run.Plan.Canary || c.CanariesPassed != nil
	}
	warnOfCache(run)
	warnOfScreening(run)
	return nil
}

func (row screeningRow) cell() (*replay.Cell, error) {
	name, valid, attempted := artifactName.FindStringSubmatch(row.Artifact), *row.Valid, *row.Attempted
	switch {
	case name == nil:
		return nil, fmt.Errorf("has the artifact %.120q, which tells no configuration and cache state: "+
			"name it like NAME-ctx4096-c4-cold.json", row.Artifact)
	case valid > attempted || (row.Failed != nil && *row.Failed != attempted-valid):
		return nil, fmt.Errorf("has %d valid and %d failed of %d attempted, which do not add up",
			valid, orZero(row.Failed), attempted)
	case *row.Eligible && (valid == 0 || valid < attempted):
		return nil, fmt.Errorf("is eligible with %d valid of %d attempted", valid, attempted)
	case orZero(row.CacheHit) > 1 || orZero(row.WordsAdherence) > 1:
		return nil, errors.New("has a hit or adherence rate above 1: write a share, not a percentage")
	}
	c := &replay.Cell{
		Configuration:      strings.TrimSuffix(name[1]+"/"+name[2], "/"),
		Size:               sizeOf(row.RequestedContext, nil, row.PromptTokens),
		Concurrency:        row.Concurrency,
		Cache:              replay.Cache(name[4]),
		Counts:             countsOf(valid, attempted),
		Eligible:           *row.Eligible,
		PrefixCacheHitMean: row.CacheHit, CanariesPassed: row.CanariesPassed, WordsAdherence: row.WordsAdherence,
		Figures: medians(valid, map[string]*float64{
			"decode_tok_s":            row.DecodeTokS,
			"time_to_first_output_ms": row.FirstOutputMS,
			"ttft_ms":                 row.TTFTMS,
			"e2e_ms":                  row.E2EMS,
		}),
		Intervals: map[string]replay.Interval{}, Attempts: []replay.Attempt{},
	}
	if rate, err := strconv.ParseFloat(name[3], 64); err == nil {
		c.Rate = &rate
	}
	means := map[string]*float64{
		"output_tokens":    row.OutputTokens,
		"prompt_tokens":    row.PromptTokens,
		"prefix_cache_hit": row.CacheHit,
	}
	for field, mean := range means {
		if mean != nil {
			c.Figures[field] = meter.Figure{N: valid, Mean: mean}
		}
	}
	c.ValidTokS = row.ThroughputTokS
	if c.Eligible {
		c.ThroughputTokS = row.ThroughputTokS
	}
	if mean := orZero(row.OutputTokens); mean != math.Round(mean) {
		c.OutputFixed = new(false)
	}
	// How much of a shared prompt was meant to hit is not in the file.
	if hit := row.CacheHit; hit != nil && c.Cache != replay.CacheShared {
		cold := c.Cache == replay.CacheCold && *hit < coldHit
		warm := c.Cache == replay.CacheWarm && *hit >= warmHit
		c.CacheVerified = new(cold || warm)
	}
	return c, nil
}

func countCells(run *replay.Run, counts func(*replay.Cell) bool) (n int) {
	for _, c := range run.Cells {
		if counts(c) {
			n++
		}
	}
	return n
}

func warnOfCache(run *replay.Run) {
	warm := func(c *replay.Cell) bool { return c.Cache == replay.CacheWarm }
	notWarm := func(c *replay.Cell) bool { return warm(c) && isFalse(c.CacheVerified) }
	if wrong := countCells(run, notWarm); wrong > 0 {
		none := countCells(run, func(c *replay.Cell) bool {
			return warm(c) && isFalse(c.CacheVerified) && *c.PrefixCacheHitMean < coldHit
		})
		warn(run, "cache_mismatch",
			"%s of %d had a mean hit under 90%%, and %d of them had no hits to speak of (under 5%%). "+
				"Their figures are not those of a warm cache.",
			english.Plural(wrong, "warm cell", ""), countCells(run, warm), none)
	}
	notCold := func(c *replay.Cell) bool { return !warm(c) && isFalse(c.CacheVerified) }
	if wrong := countCells(run, notCold); wrong > 0 {
		warn(run, "cache_not_cold", "%s had a mean hit of 5%% or more, which flatters the figures.",
			english.Plural(wrong, "cold cell", ""))
	}
	unverified := func(c *replay.Cell) bool { return c.Valid > 0 && c.CacheVerified == nil }
	if unknown := countCells(run, unverified); unknown > 0 {
		warn(run, "cache_unverified", "The cache state of %s is only a name: no hit rate bears it out.",
			english.Plural(unknown, "cell", ""))
	}
}

func warnOfScreening(run *replay.Run) {
	var sizes []string
	var lengths []float64
	for _, target := range slices.Sorted(slices.Values(run.Plan.Contexts)) {
		offTarget := func(c *replay.Cell) bool { return c.TargetTokens == target && isFalse(c.SizeVerified) }
		if at := slices.IndexFunc(run.Cells, offTarget); at >= 0 {
			actual := formatCount(*run.Cells[at].ActualTokens)
			sizes = append(sizes, formatCount(target)+" tokens were really about "+actual)
		}
	}
	if sizes != nil {
		warn(run, "size_missed", "Prompts missed their size: %s.", english.WordSeries(sizes, "and"))
	}
	for _, c := range run.Cells {
		if mean := c.Figures["output_tokens"].Mean; mean != nil {
			lengths = append(lengths, *mean)
		}
	}
	if len(lengths) > 0 && slices.Max(lengths) > 1.03*slices.Min(lengths) {
		warn(run, "output_not_fixed",
			"A cell's mean reply has from %s to %s tokens, so throughput follows answer length as well as speed.",
			formatCount(slices.Min(lengths)), formatCount(slices.Max(lengths)))
	}
	if failed := countCells(run, func(c *replay.Cell) bool { return c.Valid < c.Attempted }); failed > 0 {
		warn(run, "failures_unexplained",
			"Requests failed in %s, and the file gives no reasons. Any times there are of the survivors.",
			english.Plural(failed, "cell", ""))
	}
	few := "Its cells have"
	if n := countCells(run, func(c *replay.Cell) bool { return c.Attempted < 20 }); n > 0 {
		few = fmt.Sprintf("%d of %d cells have under 20 requests, and all have", n, len(run.Cells))
	}
	warn(run, "few_samples", "%s one figure each and no repeats, so a difference of a few percent may be noise.", few)
	warn(run, "identity_unknown",
		"Configurations are known only by name. They may differ in engine, model and quantisation at once.")
}

func (s *screening) fromRuns(entries []Entry) error {
	var ids []string
	for _, e := range entries {
		if len(e.Cells) == 0 || e.Cells[0].Cache == replay.CacheTraffic {
			return fmt.Errorf("a screening lists capacity cells, and run %s has none: give runs of `replay capacity`",
				e.ID)
		}
		ids = append(ids, e.ID)
		for _, c := range e.Cells {
			s.Rows = append(s.Rows, screeningRowOf(e.Run, c))
		}
	}
	s.Scope = new("From the streamgauge runs " + strings.Join(ids, ", ") +
		". An artifact names a cell, and is no file.")
	return nil
}

func screeningRowOf(run *replay.Run, c *replay.Cell) screeningRow {
	arm, workload, _ := strings.Cut(c.Configuration, "/")
	if arm == "" {
		arm = strings.NewReplacer("/", "_", `\`, "_").Replace(cmp.Or(run.Identity.Labels[labelConfiguration], run.ID))
	}
	if run.Plan.WordsPolicy == "strict" {
		workload = fmt.Sprintf("strict%d", run.Plan.Words)
	}
	policy, load := "observe", fmt.Sprintf("c%d", c.Concurrency)
	if strings.HasPrefix(workload, "strict") {
		policy = "strict"
	}
	if c.Rate != nil {
		load += "-rate" + strconv.FormatFloat(*c.Rate, 'f', -1, 64)
	}
	f := c.Figures
	name := strings.TrimSuffix(arm+"-"+workload, "-")
	return screeningRow{
		Artifact: fmt.Sprintf("capacity/%s-ctx%d-%s-%s.json", name, c.TargetTokens, load, c.Cache),
		Valid:    &c.Valid, Attempted: &c.Attempted, Failed: new(c.Attempted - c.Valid), Eligible: &c.Eligible,
		Concurrency: c.Concurrency, RequestedContext: c.TargetTokens, WordsPolicy: &policy,
		DecodeTokS: f["decode_tok_s"].P50, ThroughputTokS: c.ThroughputTokS,
		FirstOutputMS: f["time_to_first_output_ms"].P50, TTFTMS: f["ttft_ms"].P50, E2EMS: f["e2e_ms"].P50,
		OutputTokens: f["output_tokens"].Mean, PromptTokens: f["prompt_tokens"].Mean, CacheHit: c.PrefixCacheHitMean,
		CanariesPassed: c.CanariesPassed, WordsAdherence: c.WordsAdherence,
	}
}
