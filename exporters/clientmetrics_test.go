package exporters_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// clientSeries has a line for each series of the client's durations and tokens.
func (r *rig) clientSeries() (lines []string) {
	for _, p := range r.points("") {
		name, isClient := strings.CutPrefix(p.name, "gen_ai.client.")
		if !isClient || strings.HasSuffix(name, "_chunk") {
			continue
		}
		labels := p.attributes["gen_ai.token.type"] + p.attributes["gen_ai.token.modality"] + p.attributes["error.type"]
		lines = append(lines, strings.TrimSpace(fmt.Sprint(name, " ", p.value, " ", strings.Trim(labels, `"`))))
	}
	slices.Sort(lines)
	return lines
}

func uncounted(r meter.Record) meter.Record {
	r.PromptTokens, r.OutputTokens, r.CachedTokens, r.ReasoningTokens = nil, nil, nil, nil
	return r
}

// onlyPrompt is a request of an API that has no output tokens.
func onlyPrompt(api meter.API, r meter.Record) meter.Record {
	r.API, r.OutputTokens = api, nil
	return r
}

func TestEachOperationAndOutcomeFeedsItsOwnClientMetrics(t *testing.T) {
	refused, coldAndPlain := uncounted(failed(meter.OutcomeHTTPError, meter.ClassBadRequest)), served()
	coldAndPlain.API, coldAndPlain.CachedTokens, coldAndPlain.ReasoningTokens = meter.APICompletions, new(0), new(0)
	for name, c := range map[string]struct {
		record       meter.Record
		core, latest []string
	}{
		"a completion with no cached or reasoning tokens": {
			coldAndPlain,
			[]string{"operation.duration 2", "token.usage 100 input", "token.usage 15 output"},
			[]string{
				"inference.duration 2", "inference.operation.input_tokens 100", "inference.operation.output_tokens 15",
				"inference.usage.input_tokens 100 unknown", "inference.usage.output_tokens 15 unknown",
			},
		},
		"a chat without usage": {
			uncounted(served()), []string{"operation.duration 2"}, []string{"inference.duration 2"},
		},
		"a refused chat": {
			refused,
			[]string{"operation.duration 2 bad_request"},
			[]string{
				"inference.duration 2 bad_request",
				"inference.operation.input_tokens 0 bad_request", "inference.operation.output_tokens 0 bad_request",
			},
		},
		"a chat that broke after its usage": {
			failed(meter.OutcomeStreamError, meter.ClassServerError),
			[]string{"operation.duration 2 server_error"},
			[]string{
				"inference.duration 2 server_error",
				"inference.operation.input_tokens 100 server_error", "inference.operation.output_tokens 15 server_error",
				"inference.usage.cache_read.input_tokens 64 unknown", "inference.usage.input_tokens 100 unknown",
				"inference.usage.output_tokens 15 unknown", "inference.usage.reasoning.output_tokens 4",
			},
		},
		"a client that left before the usage": {
			uncounted(failed(meter.OutcomeClientAbort, meter.ClassClientLeft)), nil, nil,
		},
		"embeddings": {
			onlyPrompt(meter.APIEmbeddings, served()),
			[]string{"operation.duration 2", "token.usage 100 input"},
			[]string{"embeddings.duration 2", "embeddings.operation.input_tokens 100"},
		},
		"refused embeddings": {
			onlyPrompt(meter.APIEmbeddings, refused),
			[]string{"operation.duration 2 bad_request"},
			[]string{"embeddings.duration 2 bad_request", "embeddings.operation.input_tokens 0 bad_request"},
		},
		"a rerank": {
			onlyPrompt(meter.APIRerank, served()),
			[]string{"operation.duration 2", "token.usage 100 input"},
			[]string{"operation.duration 2"},
		},
	} {
		for variable, want := range map[string][]string{"": c.core, latestNames: c.latest} {
			r := start(t, variable)
			r.send(c.record)
			equal(t, name+" "+variable, r.clientSeries(), want)
		}
	}
}

func TestTheNewerConventionsGiveABrokenAnswerAFinishReason(t *testing.T) {
	for _, c := range []struct{ variable, fault, want string }{
		{latestNames, "cut", `["error"]`}, {latestNames, "http_error", `["error"]`}, {"", "cut", ""},
	} {
		r := start(t, c.variable)
		r.relay()("Hi", "X-Sim-Fault", c.fault)
		r.onlySpan().want(t, attributes{"gen_ai.response.finish_reasons": c.want})
	}
}

func TestTheNewerConventionsGetContentAsStructuredValues(t *testing.T) {
	captured(t, `{"prompt":"Hi"}`, meter.Reply{Visible: `"Ho"`}, latestNames).want(t, attributes{
		"gen_ai.input.messages": `[map[parts:[map[content:"Hi" type:"text"]] role:"user"]]`,
		"gen_ai.output.messages": `[map[finish_reason:"stop" ` +
			`parts:[map[content:"\"Ho\"" type:"text"]] role:"assistant"]]`,
	})
}
