package compat

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

// A reply is what a client reports of one question. An agent may send several requests for it.
type reply struct {
	Text string
	tokens
}

type client struct {
	name string
	// set is its file in testdata/packages, and heading its section of docs/clients.md.
	set, heading string
	// api and recordedAs are what its records must say.
	api        meter.API
	recordedAs string
	// talk holds one conversation.
	talk func(h *home, model string) ([]reply, error)
	// unreported picks the requests whose counts the client does not show. They are checked against the engine's.
	unreported func(e *exchange) bool
	// rewrites is set for a client that really does change its earlier messages.
	rewrites bool
}

var clients = slices.Concat(libraries, agents)

func TestClient(t *testing.T) {
	for _, c := range clients {
		t.Run(c.name, c.test)
	}
}

func (c client) test(t *testing.T) {
	engine := engineFor(t, c.name)
	dir, bin := filepath.Join(t.TempDir(), "home"), install(t, c.set)
	talk := func(url string) ([]reply, error) {
		h := newHome(t, dir, bin)
		h.apply(documented(c.heading, url, engine.model))
		return c.talk(h, engine.model)
	}

	tap := newTap(t, engine.url)
	gauge := serve(t, tap.URL)
	replies, err := talk(gauge.url)
	exchanges := tap.finish()
	for _, e := range exchanges {
		route, _, _ := strings.Cut(e.uri, "?")
		if e.status == http.StatusNotFound && !strings.Contains(e.reply.String(), engine.model) {
			unsupported(t, "The engine has no `"+route+"`")
		}
		if strings.Contains(e.reply.String(), "Tool use is not supported in Responses API without Harmony") {
			unsupported(t, "The engine takes tools on `/v1/responses` only for gpt-oss models")
		}
		if e.status != http.StatusOK {
			t.Fatalf("the engine answered %s with %d: %s", route, e.status, tail(e.reply.String()))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	if len(replies) < 2 || slices.ContainsFunc(replies, func(r reply) bool { return r.Text == "" && r.Output == 0 }) {
		t.Fatalf("a question went unanswered: %+v", replies)
	}

	records := gauge.records(t, len(exchanges))
	if len(records) != len(exchanges) {
		t.Fatalf("%d records of %d requests", len(records), len(exchanges))
	}
	calledTool := slices.ContainsFunc(records, func(r meter.Record) bool { return r.TimeToFirstToolCallMS != nil })
	if engine.model == "tiny" && !calledTool {
		t.Error("the scripted model calls a tool, but no record has one")
	}
	c.checkRecords(t, records)
	c.checkTokens(t, records, replies, exchanges)

	direct, err := talk(playBack(t, exchanges))
	if err != nil || !slices.Equal(direct, replies) {
		t.Errorf("through the proxy the client printed\n%+v\nand without it\n%+v\n%v", replies, direct, err)
	}
}

// unsupported ends the test of a pair that cannot work, with the reason for the matrix.
func unsupported(t *testing.T, reason string) {
	t.Attr("unsupported", reason)
	t.Skip(reason)
}

func (c client) checkRecords(t *testing.T, records []meter.Record) {
	// An engine may fail to reuse a prefix, which is not the client's doing.
	blameless := []meter.CacheCause{meter.CauseHit, meter.CauseFirstSeen, meter.CauseNotReused, meter.CauseUnknown}
	if c.rewrites {
		blameless = append(blameless, meter.CauseHistoryEdited)
	}
	conversation := orZero(records[0].ConversationID)
	for i, r := range records {
		if r.Outcome != meter.OutcomeOK || r.API != c.api || orZero(r.Client) != c.recordedAs {
			t.Errorf("request %d is recorded as %s, on %s, from %q", i, r.Outcome, r.API, orZero(r.Client))
		}
		if conversation == "" || orZero(r.ConversationID) != conversation {
			t.Errorf("request %d is in conversation %q, not %q", i, orZero(r.ConversationID), conversation)
		}
		if !slices.Contains(blameless, orZero(r.Cache).Cause) {
			t.Errorf("request %d is blamed with %q", i, orZero(r.Cache).Cause)
		}
	}
	last := orZero(records[len(records)-1].Cache).Cause
	if last == meter.CauseFirstSeen || last == meter.CauseUnknown {
		t.Errorf("the last request resends the history, but its verdict is %s", last)
	}
}

// checkTokens requires that the records add up to the client's own counts, reply by reply.
func (c client) checkTokens(t *testing.T, records []meter.Record, replies []reply, exchanges []*exchange) {
	var left []tokens
	for _, r := range records {
		left = append(left, tokensOf(r))
	}
	for _, e := range exchanges {
		if c.unreported == nil || !c.unreported(e) {
			continue
		}
		at := slices.Index(left, e.chatTokens())
		if at < 0 {
			t.Fatalf("the engine counted %+v, and the records have %+v", e.chatTokens(), left)
		}
		left = slices.Delete(left, at, at+1)
	}
	for i, r := range replies {
		var sum tokens
		for len(left) > 0 && sum.Prompt < r.Prompt {
			sum, left = sum.plus(left[0]), left[1:]
		}
		if sum != r.tokens {
			t.Errorf("for reply %d the client counted %+v, and the records %+v", i, r.tokens, sum)
		}
	}
	if len(left) > 0 {
		t.Errorf("the client did not count %+v", left)
	}
}
