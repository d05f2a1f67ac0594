package report

import (
	"cmp"
	"io"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// runRow is a cell, one cache state of a rung, or a check.
type runRow struct {
	RunID         string            `json:"run_id"`
	Suite         replay.Suite      `json:"suite"`
	RunStatus     replay.Status     `json:"run_status"`
	Configuration string            `json:"configuration"`
	Model         *string           `json:"model"`
	Labels        map[string]string `json:"labels"`
	Kind          string            `json:"kind"`
	Name          string            `json:"name"`

	TargetTokens  *int         `json:"target_tokens"`
	ActualTokens  *int         `json:"actual_tokens"`
	Concurrency   *int         `json:"concurrency"`
	Rate          *float64     `json:"rate"`
	Cache         replay.Cache `json:"cache"`
	CacheVerified *bool        `json:"cache_verified"`
	replay.Counts
	Eligible         *bool    `json:"eligible"`
	ThroughputTokS   *float64 `json:"throughput_tok_s"`
	RequestsS        *float64 `json:"requests_s"`
	SLOMet           *float64 `json:"slo_met"`
	GoodputRequestsS *float64 `json:"goodput_requests_s"`

	Status   replay.CheckStatus `json:"status"`
	PassRate *float64           `json:"pass_rate"`
	Detail   string             `json:"detail"`

	Figures    meter.Figures `json:"figures"`
	FirstAudio *float64      `json:"figures.voice.time_to_first_audio_ms.p50"`
	VoiceTurn  *float64      `json:"figures.voice.turn_ms.p50"`
}

// RunsCSV writes a row for each cell and check, and two for each rung: cold and cached.
func RunsCSV(w io.Writer, runs []*replay.Run) error {
	write, err := CSV[runRow](w)
	for _, run := range runs {
		for _, row := range rowsOf(run) {
			row.RunID, row.Suite, row.RunStatus = run.ID, run.Suite, run.Status
			row.Model, row.Labels = run.Identity.Model, run.Identity.Labels
			row.Configuration = cmp.Or(row.Configuration, run.Identity.Labels["configuration"])
			if err == nil {
				err = write(row)
			}
		}
	}
	return err
}

// countsOf falls back on the figures for an imported rung, which lists no attempts.
func countsOf(attempts []replay.Attempt, figures meter.Figures) replay.Counts {
	if len(attempts) == 0 {
		n := figures[firstOutput.Field].N
		return replay.Counts{Attempted: n, Valid: n}
	}
	counts := replay.Counts{Attempted: len(attempts), Failures: map[string]int{}}
	for _, a := range attempts {
		if a.Failure == "" {
			counts.Valid++
		} else {
			counts.Failures[a.Failure]++
		}
	}
	return counts
}

func rowsOf(run *replay.Run) (rows []runRow) {
	for _, c := range run.Cells {
		rows = append(rows, runRow{
			Kind: "cell", Name: c.String(), Configuration: c.Configuration,
			TargetTokens: &c.TargetTokens, ActualTokens: c.ActualTokens,
			Concurrency: &c.Concurrency, Rate: c.Rate, Cache: c.Cache, CacheVerified: c.CacheVerified,
			Counts: c.Counts, Eligible: &c.Eligible,
			ThroughputTokS: c.ThroughputTokS, RequestsS: c.RequestsS,
			SLOMet: c.SLOMet, GoodputRequestsS: c.GoodputRequestsS, Figures: c.Figures,
		})
	}
	for _, r := range run.Rungs {
		cold := runRow{Kind: "rung", Name: r.String(), TargetTokens: &r.TargetTokens, ActualTokens: r.ActualTokens}
		cached := cold
		cold.Counts, cached.Counts = countsOf(r.ColdAttempts, r.Cold), countsOf(r.CachedAttempts, r.Cached)
		cold.Cache, cold.CacheVerified, cold.Figures = replay.CacheCold, r.ColdVerified, r.Cold
		cached.Cache, cached.CacheVerified, cached.Figures = "cached", r.CachedVerified, r.Cached
		rows = append(rows, cold, cached)
	}
	for _, c := range run.Checks {
		rows = append(rows, runRow{
			Kind: "check", Name: c.String(), TargetTokens: c.TargetTokens, Counts: c.Counts,
			Status: c.Status, PassRate: c.PassRate, Detail: c.Detail,
			Figures:    c.Figures,
			FirstAudio: c.Figures["voice.time_to_first_audio_ms"].P50,
			VoiceTurn:  c.Figures["voice.turn_ms"].P50,
		})
	}
	return rows
}
