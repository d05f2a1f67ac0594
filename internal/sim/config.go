package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The engines whose wire behaviour can be simulated.
const (
	VLLM     = "vllm"
	LlamaCpp = "llama.cpp"
)

// Upper bounds on the settings that size an allocation.
const (
	maxWindow = 1 << 24
	maxSlots  = 1 << 16
)

// Config describes an engine. The zero value is a vLLM with every default.
type Config struct {
	// Engine is VLLM (the default) or LlamaCpp.
	Engine string
	// Model is the name served. Default "simulated".
	Model string
	// Window is the most tokens a prompt and its output may hold together.
	// Default 32768.
	Window int

	// PrefillRate is in uncached prompt tokens a second. Default 5000.
	PrefillRate float64
	// DecodeRate is in tokens a second for each stream. Default 100.
	DecodeRate float64
	// Slots is how many requests run at once. Others wait in order of arrival.
	// Default 4.
	Slots int
	// PrefillStalls runs prefills one at a time and stops all decoding while
	// one runs. Without it, requests in slots do not affect each other.
	PrefillStalls bool

	// CacheTokens is the capacity of the prefix cache. Default 262144.
	CacheTokens int
	// NoCache turns the prefix cache off.
	NoCache bool
	// BlockTokens is the unit in which the cache hits. Default 16 for vLLM and
	// 1 for llama.cpp.
	BlockTokens int

	// ReasoningTokens is how many tokens precede a chat answer as reasoning.
	// Zero is a model that does not think.
	ReasoningTokens int
	// InlineThink sends reasoning in the content, between <think> tags. The
	// tags ride on the first and last reasoning token, so counts and times are
	// the same as without it.
	InlineThink bool
	// AnswerTokens is the length of a filler answer. Default 64.
	AnswerTokens int
	// TokensPerChunk is how many tokens a streamed chunk holds, apart from the
	// first, which holds one. Default 1.
	TokensPerChunk int
	// RecallTokens is the longest prompt in which the passphrase and other
	// facts are recalled correctly. Zero means any length.
	RecallTokens int
	// CallTokens is the longest prompt after which a tool is called. Zero means
	// any length.
	CallTokens int
	// ThinkingSwitch is the only one obeyed, out of ThinkingSwitches. By default
	// both enable_thinking and reasoning_effort are.
	ThinkingSwitch string
	// Vision takes images, and answers from the pixels of a PNG.
	Vision bool
	// Audio serves speech, with first audio after 100 ms and the rest 10 ms a word
	// later, and transcribes that speech in 200 ms.
	Audio bool

	// HideCachedTokens is vLLM without --enable-prompt-tokens-details: the
	// cache works and usage does not say so. llama.cpp ignores it.
	HideCachedTokens bool
	// ReportMisses is a newer vLLM, which says 0 cached tokens where an older one
	// says nothing. llama.cpp ignores it.
	ReportMisses bool
	// RequestMetrics is vLLM with --enable-per-request-metrics: timings come
	// beside usage. llama.cpp ignores it.
	RequestMetrics bool
	// NoTokenizer makes /tokenize and /apply-template answer 404.
	NoTokenizer bool
	// APIKey, when set, is required on the routes that the real engine guards.
	APIKey string
	// Fault applies to every generation until SetFault changes it.
	Fault Fault
}

func (c Config) withDefaults() Config {
	c.Engine = cmp.Or(c.Engine, VLLM)
	c.Model = cmp.Or(c.Model, "simulated")
	c.Window = cmp.Or(c.Window, 32768)
	c.PrefillRate = cmp.Or(c.PrefillRate, 5000)
	c.DecodeRate = cmp.Or(c.DecodeRate, 100)
	c.Slots = cmp.Or(c.Slots, 4)
	c.CacheTokens = cmp.Or(c.CacheTokens, 262144)
	c.AnswerTokens = cmp.Or(c.AnswerTokens, 64)
	c.TokensPerChunk = cmp.Or(c.TokensPerChunk, 1)
	if c.Engine == VLLM {
		c.BlockTokens = cmp.Or(c.BlockTokens, 16)
	}
	c.BlockTokens = cmp.Or(c.BlockTokens, 1)
	return c
}

// validate expects the defaults to be filled in.
func (c Config) validate() error {
	if c.Engine != VLLM && c.Engine != LlamaCpp {
		return fmt.Errorf("unknown engine %q: use %s or %s", c.Engine, VLLM, LlamaCpp)
	}
	for _, count := range []struct {
		name        string
		value, most int
	}{
		{"window", c.Window, maxWindow},
		{"slots", c.Slots, maxSlots},
		{"cache tokens", c.CacheTokens, math.MaxInt32},
		{"block tokens", c.BlockTokens, maxWindow},
		{"reasoning tokens", c.ReasoningTokens, maxWindow},
		{"answer tokens", c.AnswerTokens, maxWindow},
		{"tokens per chunk", c.TokensPerChunk, maxWindow},
		{"recall tokens", c.RecallTokens, maxWindow},
		{"call tokens", c.CallTokens, maxWindow},
	} {
		if count.value < 0 || count.value > count.most {
			return fmt.Errorf("%s is %d: use 1 to %d, or 0 for the default", count.name, count.value, count.most)
		}
	}
	if err := validateRate("prefill rate", c.PrefillRate); err != nil {
		return err
	}
	if err := validateRate("decode rate", c.DecodeRate); err != nil {
		return err
	}
	if !c.NoCache && c.CacheTokens < c.BlockTokens {
		return fmt.Errorf("a cache of %d tokens cannot hold one block of %d: enlarge the cache or turn it off",
			c.CacheTokens, c.BlockTokens)
	}
	if c.ThinkingSwitch != "" && !slices.Contains(ThinkingSwitches(), c.ThinkingSwitch) {
		return fmt.Errorf("unknown thinking switch %q: use one of %s",
			c.ThinkingSwitch, strings.Join(ThinkingSwitches(), ", "))
	}
	return c.Fault.validate()
}

func validateRate(name string, rate float64) error {
	if rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0) {
		return fmt.Errorf("%s is %v: use a positive number of tokens a second, or 0 for the default", name, rate)
	}
	return nil
}
