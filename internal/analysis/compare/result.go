package compare

import (
	"slices"

	"github.com/streamgauge/streamgauge/replay"
)

// Result is a comparison, a ranking, or both.
type Result struct {
	*Comparison
	Ranking *Ranking `json:"ranking"`
	// Breaches say why a [FailOn] failed.
	Breaches []string `json:"breaches"`
}

// Judge compares runs with the first, and also ranks three or more
// configurations. A run that holds several can only be ranked.
func Judge(runs []*replay.Run, rankOnly bool) (Result, error) {
	ranking := Rank(runs)
	result := Result{Ranking: &ranking, Breaches: []string{}}
	if rankOnly || slices.ContainsFunc(runs, HoldsSeveral) {
		return result, nil
	}
	comparison, err := Runs(runs)
	if err != nil {
		return Result{}, err
	}
	result.Comparison = &comparison
	if len(ranking.Configurations) < 3 {
		result.Ranking = nil
	}
	return result, nil
}
