package meter

import "slices"

// Warning says why a figure is missing or doubtful, and what to do about it.
// Code is stable; Message is for people.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

const (
	warnUsageMissing       = "usage_missing"
	warnCachedMissing      = "cached_tokens_missing"
	warnSeveralChoices     = "several_choices"
	warnPaceHidden         = "pace_hidden"
	warnLoadingNotice      = "loading_notice"
	warnFirstChoiceUsage   = "first_choice_usage"
	warnSeveralPrompts     = "several_prompts"
	warnUnrouted           = "model_not_routed"
	warnReasoningInferred  = "reasoning_inferred"
	warnPromptEchoed       = "prompt_echoed"
	warnSlowReader         = "slow_reader"
	warnStarved            = "proxy_starved"
	warnRequestTooLarge    = "request_too_large"
	warnEventTooLarge      = "event_too_large"
	warnEventUnreadable    = "event_unreadable"
	warnEncodingUnreadable = "encoding_unreadable"
)

var warningMessages = map[string]string{
	warnUsageMissing: "The engine sent no token counts, so there are no rates or cache figures and output_tokens " +
		"is at best an estimate. For streams, run serve with --ask-usage, or have the client send " +
		"stream_options.include_usage.",
	warnCachedMissing: "The engine did not say how much of the prompt was cached. vLLM needs " +
		"--enable-prompt-tokens-details and SGLang --enable-cache-report, and both may stay silent until " +
		"their first hit. Ollama says so only in versions after 0.33.",
	warnSeveralChoices: "Several choices shared this response, so it has no decode rate. Send n=1 to get one.",
	warnPaceHidden: "Many tokens were made before the first output came: a hop buffered the stream, a parser held " +
		"a tool call back, or reasoning was not sent. First output includes that time, and the decode rate is the " +
		"engine's own or unknown. Turn off buffering between streamgauge and the engine; vLLM gives its rate with " +
		"--enable-per-request-metrics.",
	warnLoadingNotice: "The stream began with reasoning that was not the engine's, as a front end's notice of " +
		"loading a model is. It counts as load time and not as output.",
	warnFirstChoiceUsage: "The engine counted only the first of several choices, so output_tokens is unknown. " +
		"Stream the request to get every count.",
	warnSeveralPrompts: "The engine counted each of several prompts apart, so the token counts are unknown. " +
		"Send one prompt a request to get them.",
	warnUnrouted: "No upstream lists this model, so it went to the first. It may belong to one whose models are " +
		"unknown because it is down or needs --api-key. The path prefix /u/NAME/ always reaches the one named.",
	warnReasoningInferred: "A closing think tag came without an opening one, so the text before it counts as " +
		"reasoning. Turn on the engine's reasoning parser to be sure.",
	warnPromptEchoed: "The request set echo, so the prompt counts as visible output.",
	warnSlowReader: "The client read slowly and held the stream back, so later times and gaps are not " +
		"the engine's alone.",
	warnStarved: "streamgauge itself got no CPU for a while, so some times and gaps may be off by that much. " +
		"Leave it a core, or raise its CPU limit.",
	warnRequestTooLarge: "The request body was over 64 MiB, or over what other requests left of the buffers. " +
		"It was relayed unread.",
	warnEventTooLarge: "An event or body was over 16 MiB, or over what other requests left of the buffers, " +
		"or listed over 65,536 choices, parts and calls. It was relayed but not measured, so counts may be short.",
	warnEventUnreadable: "Part of the response was not the JSON that this API uses. It was relayed but not " +
		"measured, so counts may be short.",
	warnEncodingUnreadable: "The response was compressed in a way that could not be decoded, so its content was " +
		"not measured. Have the client accept only gzip, deflate, br or zstd.",
}

// warnings is a set that keeps its order.
type warnings []Warning

func (w *warnings) add(code string) {
	if !w.has(code) {
		*w = append(*w, Warning{code, warningMessages[code]})
	}
}

func (w *warnings) has(code string) bool {
	return slices.ContainsFunc(*w, func(have Warning) bool { return have.Code == code })
}
