package explain

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

func named(id string) func(*meter.Record) {
	return func(r *meter.Record) { r.ConversationID, r.ConversationSource = &id, new("header") }
}

func conversations(records []meter.Record) int {
	all := map[string]bool{}
	for _, r := range records {
		all[*r.ConversationID] = true
	}
	return len(all)
}

func checkNobodyIsBlamed(t *testing.T, records []meter.Record) {
	t.Helper()
	if found := unsampled.ReviewOf(records, everyRecord).Findings; len(found) > 0 {
		t.Errorf("found %+v", found)
	}
}

func TestHundredsOfAgentsKeepTheirConversations(t *testing.T) {
	const agents, turns = 2 * recentEntries, 4
	for name, prompt := range map[string]func(agent int, texts []string) string{
		"chat": func(agent int, texts []string) string { return dialects["chat"](prose(agent, 300), texts...) },
		"one last message": func(_ int, texts []string) string {
			for i := 2; i < len(texts); i += 2 {
				texts[i] = "Go on."
			}
			return dialects["chat"]("", texts...)
		},
		"completions": func(_ int, texts []string) string { return dialects["completions"]("", texts...) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			for turn := range turns {
				for agent := range agents {
					var texts []string
					for i := range 2*turn + 1 {
						texts = append(texts, prose(1e6+100*agent+i, 600))
					}
					body := prompt(agent, texts)
					g.begin(body, len(body)/4, 0)()
				}
			}
			found := unsampled.ReviewOf(g.records, everyRecord).Findings
			if n := conversations(g.records); n != agents {
				t.Errorf("%d conversations", n)
			}
			if len(found) != 1 || found[0].Cause != "not_reused" || found[0].Requests != agents*(turns-1) {
				t.Errorf("found %+v", found)
			}
			if n := g.histories["gpu"].entries.Len(); n != 3*agents {
				t.Errorf("%d turns are remembered, where three of each would do", n)
			}
		})
	}
}

func TestWhatIsForgottenIsSaid(t *testing.T) {
	g := newRig(t)
	g.send(agent(1, 1), 0)
	g.queue <- func() {
		large := []segment{{front: make([]uint32, maxHistoryBytes/4)}}
		g.histories["gpu"].add(&entry{fingerprint: &fingerprint{segments: large}})
	}
	checkVerdict(t, g.send(agent(1, 2), 0), "cause:unknown part:forgotten")
	checkVerdict(t, g.send(agent(2, 1), 1500), "cause:hit")
	if n := unsampled.ReviewOf(g.records, everyRecord).Forgotten; n != 1 {
		t.Errorf("%d are counted", n)
	}
}

// afterReading is an agent's history after it has read so many files, which are the same for all.
func afterReading(task, voice string, files int) chat {
	c := chat{Messages: []message{
		{Role: "system", Content: prose(0, 4000)}, {Role: "user", Content: prose(1, 400)}, {Role: "user", Content: task},
	}}
	for file := range files {
		c.Messages = append(c.Messages,
			message{Role: "assistant", Content: fmt.Sprint(voice, " reads ", file)},
			message{Role: "tool", Content: prose(10+file, 2000)})
	}
	return c
}

func TestAgentsThatReadTheSameFilesAreApartAndBlameless(t *testing.T) {
	for name, test := range map[string]struct{ tasks, voices [2]string }{
		"other tasks":                  {[2]string{"Count", "Fix"}, [2]string{"A", "B"}},
		"other tasks, the same calls":  {[2]string{"Count", "Fix"}, [2]string{"A", "A"}},
		"the same task, other replies": {[2]string{"Fix", "Fix"}, [2]string{"A", "B"}},
	} {
		for _, order := range []string{"0000011111", "0101010101", "0010011011"} {
			t.Run(name+"/"+order, func(t *testing.T) {
				g := newRig(t)
				var of [2][]meter.Record
				for _, digit := range order {
					who := digit - '0'
					turn := len(of[who])
					cached := 0
					if turn > 0 {
						cached = *of[who][turn-1].PromptTokens
					} else if g.sent > 0 {
						cached = afterReading("", "", 0).tokens()
					}
					of[who] = append(of[who], g.send(afterReading(test.tasks[who], test.voices[who], turn), cached))
				}
				if test.tasks[0] == test.tasks[1] { // nothing tells their first turns apart
					of[0], of[1] = of[0][1:], of[1][1:]
				}
				if conversations(of[0]) != 1 || conversations(of[1]) != 1 || conversations(g.records) != 2 {
					t.Errorf("%d and %d conversations", conversations(of[0]), conversations(of[1]))
				}
				checkNobodyIsBlamed(t, g.records)
			})
		}
	}
}

func TestPromptsThatShareOnlyExamplesOrATrailerAreApart(t *testing.T) {
	g := newRig(t)
	for i := range 3 {
		c := agent(1, 3)
		c.Messages[len(c.Messages)-1].Content = prose(100+i, 200)
		g.send(c, min(i, 1)*(c.tokens()-50))
		g.send(chat{Messages: []message{{Role: "user", Content: fmt.Sprint(i) + prose(200, 4000)}}}, 0)
	}
	if n := conversations(g.records); n != 6 {
		t.Errorf("%d conversations", n)
	}
	checkNobodyIsBlamed(t, g.records)
}

func TestSideCallsAndSubagentsOfASessionBlameNobody(t *testing.T) {
	g, session := newRig(t), named("s")
	title := chat{Messages: []message{{Role: "system", Content: prose(7, 1000)}, agent(1, 1).Messages[1]}}
	subagent := func(seed, turn int) chat {
		c := agent(seed, turn)
		c.Tools = c.Tools[1:]
		return c
	}
	g.send(title, 0, session)
	g.send(agent(1, 1), 0, session)
	for turn, cached := 1, 0; turn <= 4; turn++ {
		g.send(subagent(2, turn), cached, session)
		cached = subagent(2, turn).tokens()
	}
	g.send(subagent(3, 1), 1400, session)
	checkVerdict(t, g.send(agent(1, 2), agent(1, 1).tokens(), session), "cause:hit previous_id:r2")
	checkNobodyIsBlamed(t, g.records)
}

// answer sends a prompt whose reply ends in some text.
func (g *rig) answer(c chat, cached int, tail string) {
	g.tail = tail
	g.send(c, cached)
	g.tail = ""
}

func TestASummaryGoesOnInItsConversation(t *testing.T) {
	summary := prose(50, 600) + ".\n" + prose(51, 100) + "."
	instead := func(messages ...message) chat {
		c := agent(1, 1)
		c.Messages = append(c.Messages[:1], messages...)
		return c
	}
	wrapped := message{Role: "user", Content: "So far:\n" + summary + "\nGo on."}
	const summarised, apart = "cause:history_truncated part:summary previous_id:r6", "cause:hit part:null"
	for name, test := range map[string]struct {
		session, reply string
		next           chat
		want           string
	}{
		"it quotes the last reply":    {"", summary + "\n</summary>", instead(wrapped), summarised},
		"it has that as a reply":      {"", summary, instead(message{Role: "user", Content: "So?"}, message{Role: "assistant", Content: summary}), summarised},
		"it keeps the task":           {"", "", instead(agent(1, 1).Messages[1], wrapped), summarised},
		"it bears the session's name": {"s", "", instead(wrapped), summarised},
		"a new task":                  {"", summary, agent(2, 1), apart},
		"another program quotes it":   {"", summary, chat{Messages: []message{{Role: "system", Content: "Judge."}, wrapped}}, "cause:first_seen"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRig(t)
			if test.session != "" {
				g.changes = append(g.changes, named(test.session))
			}
			g.converse(5, 1)
			g.answer(agent(1, 6), agent(1, 5).tokens(), test.reply[max(len(test.reply)-256, 0):])
			cached := 1500 * min(len(test.next.Tools), 1)
			checkVerdict(t, g.send(test.next, cached), test.want)
			test.next.Messages = append(test.next.Messages, agent(3, 2).Messages[2:]...)
			checkVerdict(t, g.send(test.next, *g.records[6].PromptTokens), "cause:hit previous_id:r7")
			if n := conversations(g.records); (n == 1) != (test.want == summarised) || n > 2 {
				t.Errorf("%d conversations", n)
			}
		})
	}
}

func TestASummaryIsJudgedThoughTheNextTurnEndsFirst(t *testing.T) {
	g, c := newRig(t), agent(1, 1)
	g.converse(6, 1)
	c.Messages = append(c.Messages, message{Role: "user", Content: prose(50, 600)})
	endSummary := g.begin(c.String(), c.tokens(), 1500)
	c.Messages = append(c.Messages, agent(3, 2).Messages[2:]...)
	g.send(c, 1900)
	checkVerdict(t, endSummary(), "cause:history_truncated part:summary previous_id:r6")
}

func TestCodexKeepsItsQuestionsBesideASummary(t *testing.T) {
	g, summarised := newRig(t), afterReading("Fix", "A", 0)
	slices.Reverse(summarised.Messages[1:])
	summarised.Messages = append(summarised.Messages, message{Role: "user", Content: prose(70, 3000)})
	for _, c := range []chat{afterReading("Fix", "A", 0), afterReading("Fix", "A", 1), summarised} {
		g.begin(strings.Replace(c.String(), "{", `{"prompt_cache_key":"s",`, 1), c.tokens(), 1000, named("s"))()
	}
	checkVerdict(t, g.records[2], "cause:history_truncated part:summary previous_id:r2")
}

func TestACacheKeyForAWholeApplicationMakesNoSummary(t *testing.T) {
	g := newRig(t)
	for i, c := range []chat{agent(1, 1), agent(1, 5), agent(2, 1)} {
		body := strings.Replace(c.String(), "{", `{"prompt_cache_key":"app",`, 1)
		g.begin(body, c.tokens(), []int{0, 1750, 1500}[i], named("app"))()
	}
	checkNobodyIsBlamed(t, g.records)
}

func TestAReplyTiesTurnsThatShareNoMessage(t *testing.T) {
	g, reply := newRig(t), prose(60, 200)
	asked := func(texts ...string) chat {
		c := chat{Messages: []message{{Role: "system", Content: prose(0, 1000)}}}
		for i, text := range texts {
			c.Messages = append(c.Messages, message{Role: []string{"user", "assistant"}[i%2], Content: text})
		}
		return c
	}
	g.answer(asked("Fix it. Mind the format."), 0, reply)
	g.answer(asked("Count. Mind the format."), 250, prose(61, 200))
	if r := g.send(asked("Fix it.", reply, "Thanks. Mind the format."), 250); *r.ConversationID != "r1" {
		t.Errorf("it is in %s", *r.ConversationID)
	}
}

func TestAResponseIDCarriesTheHistory(t *testing.T) {
	g := newRig(t)
	turn := func(previous, instructions string, prompt, cached int) func() meter.Record {
		body := fmt.Sprintf(`{"previous_response_id":%q,"instructions":%q,"input":%q}`,
			previous, instructions+prose(0, 4000), prose(g.sent+1, 1000))
		return g.begin(body, prompt, cached, func(r *meter.Record) { r.API, r.ResponseID = meter.APIResponses, new("resp_"+r.ID) })
	}
	first := turn("", "", 1250, 0)
	second := turn("resp_r1", "", 1510, 1250) // before the first has its record
	first()
	checkVerdict(t, second(), "cause:hit previous_id:r1")
	checkVerdict(t, turn("resp_r2", "", 1770, 0)(), "cause:not_reused previous_id:r2 lost_tokens:1510")
	checkVerdict(t, turn("resp_r3", "It is noon. ", 2030, 0)(), "cause:system_changed previous_id:r3")
	checkVerdict(t, turn("resp_r2", "", 1770, 1510)(), "cause:hit previous_id:r2")
	if n := conversations(g.records); n != 1 {
		t.Errorf("%d conversations", n)
	}
	checkVerdict(t, turn("resp_unseen", "", 3000, 0)(), "cause:unknown part:forgotten")
	checkVerdict(t, turn("resp_r6", "", 3260, 3000)(), "cause:hit previous_id:r6")

	restarted := newRig(t)
	restarted.sent = g.sent
	for i := range g.records {
		restarted.Restore(g.records[i], g.stored[i])
	}
	g = restarted
	if r := turn("resp_r5", "", 2030, 1770)(); *r.ConversationID != "r1" {
		t.Errorf("after a restart it is in %s", *r.ConversationID)
	}
}

func TestARetryNamesTheRequestThatWasAbandoned(t *testing.T) {
	abandoned := func(r *meter.Record) {
		r.Outcome, r.TimeToFirstOutputMS, r.PromptTokens = meter.OutcomeClientAbort, nil, nil
	}
	for _, late := range []bool{false, true} {
		for cached, want := range map[int]string{800: "cause:hit", 0: "cause:first_seen"} {
			g, c := newRig(t), agent(1, 1)
			abort := g.begin(c.String(), c.tokens(), unreported, abandoned)
			if !late {
				abort()
			}
			retry := g.begin(c.String(), c.tokens(), cached)
			if late {
				abort()
			}
			checkVerdict(t, retry(), want+" part:abandoned previous_id:r1 lost_tokens:null")
			if n := conversations(g.records); n != 1 {
				t.Errorf("late %v: %d conversations", late, n)
			}
		}
	}
	g := newRig(t)
	g.converse(2, 1)
	g.send(agent(1, 3), unreported, abandoned)
	checkVerdict(t, g.send(agent(1, 3), 0), "cause:not_reused previous_id:r2")
}

func TestTheBillingLineIsBlamedOnlyWhereTheEngineReadsIt(t *testing.T) {
	const blamed = "cause:system_changed part:billing_header"
	const checksum, version = "cc_version=2.1.a; cch=bbbbb;", "cc_version=2.1.b; cch=aaaaa;"
	for _, test := range []struct {
		engine, version, line string
		cached                int
		want                  string
	}{
		{"vllm", "0.36.0", checksum, unreported, "cause:hit predicted:true"},
		{"vllm", "0.36.0", checksum, 0, "cause:not_reused"},
		{"vllm", "0.17.1", checksum, unreported, blamed + " predicted:true"},
		{"sglang", "", checksum, 0, blamed},
		{"sglang", "", "cc_version=2.1.a; cch=aaaaa;", 0, "cause:not_reused"},
		{"llama.cpp", "", checksum, 0, "cause:not_reused"},
		{"llama.cpp", "", version, 20, blamed},
		{"", "", version, 1150, "cause:hit"},
	} {
		g := newRig(t)
		g.changes = append(g.changes, func(r *meter.Record) {
			r.API, r.Engine = meter.APIMessages, &meter.Engine{Kind: &test.engine, Version: &test.version}
		})
		body := func(line string, texts ...string) string {
			return strings.Replace(dialects["Messages"](prose(0, 4000), texts...), `"system":[`,
				`"system":[{"type":"text","text":"x-anthropic-billing-header: `+line+`"},`, 1)
		}
		g.begin(body("cc_version=2.1.a; cch=aaaaa;", prose(1, 600)), 1150, min(test.cached, 0))()
		checkVerdict(t, g.begin(body(test.line, prose(1, 600), "Yes", prose(2, 600)), 1310, test.cached)(), test.want)
		advised := slices.ContainsFunc(unsampled.ReviewOf(g.records, everyRecord).Findings, func(f Finding) bool {
			return strings.Contains(f.Remedy, "CLAUDE_CODE_ATTRIBUTION_HEADER=0")
		})
		if advised != strings.HasPrefix(test.want, blamed) {
			t.Errorf("%+v: advised is %v", test, advised)
		}
	}
}

func TestOllamasWindowIsASetting(t *testing.T) {
	g := newRig(t)
	for _, window := range []int{4096, 8192} {
		g.begin(fmt.Sprintf(`{"prompt":%q,"options":{"num_ctx":%d}}`, prose(1, 4000), window), 1000, 0)()
	}
	checkVerdict(t, g.records[1], "cause:settings_changed")
}
