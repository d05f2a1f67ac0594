package explain

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// prose is so many bytes of text that depend only on the seed.
func prose(seed, bytes int) string {
	words := strings.Fields("the quick brown fox jumps over a lazy dog and then runs far away from home")
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(words[random.IntN(len(words))] + " ")
	}
	return text.String()[:bytes]
}

func jsonOf(v any) string {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

type message struct {
	Role      string `json:"role"`
	Content   string `json:"content"`
	Reasoning string `json:"reasoning_content,omitempty"`
}

type chat struct {
	Model       string            `json:"model"`
	Salt        string            `json:"cache_salt,omitempty"`
	CachePrompt *bool             `json:"cache_prompt,omitempty"`
	Tools       []json.RawMessage `json:"tools,omitempty"`
	Messages    []message         `json:"messages"`
}

func (c chat) String() string { return jsonOf(c) }

// tokens counts as an engine with four bytes to a token would.
func (c chat) tokens() int {
	bytes := 0
	for _, tool := range c.Tools {
		bytes += len(tool)
	}
	for _, m := range c.Messages {
		bytes += len(m.Content) + len(m.Reasoning) + 16
	}
	return bytes / 4
}

// agent is a turn of a conversation: about 500 tokens of tools, 1000 of system
// prompt, 250 in each question and 200 in each reply.
func agent(seed, turn int) chat {
	c := chat{Model: "m", Messages: []message{{Role: "system", Content: "It is 9:59. " + prose(0, 4000)}}}
	for i := range 4 {
		c.Tools = append(c.Tools, fmt.Appendf(nil, `{"name":"tool%d","description":%q}`, i, prose(i+1, 470)))
	}
	for i := range turn {
		if i > 0 {
			c.Messages = append(c.Messages, message{"assistant", prose(1e6*seed+3*i+10, 400), prose(1e6*seed+3*i+11, 400)})
		}
		c.Messages = append(c.Messages, message{Role: "user", Content: prose(1e6*seed+3*i+12, 1000)})
	}
	return c
}

const unreported = -1

// rig sends requests through a stage, ten seconds apart, to an engine that
// prefills a token a millisecond.
type rig struct {
	*Stage
	sent    int
	records []meter.Record
	stored  [][]byte
	// changes are made to every record, and tail ends every reply.
	changes []func(*meter.Record)
	tail    string
}

func newRig(t testing.TB) *rig {
	r := &rig{Stage: newStage([]byte("key"), 0)} // with no pause, since tests wait for each request
	t.Cleanup(r.Close)
	return r
}

func served(id string, at time.Time, prompt, cached int) meter.Record {
	first := float64(prompt - max(cached, 0))
	r := meter.Record{
		ID: id, StartedAt: at, Upstream: "gpu", Outcome: meter.OutcomeOK, InFlight: 1, Stream: true,
		PromptTokens: &prompt, OutputTokens: new(10), TimeToFirstOutputMS: &first, E2EMS: first + 100, EffectivePrefillTokS: new(1000.0),
	}
	if cached != unreported {
		r.CachedTokens, r.UncachedTokens, r.UncachedPrefillTokS = &cached, new(prompt-cached), new(1000.0)
	}
	return r
}

// begin returns what ends the request.
func (g *rig) begin(body string, prompt, cached int, changes ...func(*meter.Record)) func() meter.Record {
	g.sent++
	r := served(fmt.Sprint("r", g.sent), noon.Add(time.Duration(g.sent)*10*time.Second), prompt, cached)
	for _, change := range slices.Concat(g.changes, changes) {
		change(&r)
	}
	ticket := g.Begin(&r, []byte(body))
	ticket.Replied(g.tail)
	return func() meter.Record {
		ended := make(chan meter.Record)
		g.End(ticket, r, func(r meter.Record, stored []byte) {
			g.records, g.stored = append(g.records, r), append(g.stored, stored)
			ended <- r
		})
		return <-ended
	}
}

func (g *rig) send(c chat, cached int, changes ...func(*meter.Record)) meter.Record {
	return g.begin(c.String(), c.tokens(), cached, changes...)()
}

// converse sends the first turns of a conversation, each a hit in whole blocks.
func (g *rig) converse(turns, block int) {
	cached := 0
	for turn := 1; turn <= turns; turn++ {
		g.send(agent(1, turn), cached/block*block)
		cached = agent(1, turn).tokens()
	}
}

// checkVerdict requires each piece in the verdict's JSON, with the quotes left out.
func checkVerdict(t *testing.T, r meter.Record, pieces string) {
	t.Helper()
	got := strings.NewReplacer(`"`, "", "{", ",", "}", ",").Replace(jsonOf(r.Cache))
	for piece := range strings.FieldsSeq(pieces) {
		if !strings.Contains(got, ","+piece+",") {
			t.Errorf("%s: no %s in %s", r.ID, piece, got)
		}
	}
}
