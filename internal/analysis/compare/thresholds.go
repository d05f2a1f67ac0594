package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/meter"
)

// Thresholds say what makes a summary fail. The zero value never does.
type Thresholds []threshold

type threshold struct {
	given string
	bound float64
	// floor says that more is better.
	floor bool
	// of gives nil for what was not measured.
	of    func(meter.Summary) *float64
	write func(float64) string
}

var (
	summaryFigures = []figure{firstOutput, firstVisible, decode, endToEnd}
	statistics     = map[string]func(meter.Figure) *float64{
		"mean": func(f meter.Figure) *float64 { return f.Mean },
		"p50":  func(f meter.Figure) *float64 { return f.P50 },
		"p95":  func(f meter.Figure) *float64 { return f.P95 },
		"p99":  func(f meter.Figure) *float64 { return f.P99 },
	}
)

// Set adds a list like "first_output.p95=2s,decode=20,errors=1%".
func (t *Thresholds) Set(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		one, err := parseThreshold(strings.TrimSpace(name), strings.TrimSpace(value))
		if err != nil {
			return err
		}
		one.given = strings.TrimSpace(item)
		*t = append(*t, one)
	}
	return nil
}

// String and Type complete a flag's value.
func (*Thresholds) String() string { return "" }
func (*Thresholds) Type() string   { return "list" }

func parseThreshold(name, value string) (threshold, error) {
	switch name {
	case "errors":
		return shareThreshold(name, value, false, errorShare)
	case "cache_hit":
		return shareThreshold(name, value, true, func(s meter.Summary) *float64 { return s.PrefixCacheHitWeighted })
	}
	flag, which, _ := strings.Cut(name, ".")
	at := slices.IndexFunc(summaryFigures, func(f figure) bool { return f.flag == flag })
	statistic := statistics[cmp.Or(which, "p50")]
	switch {
	case at < 0:
		return threshold{}, fmt.Errorf("%q is not first_output, first_visible, e2e, decode, errors or cache_hit: "+
			"write a threshold like first_output.p95=2s", flag)
	case statistic == nil:
		return threshold{}, fmt.Errorf("%q is not mean, p50, p95 or p99", which)
	}
	f := summaryFigures[at]
	t := threshold{floor: f.rate, of: func(s meter.Summary) *float64 { return statistic(s.Figures[f.field]) }}
	if f.rate {
		return rateThreshold(t, name, value)
	}
	bound, err := units.ParseDuration(value)
	if err != nil {
		return t, fmt.Errorf("%s needs the longest time that it allows, like %[1]s=2s or %[1]s=500ms", name)
	}
	t.bound = float64(bound) / float64(time.Millisecond)
	t.write = func(ms float64) string { return (time.Duration(math.Round(ms*1000)) * time.Microsecond).String() }
	return t, nil
}

func rateThreshold(t threshold, name, value string) (threshold, error) {
	if strings.HasSuffix(name, ".p95") || strings.HasSuffix(name, ".p99") {
		return t, fmt.Errorf("%s is among the fastest requests, so it bounds nothing: use p50 or mean", name)
	}
	bound, err := strconv.ParseFloat(value, 64)
	if err != nil || !(bound >= 0) || math.IsInf(bound, 0) {
		return t, fmt.Errorf("%s needs the fewest tokens a second that it allows, like %[1]s=20", name)
	}
	t.bound, t.write = bound, func(rate float64) string { return fmt.Sprintf("%.2f tok/s", rate) }
	return t, nil
}

func shareThreshold(name, value string, floor bool, of func(meter.Summary) *float64) (threshold, error) {
	digits, isPercent := strings.CutSuffix(value, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if !isPercent || err != nil || !(percent >= 0 && percent <= 100) {
		return threshold{}, fmt.Errorf("%s needs a percentage, like errors=1%% or cache_hit=80%%", name)
	}
	write := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	return threshold{bound: percent / 100, floor: floor, of: of, write: write}, nil
}

// errorShare counts no client that left as an error.
func errorShare(s meter.Summary) *float64 {
	if s.Requests == 0 {
		return nil
	}
	errors := s.Requests - s.Outcomes[meter.OutcomeOK] - s.Outcomes[meter.OutcomeClientAbort]
	return new(float64(errors) / float64(s.Requests))
}

// Breaches says why a summary fails, and is empty if it does not. A threshold that cannot be checked fails.
func (t *Thresholds) Breaches(s meter.Summary) (breaches []string) {
	for _, one := range *t {
		switch value := one.of(s); {
		case value == nil:
			breaches = append(breaches, one.given+": too few requests have this figure")
		case *value != one.bound && (*value < one.bound) == one.floor:
			breaches = append(breaches, one.given+": it is "+one.write(*value))
		}
	}
	return breaches
}
