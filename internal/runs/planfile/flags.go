// Package planfile reads plans. A setting has one name and one spelling,
// whether it comes as a flag, in a file or over the admin API.
package planfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/replay"
)

// AddFlags adds a flag for each setting of the plan's suite but its upstream.
func AddFlags(flags *pflag.FlagSet, p *replay.Plan) { addFlags(flags, p, ".") }

// addFlags reads files that a plan names from dir, and none if that is empty.
func addFlags(flags *pflag.FlagSet, p *replay.Plan, dir string) {
	switch p.Suite {
	case replay.SuiteGates:
		addGateFlags(flags, p, dir)
	case replay.SuiteTraffic:
		addTrafficFlags(flags, p, dir)
	default:
		addTimingFlags(flags, p)
	}
	flags.Var(settings.Size(&p.AnswerTokens, ""), "answer-tokens",
		"the `TOKENS` allowed for a visible answer that ends by itself (default 256)")
	flags.Var(settings.Parsed(&p.ReasoningHeadroom, "", optionalSize), "reasoning-headroom",
		"the further `TOKENS` allowed for its reasoning (default 2k)")
	flags.Var(settings.Parsed(&p.Thinking, "", thinking), "thinking",
		"ask for reasoning on, off, or at a `LEVEL` such as low or high")
	flags.Var(settings.JSON(&p.ExtraBody), "extra-body", "a `JSON` object to merge into every request")
	AddIdentityFlags(flags, p)
	flags.Var(settings.Size(&p.Window, ""), "window",
		"the engine's window in `TOKENS`, if it reports none or a wrong one")
	flags.Var(settings.Parsed(&p.Seed, "", seed), "seed", "the `SEED` of the text and the arrivals")
	flags.Var(settings.Parsed(&p.MaxSilence, "", duration), "max-silence",
		"stop the run once the engine has given no output for this `DURATION` (default: 2m, and more for long prompts)")
	flags.Var(settings.Parsed(&p.Timeout, "", duration), "timeout",
		"fail a request after this `DURATION` (default 30m)")
	flags.BoolVar(&p.WhenIdle, "when-idle", false, "wait for other traffic to stop before each step")
	flags.BoolVar(&p.SampleEngine, "sample-engine", false,
		"read the engine's queue and KV use from its /metrics every 2 s")
}

func addTimingFlags(flags *pflag.FlagSet, p *replay.Plan) {
	contexts, output := "2k", "128, or 0 with --canary or --words"
	requests := "send `N` requests at each size, load and cache state " +
		"(default 20, or twice the concurrency, or 30 s of the rate)"
	if p.Suite == replay.SuiteContext {
		contexts, output = "2k,8k,32k and so on, up to the window", "128"
		requests = "send `N` new prompts at each size, each with a follow-up turn (default 3, and 1 above 16k)"
	}
	flags.Var(settings.List(&p.Contexts, settings.ParseSize[int]), "contexts",
		"prompt `SIZES` in tokens, like 2k,16k (default "+contexts+")")
	flags.Var(settings.Parsed(&p.Requests, "", settings.ParseCount), "requests", requests)
	flags.Var(settings.Parsed(&p.Repeat, "", settings.ParseCount), "repeat",
		"measure everything `N` times, interleaved, and give intervals")
	if p.Suite == replay.SuiteCapacity {
		addCapacityFlags(flags, p)
	}
	flags.Var(settings.Parsed(&p.OutputTokens, "", optionalSize), "output-tokens",
		"fix timed replies at this many `TOKENS`, reasoning included; 0 lets them end (default "+output+")")
}

// AddIdentityFlags adds the flags that say what is measured.
func AddIdentityFlags(flags *pflag.FlagSet, p *replay.Plan) {
	flags.StringVar(&p.Model, "model", "", "the model's `NAME` (default: the engine's first that is loaded)")
	flags.Var(settings.Pairs(&p.Labels, "gpu=4090"), "label",
		"describe the run with `KEY=VALUE`; repeat it for several")
}

func addGateFlags(flags *pflag.FlagSet, p *replay.Plan, dir string) {
	flags.Var(settings.List(&p.Gates, keyword[string]), "gates",
		"the `GATES` or groups to run: function, session, thinking, retrieval, vision, voice, quality (default all)")
	flags.Var(settings.Parsed(&p.Repeat, "", settings.ParseCount), "repeat",
		"try each gate `N` times, with other questions (default 3)")
	flags.Var(settings.Parsed(&p.MinPassRate, "", passRate), "min-pass-rate",
		"the `SHARE` of a gate's attempts that must pass (default 100%)")
	flags.Var(settings.List(&p.Contexts, settings.ParseSize[int]), "contexts",
		"prompt `SIZES` for retrieval (default 8k and the window)")
	flags.Var(settings.JSONOrText(func(text string) (err error) {
		p.SuiteFile, err = readSuiteFile(text, dir)
		return err
	}), "suite-file", "a JSON or YAML `FILE` of your own questions and graders")
	flags.StringVar(&p.STTUpstream, "stt-upstream", "",
		"the `UPSTREAM` for speech-to-text, by name or URL (default: the engine)")
	flags.StringVar(&p.STTModel, "stt-model", "", "its model's `NAME` (default: its first)")
	flags.StringVar(&p.TTSUpstream, "tts-upstream", "",
		"the `UPSTREAM` for text-to-speech, by name or URL (default: the engine)")
	flags.StringVar(&p.TTSModel, "tts-model", "", "its model's `NAME` (default: its first)")
	flags.StringVar(&p.Voice, "voice", "", "its voice's `NAME` (default alloy)")
}

func passRate(text string) (float64, error) {
	if text == "1" || text == "1.0" || text == "100%" {
		return 1, nil
	}
	return share(text)
}

func addCapacityFlags(flags *pflag.FlagSet, p *replay.Plan) {
	flags.Var(settings.List(&p.Concurrency, settings.ParseCount), "concurrency",
		"`NUMBERS` of clients (default 1,4,16); with --find-max, where to start (1); with --rate, "+
			"the most in flight (1024)")
	flags.Var(settings.List(&p.Cache, keyword[replay.Cache]), "cache",
		"cache `STATES`: cold, warm, shared (default cold)")
	flags.Var(settings.Parsed(&p.SharedPrefix, "", share), "shared-prefix",
		"the `SHARE` of a prompt that is shared, like 80% (default 50%)")
	flags.Var(settings.List(&p.Rate, rate), "rate",
		"send at each of these `RATES`, like 0.5,2 requests a second, however the engine keeps up")
	flags.Var(settings.Parsed(&p.Arrival, "", keyword[string]), "arrival",
		"the `SPACING` at a rate: constant (default) or poisson")
	flags.Var(settings.Parsed(&p.Duration, "", duration), "duration",
		"send for this `DURATION` at each size, load and cache state, in place of --requests")
	addSLOFlag(flags, p)
	flags.BoolVar(&p.FindMax, "find-max", false,
		"search for the highest concurrency at which 95% of attempts meet --slo; with --rate, for the highest rate")
	flags.BoolVar(&p.Canary, "canary", false, "have each reply begin with its own marker, to detect crossed responses")
	flags.Var(settings.Parsed(&p.Words, "", settings.ParseCount), "words",
		"ask each reply for exactly `N` words, and count them")
	flags.Var(settings.Parsed(&p.WordsPolicy, "", keyword[string]), "words-policy",
		"the `POLICY` for a miscount: observe (default), or strict to make it invalid")
}

func addSLOFlag(flags *pflag.FlagSet, p *replay.Plan) {
	flags.Var(settings.Repeated(func(text string) error { return readSLO(&p.SLO, text) }), "slo",
		"`LIMITS` for goodput, like first_output=2s,first_visible=5s,itl=50ms,e2e=30s")
}

// keyword leaves it to the plan to know the words.
func keyword[S ~string](text string) (S, error) {
	if text == "" {
		return "", errors.New("a value is missing")
	}
	return S(strings.ToLower(text)), nil
}

func thinking(text string) (string, error) {
	text = strings.ToLower(text)
	if other, ok := map[string]string{"true": "on", "false": "off"}[text]; ok { // as YAML tools rewrite them
		return other, nil
	}
	return text, nil
}

// seed is decimal, where pflag would read 010 as 8.
func seed(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return n, nil
}

func optionalSize(text string) (*int, error) {
	n, err := settings.ParseSize[int](text)
	return &n, err
}

func duration(text string) (d replay.Duration, err error) {
	err = d.UnmarshalText([]byte(text))
	if err == nil && d == 0 {
		err = fmt.Errorf("%q is no time at all: write it like 500ms or 2m", text)
	}
	return d, err
}

func rate(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "/s"), 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number of requests a second", text)
	}
	return n, nil
}

func share(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		n /= 100
	}
	if err != nil || !(n > 0 && n < 1) {
		return 0, fmt.Errorf("%q is not a share: write it like 80%% or 0.8", text)
	}
	return n, nil
}

func readSLO(slo *replay.SLO, text string) (err error) {
	limits := map[string]*replay.Duration{
		"first_output": &slo.FirstOutput, "first_visible": &slo.FirstVisible, "itl": &slo.ITL, "e2e": &slo.E2E,
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		limit := limits[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")]
		if limit == nil {
			return fmt.Errorf("%q is not a limit on first_output, first_visible, itl or e2e, like itl=50ms", pair)
		}
		*limit, err = duration(value)
		if err != nil {
			return err
		}
	}
	return nil
}
