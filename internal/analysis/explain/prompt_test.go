package explain

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func storedForm(body string) []byte {
	if f := newHasher([]byte("key")).fingerprint([]byte(body)); f != nil {
		return f.encode()
	}
	return nil
}

func TestWhatChangesAFingerprint(t *testing.T) {
	said := func(message string) string { return `{"messages":[` + message + `]}` }
	tools := func(list string) string { return `{"prompt":"x","tools":[` + list + `]}` }
	deep := func(n int) string { return strings.Repeat(`{"a":`, 100) + fmt.Sprint(n) + strings.Repeat("}", 100) }
	for _, test := range []struct {
		name, a, b string
		same       bool
	}{
		{"escapes", said(`{"content":"é/<😀"}`), said(`{"c\u006fntent":"\u00e9\/\u003c\ud83d\ude00"}`), true},
		{"escapes and spacing in tools", tools(`{"é":[1,"<"]}`), tools(` { "\u00e9" : [ 1 , "\u003c" ] } `), true},
		{"body keys", `{"model":"m","system":"s","prompt":"x"}`, `{"prompt":"x","seed":1,"system":"s","model":"m"}`, true},
		{"message keys", said(`{"role":"tool","name":"n","content":"x"}`), said(`{"content":"x","name":"n","role":"tool"}`), true},
		{"keys of a call", said(`{"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]}`),
			said(`{"tool_calls":[{"function":{"arguments":"{}","name":"f"},"id":"2"}]}`), true},
		{"keys of a block", said(`{"content":[{"name":"f","input":{"a":1}}]}`), said(`{"content":[{"input":{"a":1},"name":"f"}]}`), true},
		{"text as a block", said(`{"content":"x"}`), said(`{"content":[{"type":"text","text":"x","cache_control":{"ttl":"1h"}}]}`), true},
		{"cache marker on a tool", tools(`{"name":"a"}`), tools(`{"name":"a","cache_control":{"type":"ephemeral"}}`), true},
		{"tool order", tools(`{"name":"a"},{"name":"b"}`), tools(`{"name":"b"},{"name":"a"}`), false},
		{"tool keys", tools(`{"p":{"a":1,"b":2}}`), tools(`{"p":{"b":2,"a":1}}`), false},
		{"deep in a tool", tools(deep(1)), tools(deep(2)), false},
		{"role", said(`{"role":"user","content":"x"}`), said(`{"role":"assistant","content":"x"}`), false},
		{"image", said(`{"content":[{"image_url":{"url":"a"}}]}`), said(`{"content":[{"image_url":{"url":"b"}}]}`), false},
		{"Ollama image", said(`{"images":["a"]}`), said(`{"images":["b"]}`), false},
		{"thinking block", said(`{"content":[{"thinking":"t"},{"text":"x"}]}`), said(`{"content":"x"}`), false},
		{"reasoning item", `{"input":[{"type":"reasoning","summary":[{"text":"t"}]},{"content":"x"}]}`, `{"input":[{"content":"x"}]}`, false},
		{"token ids", `{"prompt":[1,23]}`, `{"prompt":[12,3]}`, false},
	} {
		if a, b := storedForm(test.a), storedForm(test.b); a == nil || b == nil || bytes.Equal(a, b) != test.same {
			t.Errorf("%s: want same=%v, got\n%x\n%x", test.name, test.same, a, b)
		}
	}
}

func TestABodyWithoutAWholePromptHasNoFingerprint(t *testing.T) {
	for _, body := range []string{
		"", "no JSON", `{"messages":[]}`, `{"input":"x","conversation":"c"}`, `{"prompt":"x","context":[1]}`,
		`{"messages":[` + strings.Repeat(`{},`, maxSegments) + `{}]}`,
	} {
		if storedForm(body) != nil {
			t.Errorf("%.50s has one", body)
		}
	}
}

func TestImagesWeighAsTokensAndCannotFillMemory(t *testing.T) {
	large := strings.Repeat("A", 1<<20)
	for body, most := range map[string]int{
		`{"messages":[{"content":[{"image_url":{"url":"` + large + `"}}]}]}`:                   4 << 10,
		`{"messages":[{"images":["` + large + `"]}]}`:                                          4 << 10,
		`{"messages":[{"content":[` + strings.Repeat(`{"url":""},`, 50_000) + `{"url":""}]}]}`: 4 << 20,
	} {
		if weight := newHasher(nil).fingerprint([]byte(body)).weight(); weight > most {
			t.Errorf("%.60s weighs %d", body, weight)
		}
	}
}

func TestRememberedMessagesReadTheSameAndAreBounded(t *testing.T) {
	const thought, reply = `{"type":"reasoning","summary":"t"},`, `{"role":"assistant","content":"x"}`
	h := newHasher([]byte("key"))
	for _, items := range []string{thought + reply, reply, thought + reply, reply + "," + reply} {
		if body := `{"input":[` + items + `]}`; !bytes.Equal(h.fingerprint([]byte(body)).encode(), storedForm(body)) {
			t.Errorf("%s reads differently after others", body)
		}
	}
	for i := range 60_000 {
		h.fingerprint(fmt.Appendf(nil, `{"messages":[{"content":"%d"}]}`, i))
	}
	if len(h.known) > maxKnownBytes/90 {
		t.Errorf("%d are remembered", len(h.known))
	}
}

func TestTheStoredFormIsKeyedAndSmall(t *testing.T) {
	c := agent(1, 1000)
	for i := range c.Messages[:300] {
		long := &c.Messages[len(c.Messages)-1-i]
		long.Content, long.Reasoning = strings.Repeat("x", 20_000), strings.Repeat("y", 20_000)
	}
	stored := storedForm(c.String())
	if f := decodeFingerprint(stored); len(stored) >= 5000 || f == nil || len(f.segments) != len(c.Messages)+1 {
		t.Errorf("%d bytes, or not all of the messages", len(stored))
	}
	if body := `{"prompt":"x"}`; bytes.Equal(storedForm(body), newHasher([]byte("other")).fingerprint([]byte(body)).encode()) {
		t.Error("the key changes nothing")
	}
}

func FuzzPrompt(f *testing.F) {
	for _, dialect := range dialects {
		f.Add([]byte(dialect("s", "a", "b", "c")))
	}
	for _, start := range []string{`{"tools":`, `{"prompt":`, `{"messages":[{"content":`} {
		f.Add([]byte(`{"input":"x",` + start[1:] + strings.Repeat("[", 10_000)))
		f.Add([]byte(start + strings.Repeat(`{"url":`, 2000) + "1" + strings.Repeat("}", 2001)))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		h := newHasher(nil)
		first := h.fingerprint(body)
		if first == nil {
			return
		}
		again, stored := h.fingerprint(body), decodeFingerprint(first.encode())
		if stored == nil || len(stored.segments) != len(first.segments) {
			t.Fatal("its stored form reads differently")
		}
		for _, earlier := range []*fingerprint{first, stored} {
			if m := compare(again, positionsOf(again), &entry{fingerprint: earlier}); !m.extends || m.prefix != first.weight() {
				t.Fatalf("it departs from itself: %+v", m)
			}
		}
	})
}

func FuzzStoredForm(f *testing.F) {
	for _, turn := range []int{1, 3, 120} {
		stored := storedForm(agent(1, turn).String())
		f.Add(stored)
		f.Add(stored[:len(stored)-3])
	}
	body := []byte(agent(1, 2).String())
	f.Fuzz(func(t *testing.T, stored []byte) {
		s := &Stage{hasher: newHasher([]byte("key")), histories: map[string]*history{}}
		if earlier := decodeFingerprint(stored); earlier != nil {
			s.historyOf("gpu").add(&entry{id: "old", fingerprint: earlier, ended: true})
		}
		r := served("new", noon, 2000, 100)
		s.end(&Ticket{trial: s.begin(s.historyOf("gpu"), &entry{id: r.ID}, body)}, &r)
		if lost := value(r.Cache.LostTokens, 0); lost < 0 || lost > 1900 {
			t.Fatalf("lost %d of 1900 uncached tokens", lost)
		}
	})
}
