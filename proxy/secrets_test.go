package proxy_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/streamgauge/streamgauge/proxy"
)

const (
	engineKey   = `Zq7_engine/key+"x`
	otherSecret = "Zq7_admin_token"
)

func withSecrets(engine http.Handler, t *testing.T) *rig {
	return start(t, proxy.Config{
		Upstreams: []proxy.Upstream{{Name: "a", URL: "a.test:8000", APIKey: engineKey}}, Secrets: []string{otherSecret},
	}, engine)
}

func jsonOf(v any) string {
	encoded, _ := json.Marshal(v)
	return string(encoded)
}

func answering(status int, body string) http.Handler {
	return scripted(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

func TestNoSecretIsKeptWhereverAnEngineQuotesIt(t *testing.T) {
	failing := func(message string) http.Handler {
		return answering(http.StatusBadRequest, `{"error":{"message":`+jsonOf(message)+`}}`)
	}
	say := func(delta string) string { return `data: {"choices":[{"delta":` + delta + "}]}\n\n" }
	for name, engine := range map[string]http.Handler{
		"in a message":           failing("no such key: " + engineKey),
		"in a URL":               failing("GET /?key=" + url.QueryEscape(engineKey)),
		"in JSON within it":      failing(jsonOf(map[string]string{"authorization": engineKey})),
		"where a message is cut": failing(strings.Repeat(".", 1990) + engineKey),
		"as a code":              answering(http.StatusBadRequest, `{"error":{"code":"`+otherSecret+`"}}`),
		"as an id and a model":   answering(http.StatusOK, `{"id":`+jsonOf(engineKey)+`,"model":"`+otherSecret+`"}`),
		"across tokens": streaming(say(`{"content":`+jsonOf(engineKey[:5])+`}`),
			say(`{"content":`+jsonOf(engineKey[5:])+`}`), doneEvent),
		"in a tool call": streaming(say(`{"tool_calls":[{"function":{"name":"f","arguments":`+
			jsonOf(jsonOf([]string{engineKey}))+`}}]}`), doneEvent),
		"in what is not HTTP": scripted(func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintf(conn, "%s\r\n\r\n", otherSecret)
			_ = conn.Close()
		}),
	} {
		bubble(t, name, func(t *testing.T) {
			r := withSecrets(engine, t)
			record, reply, err := r.proxy.Send(t.Context(), proxy.Call{Path: chatPath, Body: []byte(streamChat)})
			check(t, err)
			if kept := jsonOf([]any{record, reply, r.record()}); strings.Contains(kept, "Zq7") || !strings.Contains(kept, "HIDDEN") {
				t.Errorf("kept %s", kept)
			}
		})
	}
}

func TestWhatAnEngineSaysOfItselfLosesItsSecretsAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const digits = "12345678"
		answer := `{"version":` + jsonOf("1.0+"+engineKey) + ",\n" + `"created":17` + digits + `,"key":"` + digits + `"}`
		r := start(t, proxy.Config{Secrets: []string{engineKey, digits, "1"}},
			http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
		link, err := r.proxy.Link("")
		check(t, err)
		res, err := link.RoundTrip(&http.Request{URL: &url.URL{Path: "/version"}, Header: http.Header{}})
		check(t, err)
		defer res.Body.Close()
		got, err := io.ReadAll(res.Body)
		check(t, err)
		equal(t, "the answer", string(got), `{"version":"1.0+HIDDEN",`+"\n"+`"created":1712345678,"key":"HIDDEN"}`)
	})
}

func TestAClientGetsWhatTheEngineSaidThoughTheRecordDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := `{"id":"` + otherSecret + `"}`
		got, record := withSecrets(answering(http.StatusOK, answer), t).chat(`{"prompt_cache_key":"` + otherSecret + `"}`)
		got.wantWhole(t, answer)
		equal(t, "names", []*string{record.ResponseID, record.ConversationID}, []*string{new("HIDDEN"), new("HIDDEN")})
	})
}

func TestANameThatOnlyEndsAsASecretBeginsIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{Secrets: []string{"production-fleet-key"}}, streaming(shortStream))
		_, record := r.chat(`{"model":"llama-production"}`)
		equal(t, "model", record.Model, new("llama-production"))
	})
}
