package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/transport/listen"
)

func (a *app) simCommand() *cobra.Command {
	var config sim.Config
	var address string
	var allowedHosts []string
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Run a simulated engine whose speeds are known",
		Example: `  streamgauge sim --listen 127.0.0.1:8000
  streamgauge sim --engine llama.cpp --decode-rate 30 --reasoning-tokens 100`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			engine, err := sim.New(config)
			if err != nil {
				return input.Mistake(err)
			}
			listener, err := listen.Open("--listen", address)
			if err != nil {
				return err
			}
			a.newLogger(formatText).Info("simulating "+config.Engine+"; it runs no model", "url", listen.URL(listener))
			return listen.ServeUntil(cmd.Context(), listener, engine, allowedHosts)
		},
	}
	flags := cmd.Flags()
	flags.Var(addressFlag(&address, "127.0.0.1:8402"), "listen", "the engine's `ADDRESS`")
	flags.StringArrayVar(&allowedHosts, "allow-host", nil,
		"a host `NAME` under which a loopback listener may be reached")
	addChoiceFlag(flags, &config.Engine, "engine", "the `ENGINE` to speak as", sim.VLLM, sim.LlamaCpp)
	flags.StringVar(&config.Model, "model", "simulated", "the model's `NAME`")
	flags.Var(settings.Size(&config.Window, "32k"), "window", "the most `TOKENS` in a prompt and its output")
	flags.Float64Var(&config.PrefillRate, "prefill-rate", 5000, "uncached prompt `TOKENS` a second")
	flags.Float64Var(&config.DecodeRate, "decode-rate", 100, "output `TOKENS` a second in each stream")
	flags.IntVar(&config.Slots, "slots", 4, "run `N` requests at once, and queue the rest")
	flags.BoolVar(&config.PrefillStalls, "prefill-stalls", false, "stop all decoding during a prefill")
	flags.Var(settings.Size(&config.CacheTokens, "256k"), "cache-tokens", "the prefix cache's capacity in `TOKENS`")
	flags.BoolVar(&config.NoCache, "no-cache", false, "turn the prefix cache off")
	flags.IntVar(&config.BlockTokens, "block-tokens", 0,
		"the `TOKENS` in a cache block (default 16 as vllm, 1 as llama.cpp)")
	flags.IntVar(&config.ReasoningTokens, "reasoning-tokens", 0, "the `TOKENS` of reasoning before an answer")
	flags.BoolVar(&config.InlineThink, "inline-think", false, "send reasoning between think tags")
	flags.IntVar(&config.AnswerTokens, "answer-tokens", 64, "the `TOKENS` in an answer")
	flags.IntVar(&config.TokensPerChunk, "tokens-per-chunk", 1, "the `TOKENS` in a chunk")
	flags.Var(settings.Size(&config.RecallTokens, ""), "recall-tokens",
		"forget facts in prompts over this many `TOKENS`")
	flags.Var(settings.Size(&config.CallTokens, ""), "call-tokens", "call no tool in prompts over this many `TOKENS`")
	flags.StringVar(&config.ThinkingSwitch, "thinking-switch", "", "obey only this `SWITCH`")
	offer(flags, "thinking-switch", sim.ThinkingSwitches()...)
	flags.BoolVar(&config.Vision, "vision", false, "take images, and answer the vision gate from their pixels")
	flags.BoolVar(&config.Audio, "audio", false, "serve speech, and transcriptions of that speech")
	flags.BoolVar(&config.HideCachedTokens, "hide-cached-tokens", false, "as vllm, leave cache hits out of usage")
	flags.BoolVar(&config.ReportMisses, "report-misses", false,
		"as vllm, report a cache miss as 0, as newer versions do")
	flags.BoolVar(&config.RequestMetrics, "request-metrics", false, "as vllm, send per-request timings")
	flags.BoolVar(&config.NoTokenizer, "no-tokenizer", false, "serve no tokenizer route")
	flags.StringVar(&config.APIKey, "api-key", "", "require this `KEY`")
	flags.StringVar((*string)(&config.Fault), "fault", "", "misbehave with this `FAULT`")
	offer(flags, "fault", sim.Faults()...)
	// A settings file is for the proxy, whose address and key are not the engine's.
	flags.VisitAll(func(f *pflag.Flag) { markFlagOnly(flags, f.Name) })
	return cmd
}
