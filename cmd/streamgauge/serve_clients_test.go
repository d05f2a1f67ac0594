package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
)

// recordsOf serves one request for each set of headers, and stops.
func (u user) recordsOf(flags []string, headers ...[]string) (records []meter.Record) {
	u.t.Helper()
	server, baseURL := u.serve(append(flags, "--upstream", startEngine(u.t, sim.Config{}))...)
	var ids []string
	for _, pairs := range headers {
		ids = append(ids, chat(u.t, baseURL, append(pairs, "User-Agent", "codex/1.0")...))
	}
	server.stop(u.t)
	for _, id := range ids {
		records = append(records, decode[meter.Record](u.t, u.run(0, "requests", id, "--format", "json").stdout.String()))
	}
	return records
}

func clientsOf(records []meter.Record) string {
	var names []string
	for _, r := range records {
		names = append(names, *r.Client)
	}
	return strings.Join(names, " ")
}

func TestClientsAreNamedByTheirKeyOrAddress(t *testing.T) {
	u := newUser(t)
	alice, bob := []string{"Authorization", "Bearer sk-first=="}, []string{"X-Api-Key", "sk-second"}
	itself := []string{"Authorization", "Bearer sk-first==", "X-Streamgauge-Client", "nightly"}

	got := clientsOf(u.recordsOf([]string{"--client-key", "alice=sk-first==", "--client-by", "key"}, alice, bob, bob, itself, nil))
	hashes := regexp.MustCompile(`^alice codex@(key-\w{12}) codex@(key-\w{12}) nightly codex$`).FindStringSubmatch(got)
	if hashes == nil || hashes[1] != hashes[2] {
		t.Fatalf("by key: %s", got)
	}
	for want, flags := range map[string][]string{
		"codex bob":                       {"--client-key", "bob=" + hashes[1]},
		"codex@127.0.0.1 codex@127.0.0.1": {"--client-by", "address", "--client-address", "far=192.0.2.0/24"},
		"alice here": {"--client-key", "alice=sk-first==", "--client-address", "near=127.0.0.0/8",
			"--client-address", "here=127.0.0.1"},
	} {
		if got := clientsOf(u.recordsOf(flags, alice, bob)); got != want {
			t.Errorf("%v: %s, want %s", flags, got, want)
		}
	}
	if other := clientsOf(newUser(t).recordsOf([]string{"--client-by", "key"}, bob)); strings.Contains(other, hashes[1]) {
		t.Errorf("another data directory gives the same hash, %s", other)
	}
	files, _ := filepath.Glob(filepath.Join(u.env["STREAMGAUGE_DATA_DIR"], "*"))
	for _, file := range files {
		if content, err := os.ReadFile(file); err != nil || regexp.MustCompile("sk-first|sk-second").Match(content) {
			t.Errorf("%s holds a key, or %v", file, err)
		}
	}
}

func TestAMistakeInAClientsNameShowsNoKey(t *testing.T) {
	for want, flags := range map[string][]string{
		"NAME=KEY":         {"--client-key", "sk-secret=="},
		"same key as a":    {"--client-key", "a=sk-secret", "--client-key", "b=sk-secret"},
		"not NAME=ADDRESS": {"--client-address", "a=laptop"},
	} {
		got := newUser(t).run(2, append([]string{"serve", "--upstream", "127.0.0.1:1"}, flags...)...).stderr.String()
		if !strings.Contains(got, want) || strings.Contains(got, "sk-secret") {
			t.Errorf("%v: %s", flags, got)
		}
	}
}

func TestAgentsNameTheirOwnConversations(t *testing.T) {
	u := newUser(t)
	for _, r := range u.recordsOf(nil,
		[]string{"Session-Id", "s"}, []string{"X-Session-Id", "s"}, []string{"X-Claude-Code-Session-Id", "s"},
		[]string{"Session-Id", "other", "X-Streamgauge-Conversation", "s"},
	) {
		if *r.ConversationID != "s" || *r.ConversationSource != "header" || *r.Engine.Kind != "vllm" || *r.Engine.WindowTokens == 0 {
			t.Errorf("%s from %s, on %+v", *r.ConversationID, *r.ConversationSource, r.Engine)
		}
	}
	server, baseURL := u.serve("--upstream", startEngine(t, sim.Config{}))
	fetch(t, baseURL+"/chat/completions", `{"model":"simulated","prompt_cache_key":"k","messages":[{"role":"user","content":"Hi"}]}`)
	server.stop(t)
	contains(t, u.run(0, "requests", "--conversation", "k", "--format", "json").stdout.String(), `"conversation_source": "header"`)
}
