package compare

import "math"

// Lead says how far to trust first place.
type Lead struct {
	// Over is the configuration in second place.
	Over  string    `json:"over"`
	Basis LeadBasis `json:"basis"`
	// Change is from the second's figure to the first's, over the cells that both
	// have. It is nil for a lead that does not rest on speed.
	Change *float64 `json:"change"`
}

// LeadBasis is what a lead rests on.
type LeadBasis string

// The bases.
const (
	LeadClear       LeadBasis = "clear"
	LeadWithinNoise LeadBasis = "within_noise"
	LeadUntested    LeadBasis = "untested" // 3% or more, but with under three repeats
	LeadByGates     LeadBasis = "gates"    // the second failed more of them
	LeadByCells     LeadBasis = "cells"    // the second is ranked in fewer of them
)

// leadOf tests first against second. Any two of the rivals could have come out
// on top, so the test is corrected for the number of pairs.
func leadOf(first, second string, contests []contest, rivals int) *Lead {
	var ahead, behind []sample
	by, inPairs := rankedBy(contests[0][0].suite), true
	for _, c := range contests {
		if a, b := c.find(first), c.find(second); a >= 0 && b >= 0 {
			ahead, behind = append(ahead, c[a].sample(by)), append(behind, c[b].sample(by))
			inPairs = inPairs && paired(c[a].step, c[b].step)
		}
	}
	lead := &Lead{Over: second, Basis: LeadUntested}
	if len(ahead) == 0 {
		return lead
	}
	change := changeOf(by, meanOver(behind), meanOver(ahead), inPairs)
	lead.Change = change.Change
	switch {
	case change.Change == nil:
	case change.Verdict == Better && *change.PValue < risk/float64(rivals*(rivals-1)/2):
		lead.Basis = LeadClear
	case change.PValue != nil || change.loss() > -margin:
		lead.Basis = LeadWithinNoise
	}
	return lead
}

// meanOver takes the geometric mean over cells, repeat by repeat if they have as many.
func meanOver(cells []sample) sample {
	all, weight := sample{pooled: new(1.0)}, 1/float64(len(cells))
	for range cells[0].logs() {
		all.repeats = append(all.repeats, 1)
	}
	for _, s := range cells {
		*all.pooled *= math.Pow(*s.value(), weight)
		if len(s.logs()) != len(all.repeats) {
			all.repeats = nil
		}
		for i := range all.repeats {
			all.repeats[i] *= math.Pow(s.repeats[i], weight)
		}
	}
	return all
}
