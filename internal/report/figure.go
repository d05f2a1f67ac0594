package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

// Figure is a measurement as people are shown it, everywhere. docs/metrics.md has the long form.
type Figure struct {
	// Field is its name in JSON.
	Field   string `json:"field"`
	Label   string `json:"label"`
	Unit    Unit   `json:"unit"`
	Meaning string `json:"meaning"`
	// Needs says what it takes to observe it.
	Needs string `json:"needs"`
}

const (
	needsStream     = "It needs a streamed response with output."
	needsUsage      = "It needs the engine's token counts; try serve --ask-usage."
	needsCacheCount = "It needs the engine to say what was cached; streamgauge doctor names the flag."
	needsTimings    = "It needs the engine's own timings."
)

// headlineFigures are in a summary even when nothing was observed.
var headlineFigures = []Figure{
	{"time_to_first_output_ms", "first output", asMillis,
		"Time to the first reasoning, text or tool call. Most tools call it TTFT.", needsStream},
	{"ttft_ms", "first visible", asMillis,
		"Time to the first visible text, which follows any reasoning.",
		"It needs a streamed response with visible text."},
	{"e2e_ms", "end to end", asMillis, "Time from forwarding the request to the end of its response.", ""},
	{"decode_tok_s", "decode tok/s", asDecimal,
		"Output tokens after the first, over the time from first output to the end.",
		"It needs a whole stream of one choice, two output events and the engine's token count."},
	{"mean_inter_token_latency_ms", "inter-token latency", asMillis,
		"The mean time from one output token to the next.", "It needs a decode rate."},
	{"chunk_gap_ms", "chunk gap", asMillis,
		"The measured silence between two output events. A chunk may hold several tokens.",
		"It needs a stream with two output events."},
	{"uncached_prefill_tok_s", "uncached prefill tok/s", asDecimal,
		"Uncached prompt tokens over first output. It includes queueing.",
		"It needs a stream, and the engine to say what was cached."},
	{"prompt_tokens", "prompt tokens", asWhole,
		"Prompt tokens as the engine counts them, cached ones included.", needsUsage},
	{"output_tokens", "output tokens", asWhole,
		"Output tokens, reasoning included. ~ marks an estimate of one token a chunk.", needsUsage},
	{"prefix_cache_hit", "cache hit", asPercent, "Cached tokens over prompt tokens.", needsCacheCount},
}

// furtherFigures are in a summary where they were observed.
var furtherFigures = []Figure{
	{"reasoning_ms", "reasoning", asMillis,
		"Time from the first reasoning to the first output of another kind.", "It needs streamed reasoning."},
	{"time_to_first_tool_call_ms", "first tool call", asMillis,
		"Time to the first piece of a tool call.", "It needs a streamed tool call."},
	{"tokens_per_chunk", "tokens per chunk", asDecimal,
		"Output tokens over output events. Speculative decoding raises it above 1.",
		"It needs a stream and the engine's token count."},
	{"in_flight", "in flight", asDecimal, "Requests on the upstream when this one began, itself included.", ""},
	{"server.queue_ms", "engine queue", asMillis, "The wait that the engine reports of itself.", needsTimings},
	{"server.prefill_tok_s", "engine prefill tok/s", asDecimal,
		"The prefill rate that the engine reports of itself.", needsTimings},
	{"server.decode_tok_s", "engine decode tok/s", asDecimal,
		"The decode rate that the engine reports of itself.", needsTimings},
	{"unexplained_ms", "unexplained", asMillis,
		"First output less the engine's own load, queue and prefill times.", needsTimings},
}

// otherFigures are shown of one request, or of a cell.
var otherFigures = []Figure{
	{"time_to_headers_ms", "headers", asMillis, "Time to the response's headers.", "It needs a response."},
	{"time_to_first_byte_ms", "first byte", asMillis,
		"Time to the first byte of the response's body.", "It needs a response with a body."},
	{"generation_ms", "generation", asMillis, "Time from first output to the end.", needsStream},
	{"runner_wait_ms", "runner wait", asMillis,
		"How long after its scheduled time a replayed request was sent.", "Only open-loop replay has it."},
	{"effective_prefill_tok_s", "effective prefill tok/s", asDecimal,
		"All prompt tokens, cached or not, over first output.", "It needs a stream and the engine's token counts."},
	{"reasoning_tokens", "reasoning tokens", asWhole,
		"Output tokens that the engine counts as reasoning.", "It needs the engine to count them."},
	{"cached_tokens", "cached tokens", asWhole, "Prompt tokens that the prefix cache served.", needsCacheCount},
	{"uncached_tokens", "uncached tokens", asWhole, "Prompt tokens that the engine had to process.", needsCacheCount},
	{"throughput_tok_s", "throughput tok/s", asDecimal,
		"Output tokens of all requests, over the time that they took together.", needsUsage},
	{"requests_s", "req/s", asRate, "Valid requests a second.", ""},
	{"mean_in_flight", "in flight", asDecimal, "The mean number of requests with the engine.", ""},
	{"slo_met", "SLO met", asPercent, "The share of all attempts that were valid and kept every limit.", ""},
	{"goodput_requests_s", "goodput", asRate, "Requests a second that kept the SLO.", ""},
}

// The figures that tables, charts and sentences pick out.
var (
	firstOutput      = figureNamed("time_to_first_output_ms")
	firstVisible     = figureNamed("ttft_ms")
	firstToolCall    = figureNamed("time_to_first_tool_call_ms")
	headers          = figureNamed("time_to_headers_ms")
	firstByte        = figureNamed("time_to_first_byte_ms")
	runnerWait       = figureNamed("runner_wait_ms")
	endToEnd         = figureNamed("e2e_ms")
	decodeRate       = figureNamed("decode_tok_s")
	interToken       = figureNamed("mean_inter_token_latency_ms")
	chunkGap         = figureNamed("chunk_gap_ms")
	prefillRate      = figureNamed("uncached_prefill_tok_s")
	effectivePrefill = figureNamed("effective_prefill_tok_s")
	promptTokens     = figureNamed("prompt_tokens")
	outputTokens     = figureNamed("output_tokens")
	cachedTokens     = figureNamed("cached_tokens")
	uncachedTokens   = figureNamed("uncached_tokens")
	cacheHit         = figureNamed("prefix_cache_hit")
	enginePrefill    = figureNamed("server.prefill_tok_s")
	engineDecode     = figureNamed("server.decode_tok_s")
	unexplained      = figureNamed("unexplained_ms")
	throughput       = figureNamed("throughput_tok_s")
	requestsPerSec   = figureNamed("requests_s")
	meanInFlight     = figureNamed("mean_in_flight")
	sloMet           = figureNamed("slo_met")
	goodput          = figureNamed("goodput_requests_s")
)

// Figures returns every figure.
func Figures() []Figure { return slices.Concat(headlineFigures, furtherFigures, otherFigures) }

// figureNamed labels a figure that has no definition by its field.
func figureNamed(field string) Figure {
	for _, f := range Figures() {
		if f.Field == field {
			return f
		}
	}
	return Figure{Field: field, Label: field, Unit: asDecimal}
}

// Title is the label as it begins a line.
func (f Figure) Title() string { return capitalized(f.Label) }

func (f Figure) column() Column { return Column{Title: f.Title(), Meaning: f.Meaning} }

func (f Figure) axis() Axis { return Axis{Label: f.Title(), Unit: f.Unit} }

func (f Figure) notObserved() string { return strings.TrimSpace("Not observed. " + f.Needs) }

// isTime means that less is faster.
func (f Figure) isTime() bool { return f.Unit == asMillis }

// p50 writes the median for a sentence.
func (f Figure) p50(figures meter.Figures) string { return f.Unit.of(figures[f.Field].P50) }

// value is one value for a table. If it is unknown, the reason is the one given or else the usual one.
func (f Figure) value(value *float64, reason string) Value {
	if value == nil {
		return f.column().unknown(cmp.Or(reason, f.notObserved()))
	}
	return f.column().of(f.Unit.write(*value))
}

func (f Figure) median(figures meter.Figures) Value { return f.statistic(figures, "p50") }

// statistic is the mean, p50, p95, p99 or max, with its sample count or the reason why there is none.
func (f Figure) statistic(figures meter.Figures, which string) Value {
	all := figures[f.Field]
	value := map[string]*float64{"mean": all.Mean, "p50": all.P50, "p95": all.P95, "p99": all.P99, "max": all.Max}
	least := map[string]int{"p95": 20, "p99": 100}[which]
	v := f.value(value[which], "")
	switch {
	case value[which] != nil:
		v.Tip = which + " of " + plural(all.N, "sample")
	case all.N == 0:
		v.Tip = strings.TrimSpace("No request that ended well has it. " + f.Needs)
	case all.N == 1 && all.N < least:
		v.Tip = fmt.Sprintf("%s needs %d samples, and there is 1.", which, least)
	case all.N < least:
		v.Tip = fmt.Sprintf("%s needs %d samples, and there are %d.", which, least, all.N)
	default:
		v.Tip = "The " + which + " was not recorded."
	}
	if which != "p50" {
		v.column.Title += " " + which
	}
	return v
}
