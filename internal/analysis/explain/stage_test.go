package explain

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// listOf fills the formats in turn with the texts, which alternate from a question.
func listOf(question, reply string, texts []string) string {
	var items []string
	for i, text := range texts {
		items = append(items, fmt.Sprintf([]string{question, reply}[i%2], text))
	}
	return strings.Join(items, ",")
}

const plainQuestion, plainReply = `{"role":"user","content":%q}`, `{"role":"assistant","content":%q}`

var dialects = map[string]func(system string, texts ...string) string{
	"chat": func(system string, texts ...string) string {
		return fmt.Sprintf(`{"messages":[{"role":"system","content":%q},%s]}`, system, listOf(plainQuestion, plainReply, texts))
	},
	"Ollama chat": func(system string, texts ...string) string {
		return fmt.Sprintf(`{"think":true,"messages":[{"role":"system","content":%q},%s]}`, system,
			listOf(plainQuestion, `{"role":"assistant","thinking":"so","tool_calls":[{"function":{"name":"f","arguments":{"a":%q}}}]}`, texts))
	},
	"Responses": func(system string, texts ...string) string {
		if len(texts) == 1 {
			return fmt.Sprintf(`{"instructions":%q,"input":%q}`, system, texts[0])
		}
		return fmt.Sprintf(`{"instructions":%q,"input":[%s]}`, system, listOf(`{"role":"user","content":[{"type":"input_text","text":%q}]}`,
			`{"type":"reasoning","summary":[{"text":"so"}]},{"type":"function_call","name":"f","arguments":%q}`, texts))
	},
	"Messages": func(system string, texts ...string) string {
		return fmt.Sprintf(`{"system":[{"type":"text","text":%q}],"messages":[%s]}`, system,
			listOf(plainQuestion, `{"role":"assistant","content":[{"type":"thinking","thinking":"so"},{"type":"text","text":%q}]}`, texts))
	},
	"completions": func(system string, texts ...string) string {
		return fmt.Sprintf(`{"prompt":%q}`, system+strings.Join(texts, "\n"))
	},
	"Ollama generate": func(system string, texts ...string) string {
		return fmt.Sprintf(`{"system":%q,"prompt":%q}`, system, strings.Join(texts, "\n"))
	},
}

func TestConversationsInEveryDialect(t *testing.T) {
	for name, dialect := range dialects {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			for _, step := range []struct{ name, messages, want string }{
				{"first turn", "a", "r1"},
				{"another with the same system prompt", "x", "r2"},
				{"second turn", "abc", "r1"},
				{"the other's second turn", "xyz", "r2"},
				{"third turn", "abcde", "r1"},
				{"branch", "abcfg", "r1"},
				{"side call", "abcdehi", "r1"},
				{"on after the side call", "abcdehj", "r1"},
				{"a third", "k", "r9"},
			} {
				var texts []string
				for _, seed := range step.messages {
					texts = append(texts, prose(int(seed), 500))
				}
				r := g.begin(dialect(prose(0, 4000), texts...), 1000+125*len(texts), unreported)()
				if value(r.ConversationID, "") != step.want || value(r.ConversationSource, "") != "inferred" {
					t.Errorf("%s is in %s, want %s", step.name, value(r.ConversationID, "none"), step.want)
				}
				if g.sent > 1 {
					checkVerdict(t, r, "cause:hit predicted:true")
				}
			}
		})
	}
}

func TestAHeaderNamesTheConversation(t *testing.T) {
	g := newRig(t)
	g.send(agent(1, 1), 0)
	named := g.send(agent(1, 2), 0, func(r *meter.Record) { r.ConversationID, r.ConversationSource = new("mine"), new("header") })
	next := g.send(agent(1, 3), 0)
	if got := jsonOf([]*string{named.ConversationID, named.ConversationSource, next.ConversationID, next.ConversationSource}); got != `["mine","header","mine","inferred"]` {
		t.Error(got)
	}
}

func TestConversationsGoOnAfterARestart(t *testing.T) {
	for _, turns := range []int{4, 150} { // the longer is stored without its middle
		before := newRig(t)
		last := before.send(agent(1, turns), 0)
		for want, change := range map[string]func(*chat){
			"cause:not_reused": unchanged, "cause:system_changed message:0 offset:null": newTime, "cause:history_edited message:3 offset:null": editedAt700,
		} {
			g, c := newRig(t), agent(1, turns+1)
			g.sent = 100
			g.Restore(served("damaged", noon, 1, 0), before.stored[0][:20])
			g.Restore(last, before.stored[0])
			change(&c)
			r := g.send(c, 0)
			if checkVerdict(t, r, want+" previous_id:r1"); *r.ConversationID != "r1" {
				t.Errorf("%d turns, %s: it is in %s", turns, want, *r.ConversationID)
			}
		}
	}
}

func TestAStoredPromptWithoutMessagesIsLeftOut(t *testing.T) {
	g := newRig(t)
	g.Restore(served("empty", noon, 1, 0), new(fingerprint).encode())
	checkVerdict(t, g.send(agent(1, 1), 0), "cause:first_seen")
}

func TestMemoryIsBounded(t *testing.T) {
	g := newRig(t)
	g.send(agent(1, 1), 0)
	for range 2 * recentEntries {
		g.send(agent(2, 2), 0)
	}
	if r := g.send(agent(1, 2), 0); *r.ConversationID != "r1" {
		t.Errorf("after a busy neighbour it is in %s", *r.ConversationID)
	}
	h := &history{}
	for i := range 100 {
		large := segment{hash: uint64(i), front: make([]uint32, 1<<18)}
		h.add(&entry{id: fmt.Sprint(i), fingerprint: &fingerprint{segments: []segment{large}}})
	}
	if h.entries.Len() != 31 || h.memory > maxHistoryBytes || len(h.index) > 3*31+3 {
		t.Errorf("%d entries of over 1 MiB are kept, in %d bytes and under %d keys", h.entries.Len(), h.memory, len(h.index))
	}
}

// The stage is stuck throughout, so a call that waited for it would hang the test.
func TestOverloadSkipsAndCountsAndLosesNoRecord(t *testing.T) {
	for name, test := range map[string]struct{ requests, bytes int }{"many": {3 * maxQueued, 0}, "large": {200, 1 << 20}} {
		t.Run(name, func(t *testing.T) {
			s, release := NewStage(nil), make(chan struct{})
			s.queue <- func() { <-release }
			body := []byte(`{"prompt":"x"}` + strings.Repeat(" ", test.bytes))
			arrivals := make([]atomic.Int32, test.requests)
			var unknown atomic.Int64
			var clients sync.WaitGroup
			for client := range 4 {
				clients.Go(func() {
					for i := client; i < test.requests; i += 4 {
						r := served(fmt.Sprint(i), noon, 5, unreported)
						s.End(s.Begin(&r, body), r, func(r meter.Record, _ []byte) {
							if arrivals[i].Add(1); r.Cache.Cause == meter.CauseUnknown {
								unknown.Add(1)
							}
						})
					}
				})
			}
			clients.Wait()
			if waiting := s.queuedBytes.Load(); waiting > maxQueuedBytes {
				t.Errorf("%d bytes wait", waiting)
			}
			close(release)
			s.Close()
			for i := range arrivals {
				if n := arrivals[i].Load(); n != 1 {
					t.Fatalf("record %d came %d times", i, n)
				}
			}
			if n := s.Skipped(); n == 0 || n == int64(test.requests) || n != unknown.Load() || s.queuedBytes.Load() != 0 {
				t.Errorf("%d skipped, %d unknown, %d bytes still wait", n, unknown.Load(), s.queuedBytes.Load())
			}
		})
	}
}

func TestAConsumerThatPanicsCostsOneRecord(t *testing.T) {
	g, r := newRig(t), served("bad", noon, 5, 0)
	g.End(g.Begin(&r, nil), r, func(meter.Record, []byte) { panic("fault") })
	if checkVerdict(t, g.send(agent(1, 1), 0), "cause:first_seen"); g.Skipped() != 1 {
		t.Errorf("%d were counted", g.Skipped())
	}
}

func TestAPromptIsLeftAloneWhileItIsForwarded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, body := NewStage(nil), []byte(`{"prompt":"Hello"}`)
		defer s.Close()
		s.Begin(&meter.Record{ID: "a"}, body)
		synctest.Wait()
		waiting := s.queuedBytes.Load()
		time.Sleep(time.Second)
		if left := s.queuedBytes.Load(); waiting != int64(len(body)) || left != 0 {
			t.Errorf("%d bytes wait to be hashed at first, and %d a second later", waiting, left)
		}
	})
}
