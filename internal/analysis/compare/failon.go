package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// FailOn says what makes a comparison fail. The zero value never does, and any
// other fails on a gate that got worse.
type FailOn struct {
	given    bool
	verdicts []Verdict
	limits   []limit
}

// A limit is the largest loss that a figure may show.
type limit struct {
	figure figure
	loss   float64
}

// Set adds a list like "worse" or "first_output=10%,throughput=5%".
func (f *FailOn) Set(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		switch item {
		case "gates":
		case string(Worse):
			f.verdicts = append(f.verdicts, Worse)
		case string(Inconclusive):
			f.verdicts = append(f.verdicts, Worse, Inconclusive)
		default:
			l, err := parseLimit(item)
			if err != nil {
				return err
			}
			f.limits = append(f.limits, l)
		}
	}
	f.given = true
	return nil
}

// String and Type complete a flag's value.
func (*FailOn) String() string { return "" }
func (*FailOn) Type() string   { return "list" }

// Given reports whether anything can fail.
func (f *FailOn) Given() bool { return f.given }

func parseLimit(item string) (limit, error) {
	name, value, _ := strings.Cut(item, "=")
	var names []string
	for _, f := range figures {
		names = append(names, f.flag)
	}
	at := slices.Index(names, name)
	if at < 0 {
		return limit{}, fmt.Errorf("%q is not gates, worse, inconclusive or a limit like decode=5%% on one of %s",
			name, strings.Join(names, ", "))
	}
	digits, isPercent := strings.CutSuffix(value, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	if !isPercent || err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
		return limit{}, fmt.Errorf("%s needs the loss that it allows as a percentage, like %[1]s=5%%", name)
	}
	if figures[at].rate && percent >= 100 {
		return limit{}, fmt.Errorf("%s cannot fall by over 100%%, so give a smaller limit", name)
	}
	return limit{figures[at], percent / 100}, nil
}

// Breaches says why a comparison fails, and is empty if it does not. A limit
// applies to the measured change, and fails where it cannot be checked.
func (f *FailOn) Breaches(comparison Comparison) []string {
	breaches := []string{}
	for _, c := range comparison.Candidates {
		if slices.Contains(f.verdicts, c.Verdict) {
			breaches = append(breaches, fmt.Sprintf("%s: the verdict is %s", c.Name, c.Verdict))
		} else if broken := c.gatesThatAre(Worse); f.given && len(broken) > 0 {
			breaches = append(breaches, fmt.Sprintf("%s: it fails %s", c.Name, series(broken)))
		}
		for _, l := range f.limits {
			for _, breach := range l.breaches(c) {
				breaches = append(breaches, c.Name+": "+breach)
			}
		}
	}
	return breaches
}

func (l limit) breaches(c Candidate) (all []string) {
	const rounding = 1e-9
	found := false
	for _, cell := range c.Cells {
		at := slices.IndexFunc(cell.Figures, func(change Change) bool { return change.figure.flag == l.figure.flag })
		if at < 0 && l.figure == firstVisible && cell.visibleAtOnce {
			at = 0
		}
		if at < 0 {
			continue
		}
		found = true
		if change := cell.Figures[at]; change.Withheld {
			all = append(all, fmt.Sprintf("%s in %s could not be judged", l.figure.flag, cell.Name))
		} else if change.loss() > l.loss+rounding {
			all = append(all, fmt.Sprintf("%s in %s changed by %+.1f%%, beyond the limit of %.4g%%",
				l.figure.flag, cell.Name, *change.Change*100, l.loss*100))
		}
	}
	if !found {
		return []string{l.figure.flag + " was not measured, so its limit cannot be checked"}
	}
	return all
}
