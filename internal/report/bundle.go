package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/runs/bundle"
)

// Bundle writes what verifying a bundle found, and with a ledger what was redacted.
func (p Page) Bundle(v bundle.Verdict, ledger *bundle.Ledger) {
	if v.Verified {
		p.heading("The bundle is intact: its seal and the hashes of %s match", plural(v.Files, "file"))
	} else {
		p.heading("The bundle fails verification")
	}
	p.field("SHA-256", v.SHA256)
	p.known("made by streamgauge", cmp.Or(v.Version, unknown))
	if v.Recipe != nil {
		p.field("recipe", v.Recipe.Name)
		p.field("digest of its bytes", v.Recipe.Raw)
		p.known("digest of its values", textOf(v.Recipe.Parsed))
	}
	if ledger != nil {
		counts := map[string]int{}
		for _, r := range ledger.Redactions {
			counts[r.Kind] += r.Count
		}
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(counts)) {
			kinds = append(kinds, fmt.Sprintf("%s (%s)", kind, plural(counts[kind], "place")))
		}
		p.field("redacted", cmp.Or(strings.Join(kinds, ", "), "nothing"))
	}
	if len(v.Runs) > 0 {
		p.section("Runs")
	}
	for _, run := range v.Runs {
		switch {
		case !run.Recomputed:
			p.bullet(doubt, "%s: NOT recomputed. It was imported without records, "+
				"so its figures are only its file's word.", run.ID)
		case run.Differences > 0:
			p.bullet(bad, "%s: %s from what its %s give.",
				run.ID, plural(run.Differences, "difference"), plural(run.Records, "record"))
		default:
			p.bullet(good, "%s: every figure follows from its %s.", run.ID, plural(run.Records, "record"))
		}
	}
	if len(v.Problems) > 0 {
		p.section("Problems")
	}
	for _, problem := range v.Problems {
		p.bullet(bad, "%s", problem)
	}
}
