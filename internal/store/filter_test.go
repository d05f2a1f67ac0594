package store_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func parseFilter(query string) (store.Filter, error) {
	return store.ParseFilter(must(url.ParseQuery(query)).Get, noon.Add(10*time.Minute))
}

func TestFiltersSelectAlikeInEveryView(t *testing.T) {
	minute := func(n time.Duration) time.Time { return noon.Add(n * time.Minute) }
	a, b, c, d := record("a", minute(0)), record("b", minute(1)), record("c", minute(2)), record("d", minute(3))
	r1, r2 := replayed("r1", minute(4), "first"), replayed("r2", minute(5), "second")
	a.Model, b.Model, c.Model, r1.Model = new("qwen"), new("qwen"), new("llama"), new("qwen")
	a.Client, c.Client = new("curl"), new("curl")
	b.ConversationID, d.ConversationID = new("talk"), new("talk")
	b.Upstream, c.API, d.Outcome = "cpu", meter.APIEmbeddings, meter.OutcomeClientAbort
	s := open(t, t.TempDir(), a, b, c, d, r1, r2)

	for query, want := range map[string]string{
		"":                                  "d c b a",
		"model=qwen":                        "b a",
		"model=qwe":                         "",
		"upstream=cpu":                      "b",
		"client=curl":                       "c a",
		"conversation=talk":                 "d b",
		"api=embeddings":                    "c",
		"outcome=client_abort":              "d",
		"model=qwen&client=curl":            "a",
		"source=live":                       "d c b a",
		"source=replay":                     "r2 r1",
		"source=all":                        "r2 r1 d c b a",
		"source=all&model=qwen":             "r1 b a",
		"run=first":                         "r1",
		"run=first&source=live":             "",
		"since=8m":                          "d c",
		"until=8m":                          "b a",
		"since=9m&until=9m":                 "",
		"since=1969-01-01":                  "d c b a",
		"since=2026-03-01T12:01&until=7m":   "c b",
		"since=2026-03-01T12:01:00.000001Z": "d c",
	} {
		t.Run(query, func(t *testing.T) {
			f := must(parseFilter(query))
			checkListed(t, s, f, want)
			followed, _, err := s.After(t.Context(), f, 0)
			if slices.Reverse(followed); ids(followed) != want || err != nil {
				t.Errorf("After gave %q, %v; want %q", ids(followed), err, want)
			}
			exact, rolledUp := must(s.Summarize(t.Context(), f, "")), must(s.SummarizeRollups(t.Context(), f, ""))
			if n := len(strings.Fields(want)); exact.Requests != n || rolledUp.Requests != n {
				t.Errorf("summaries count %d and %d, want %d", exact.Requests, rolledUp.Requests, n)
			}
		})
	}
}

func TestBadFilterSaysWhatIsValid(t *testing.T) {
	for query, says := range map[string]string{
		"since=tomorrow":    `since: "tomorrow" is not a time`,
		"until=soon":        `until: "soon" is not a time`,
		"since=1h&until=2h": "swap them",
		"outcome=failed":    "not one of ok, http_error",
		"api=Chat":          "not one of chat, completions",
		"source=both":       "not one of live, replay, all",
	} {
		_, err := parseFilter(query)
		checkInputError(t, err, says)
	}
}
