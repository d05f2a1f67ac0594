package report

import (
	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/replay"
)

// The method is for a reader who has only the page. The manual has the long form.

var suiteMethods = map[replay.Suite][]string{
	replay.SuiteContext: {
		"Each size gets new prompts (cold), each followed by a turn that adds the answer and a short question " +
			"(cached).",
		"Cold is verified by a mean cache hit under 5%, and cached by 90% of the first prompt being reused.",
		"The needle check asks for a passphrase from the middle of the last prompt, apart from the timings.",
	},
	replay.SuiteCapacity: {
		"A cell is one prompt size, load and cache state. x4 is four clients, each sending when its last request " +
			"ends; a rate is sent on schedule whatever the engine does.",
		"Cold prompts are all new, and are verified by a mean cache hit under 5%. Warm ones were sent once before, " +
			"and need 90%. Shared ones have a common beginning.",
		"A cell has a throughput only if it is whole and every attempt was valid.",
	},
	replay.SuiteGates: {
		"Each gate asks generated questions with known answers, and a program grades the replies. Only failed is a " +
			"failure: unsupported means that the engine lacks the feature.",
		"Retrieval hides the facts for five questions at 10%, 50% and 90% of a text. The effective context is the " +
			"last size before the pass rate falls under 75%.",
	},
	replay.SuiteTraffic: {
		"Requests have the sizes, shared prefixes, order and pauses of the original traffic or of made-up agents, " +
			"filled with generated text.",
		"A turn waits for the one before it, so a slower engine slows the conversation as it would have.",
	},
}

const rankingMethod = "The order is by failed gates, then by cells ranked, then by score. The score is the geometric " +
	"mean of speed as a share of each cell's fastest; a missing cell counts as its slowest, " +
	"or as measured if that is slower."

func runMethod(run *replay.Run) Section {
	var method []string
	if isForeign(run) {
		method = append(method, "Another tool measured this, by its own method. The figures are those of its file, "+
			"which has no records to recompute them from.")
	} else {
		method = append(method, "Requests went through streamgauge's proxy, which times each from the moment that "+
			"it is forwarded. Token counts are the engine's.")
		method = append(method, suiteMethods[run.Suite]...)
		method = append(method,
			"Times and rates are medians of the valid requests, by nearest rank. A p95 needs 20 of them.")
	}
	method = append(method,
		"First output is the first reasoning, text or tool call; first visible is the first text. Decode is the "+
			"rate of one request, and throughput of all together.",
		"A dash is unknown, never zero. ! marks what was not as meant, and ? what could not be verified.")
	return methodSection(method)
}

func comparisonMethod(result compare.Result) Section {
	var method []string
	if result.Comparison != nil {
		sides := "Gates come before speed: one that passed in the baseline and fails in the candidate makes it " +
			"worse. Cells match by size, load and cache state."
		if result.Baseline.Requests != nil {
			sides = "Each window is cut into 10 slices, which stand in for repeats. Live traffic is no controlled " +
				"test, and the intervals are narrower than they should be."
		}
		method = append(method, sides,
			"Values are over all requests, or of rounds their geometric mean. The interval is Student's t on the "+
				"logarithms of three or more repeats.",
			"The verdict counts only the changes that survive Holm's correction at 5% over all of a candidate's "+
				"figures. Better and worse together is worse.")
	}
	if result.Ranking != nil {
		method = append(method, rankingMethod, "Only like workloads are ranked together. A measurement with a "+
			"failed request, or in the wrong cache state or size, is left out.")
	}
	s := methodSection(method)
	s.Layout = ""
	return s
}

func methodSection(method []string) Section {
	return Section{ID: "method", Title: "Method", Layout: layoutPairs, Lines: sentences(faint, method...), only: onPage}
}
