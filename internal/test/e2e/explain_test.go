package e2e

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/meter"
)

type scriptedMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// scripted is a chat request that a test grows and changes.
type scripted struct {
	Model         string            `json:"model"`
	Stream        bool              `json:"stream"`
	StreamOptions json.RawMessage   `json:"stream_options"`
	MaxTokens     int               `json:"max_tokens"`
	IgnoreEOS     bool              `json:"ignore_eos"`
	CacheSalt     string            `json:"cache_salt,omitempty"`
	Tools         []json.RawMessage `json:"tools,omitempty"`
	Messages      []scriptedMessage `json:"messages"`
}

// commonWords is n tokens that no engine has seen in this order.
func commonWords(n int) string {
	words := strings.Fields("the and of to in is that for it with as was on be at by this have from or one had not but what all")
	var text strings.Builder
	for range n {
		text.WriteString(" " + words[mathrand.IntN(len(words))])
	}
	return text.String()
}

func newScripted(role, text string) *scripted {
	c := &scripted{Model: "tiny", Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`), MaxTokens: 4}
	return c.say(role, text)
}

func (c *scripted) say(role, text string) *scripted {
	c.Messages = append(c.Messages, scriptedMessage{role, text})
	return c
}

func (c *scripted) open(s *server) *http.Response {
	s.t.Helper()
	res := must(http.Post(s.baseURL+"/chat/completions", "application/json", bytes.NewReader(must(json.Marshal(c)))))
	if res.StatusCode != http.StatusOK {
		s.t.Fatalf("status %d: %s", res.StatusCode, must(io.ReadAll(res.Body)))
	}
	return res
}

// send returns the record's id.
func (c *scripted) send(s *server) string {
	res := c.open(s)
	defer res.Body.Close()
	must(io.ReadAll(res.Body))
	return res.Header.Get("X-Streamgauge-Id")
}

// checkLost requires the loss that the engine's counts give, to within a share of it.
func checkLost(t *testing.T, r meter.Record, reusable int, within float64) {
	t.Helper()
	if r.CachedTokens == nil || r.Cache.LostTokens == nil || r.Cache.LostMS == nil {
		t.Fatalf("no loss in %s", must(json.Marshal(r)))
	}
	want, got := min(reusable, *r.PromptTokens)-*r.CachedTokens, *r.Cache.LostTokens
	t.Logf("prompt %d, cached %d, lost %d (by the counts %d) in %.0f ms", *r.PromptTokens, *r.CachedTokens, got, want, *r.Cache.LostMS)
	if float64(max(got-want, want-got)) > within*float64(want) || *r.Cache.LostMS <= 0 || *r.Cache.LostMS > r.E2EMS {
		t.Errorf("want %d tokens lost, in part of %.0f ms", want, r.E2EMS)
	}
}

func TestScriptedConversationsGetTheirCause(t *testing.T) {
	const turnTokens = 40 + 200 + 20 // a reply, a question and their template
	realEngines(t, "_URL", func(t *testing.T, _, url string) {
		s := serve(t, "--upstream", url)
		for _, test := range []struct {
			name    string
			change  func(*scripted)
			cause   meter.CacheCause
			message int
		}{
			{"append", func(*scripted) {}, meter.CauseHit, -1},
			{"timestamp", func(c *scripted) {
				c.Messages[0].Content = strings.Replace(c.Messages[0].Content, "9:59", "10:00", 1)
			}, meter.CauseSystemChanged, 0},
			{"reordered tools", func(c *scripted) { slices.Reverse(c.Tools[2:]) }, meter.CauseToolsChanged, -1},
			{"edited message", func(c *scripted) {
				c.Messages[3].Content = c.Messages[3].Content[:300] + " not" + c.Messages[3].Content[300:]
			}, meter.CauseHistoryEdited, 3},
			{"compacted history", func(c *scripted) {
				c.Messages = slices.Replace(c.Messages, 1, 4, scriptedMessage{"user", "So far:" + commonWords(10)})
			}, meter.CauseHistoryTruncated, 1},
		} {
			t.Run(test.name, func(t *testing.T) {
				c := newScripted("system", "It is 9:59."+commonWords(1000))
				for range 4 {
					c.Tools = append(c.Tools, json.RawMessage(`{"type":"function","function":{"name":"`+rand.Text()[:8]+
						`","description":"`+commonWords(60)+`","parameters":{"type":"object","properties":{}}}}`))
				}
				var ids []string
				for range 4 {
					ids = append(ids, c.say("user", commonWords(200)).send(s))
					c.say("assistant", commonWords(40))
				}
				test.change(c.say("user", commonWords(200)))
				r, previous := s.record(c.send(s)), s.record(ids[3])
				is(t, "the first turn's cause", &s.record(ids[0]).Cache.Cause, meter.CauseFirstSeen)
				is(t, "the previous turn's cause", &previous.Cache.Cause, meter.CauseHit)
				is(t, "cause", &r.Cache.Cause, test.cause)
				is(t, "predicted", &r.Cache.Predicted, false)
				is(t, "previous_id", r.Cache.PreviousID, previous.ID)
				is(t, "conversation_id", r.ConversationID, ids[0])
				if test.message >= 0 {
					is(t, "message", r.Cache.Message, test.message)
				}
				switch test.cause {
				case meter.CauseHit:
					if t.Logf("prompt %d, cached %d", *r.PromptTokens, *r.CachedTokens); r.Cache.LostTokens != nil {
						t.Errorf("a hit lost %d tokens", *r.Cache.LostTokens)
					}
				case meter.CauseHistoryTruncated: // no count covers just what was kept
					checkLost(t, r, *r.PromptTokens-turnTokens, 0.2)
				default:
					checkLost(t, r, *previous.PromptTokens, 0)
				}
			})
		}
	})
}

func TestTwoConversationsEvictEachOtherOnLlamaCpp(t *testing.T) {
	s := serve(t, "--upstream", fromEnvironment(t, "LLAMACPP_URL"))
	system := commonWords(3000)
	a, b := newScripted("system", system), newScripted("system", system)
	first := s.record(a.say("user", commonWords(500)).send(s))
	other := s.record(b.say("user", commonWords(500)).send(s))
	r := s.record(a.say("assistant", "Yes.").say("user", "Go on.").send(s))
	is(t, "the other's cause", &other.Cache.Cause, meter.CauseHit)
	is(t, "cause", &r.Cache.Cause, meter.CauseNotReused)
	is(t, "previous_id", r.Cache.PreviousID, first.ID)
	is(t, "others_tokens", r.Cache.OthersTokens, *other.UncachedTokens+*other.OutputTokens)
	if r.Cache.IdleMS == nil || *r.Cache.IdleMS < other.E2EMS {
		t.Errorf("it was idle for less than the other's %.0f ms: %s", other.E2EMS, must(json.Marshal(r.Cache)))
	}
	checkLost(t, r, *first.PromptTokens, 0)
}

func TestAnotherSaltIsNotReusedOnVLLM(t *testing.T) {
	s := serve(t, "--upstream", fromEnvironment(t, "VLLM_URL"))
	c := newScripted("user", commonWords(1000))
	c.send(s)
	warm := s.record(c.send(s)) // only after a hit does vLLM's silence mean a miss
	c.CacheSalt = rand.Text()
	r := s.record(c.send(s))
	is(t, "the repeat's cause", &warm.Cache.Cause, meter.CauseHit)
	is(t, "cause", &r.Cache.Cause, meter.CauseNotReused)
	is(t, "part", r.Cache.Part, "cache_controls")
	checkLost(t, r, *warm.PromptTokens, 0)
}

func TestAStallOnLlamaCppNamesThePrefill(t *testing.T) {
	s := serve(t, "--upstream", fromEnvironment(t, "LLAMACPP_URL"))
	delaysOf := func(id string) []explain.Delay { return ask[explain.Story](s, "requests/"+id+"/explain").Delays }
	stream := newScripted("user", "Hello")
	stream.IgnoreEOS, stream.MaxTokens = true, 20_000 // it is left once the other has ended
	res := stream.open(s)
	defer res.Body.Close()
	lines := bufio.NewReader(res.Body)
	for range 200 {
		must(lines.ReadString('\n'))
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.Discard, lines) // until it is closed
	}()
	long := s.record(newScripted("user", commonWords(8000)).send(s))
	res.Body.Close()
	<-drained

	delays := delaysOf(res.Header.Get("X-Streamgauge-Id"))
	t.Logf("%s", must(json.Marshal(delays)))
	at := slices.IndexFunc(delays, func(d explain.Delay) bool { return d.Kind == explain.Stall })
	if at < 0 || delays[at].Cause != explain.OtherPrefill || delays[at].Other.ID != long.ID || delays[at].Other.OverlapMS < delays[at].LengthMS/2 {
		t.Errorf("the longest stall does not name %s", long.ID)
	}

	stream.MaxTokens = 500
	for _, d := range delaysOf(stream.send(s)) {
		if d.Kind == explain.Stall && d.Other != nil {
			t.Errorf("a quiet stream blames %+v", *d.Other)
		}
	}
}
