package planfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/input/units"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/replay"
)

var errTraceOnServer = errors.New("a server reads no file that a plan names: " +
	"replay a trace with --upstream, or choose it in the dashboard")

func addTrafficFlags(flags *pflag.FlagSet, p *replay.Plan, dir string) {
	since := func(text string) (time.Time, error) {
		t, err := units.ParseTime(text, time.Now())
		// Ended here, the window is the same for every upstream and configuration.
		if now := time.Now().UTC(); p.Until.IsZero() && t.Before(now) {
			p.Until = now
		}
		return t.UTC(), err
	}
	until := func(text string) (time.Time, error) {
		t, err := units.ParseEnd(text, p.Since, time.Now())
		return t.UTC(), err
	}
	flags.Var(settings.Parsed(&p.Since, "", since), "since",
		"replay the live traffic from this `TIME` on: 2h, today, 14:30 or 2026-03-01T14:30")
	flags.Var(settings.Parsed(&p.Until, "", until), "until", "only what came before this `TIME`")
	flags.StringVar(&p.Client, "client", "", "only this client's, by `NAME`")
	flags.StringVar(&p.Conversation, "conversation", "", "only this conversation, by `ID`")
	flags.StringVar(&p.Recording.Model, "from-model", "", "only what asked for the model of this `NAME`")
	flags.StringVar(&p.Recording.Upstream, "from-upstream", "", "only what went to the upstream of this `NAME`")
	flags.Var(settings.Parsed(&p.Agents, "", settings.ParseCount), "agents",
		"replay `N` made-up coding agents, with no recording")
	flags.Var(settings.Parsed(&p.Turns, "", settings.ParseCount), "turns", "give each agent `N` turns (default 8)")
	flags.Var(settings.Parsed(&p.OutputTokens, "", optionalSize), "output-tokens",
		"the `TOKENS` of an agent's replies (default 128)")
	flags.Var(settings.Repeated(func(path string) (err error) {
		switch {
		case trace.IsUpload(path):
		case dir == "":
			return errTraceOnServer
		case !filepath.IsAbs(path):
			path, err = filepath.Abs(filepath.Join(dir, path))
		}
		p.Trace = append(p.Trace, path)
		return err
	}), "trace", "replay a `FILE` or folder of Mooncake, WEKA, Azure, BurstGPT, Bailian or OpenAI batch requests")
	flags.Var(settings.Parsed(&p.Limit, "", settings.ParseCount), "limit", "take only the first `N` requests")
	flags.Var(settings.Parsed(&p.Scale, "", settings.ParseCount), "scale", "run `N` independent copies at once")
	flags.Var(settings.Parsed(&p.Spread, "", duration), "spread",
		"begin the copies' conversations up to this `DURATION` later, as other users would (default 1s)")
	flags.Var(settings.Parsed(&p.Speed, "", speed), "speed", "divide every pause by this `FACTOR`")
	flags.Var(settings.Parsed(&p.MaxIdle, "", duration), "max-idle", "first cut longer pauses to this `DURATION`")
	flags.Var(settings.Parsed(&p.Repeat, "", settings.ParseCount), "repeat",
		"replay it `N` times, with fresh text, and give intervals")
	addSLOFlag(flags, p)
	flags.BoolVar(&p.FindMax, "find-max", false,
		"search for the most agents or copies at which 95% of attempts meet --slo")
}

func speed(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "x"), 64)
	if err != nil || !(n > 0) {
		return 0, fmt.Errorf("%q is not a factor: write it like 2 or 0.5", text)
	}
	return n, nil
}
