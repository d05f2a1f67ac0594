package planfile

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/analysis/forecast"
	"github.com/streamgauge/streamgauge/internal/input/settings"
)

// AddQuestionFlags defines what a forecast is asked. The API takes the same as parameters.
func AddQuestionFlags(flags *pflag.FlagSet, q *forecast.Question) {
	flags.Var(settings.Repeated(func(text string) error { return readSLO(&q.SLO, text) }), "slo",
		"the `LIMITS` that 95% of requests must keep, like first_output=2s,itl=50ms (default: twice today's p95)")
	flags.Var(settings.Parsed(&q.Scale, "", speed), "scale", "what if the load is `N` times today's")
	flags.Var(settings.Parsed(&q.Engines, "", settings.ParseCount), "engines",
		"what if `N` such engines share it, each conversation staying on one")
	flags.Var(settings.Parsed(&q.Slots, "", settings.ParseCount), "slots", "what if `N` requests can run at once")
	flags.Var(settings.Size(&q.CacheTokens, ""), "cache-tokens", "what if the cache holds so many `TOKENS`")
	flags.StringVar(&q.Fix, "fix", "", "what if the finding of this `CAUSE` is fixed, such as system_changed")
	flags.Var(settings.Parsed(&q.Spread, "", func(text string) (time.Duration, error) {
		d, err := duration(text)
		return time.Duration(d), err
	}), "spread", "added load begins up to this `DURATION` after the traffic that it copies (default 1m)")
}
