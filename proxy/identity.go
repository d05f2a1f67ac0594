package proxy

import (
	"net/http"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// product returns the first product name of a User-Agent, without its version.
func product(userAgent string) string {
	if end := strings.IndexAny(userAgent, "/ "); end >= 0 {
		return userAgent[:end]
	}
	return userAgent
}

// conversationHeaders are our own, and then those in which agents name their sessions.
var conversationHeaders = []string{
	headerConversation,
	"X-Claude-Code-Session-Id",
	"Session-Id", "Session_id", // Codex
	"X-Session-Id", // OpenCode
}

func conversationIn(header http.Header) string {
	for _, name := range conversationHeaders {
		if id := header.Get(name); id != "" {
			return id
		}
	}
	return ""
}

// describe gives a record what is known of the engine that served it.
func (k knowledge) describe(r *meter.Record) {
	var model engine.Model
	if r.Model != nil {
		model, _ = k.Find(*r.Model)
	}
	if len(k.Models) == 1 && k.Kind == engine.LlamaCpp { // it serves its model under any name
		model = k.Models[0]
	}
	if k.Kind != "" || model.Window > 0 {
		r.Engine = &meter.Engine{
			Kind:         label(string(k.Kind)),
			Version:      label(k.Version),
			WindowTokens: nilIfZero(model.Window),
		}
	}
}

// label bounds a name that a client chose, at a whole character.
func label(s string) *string {
	s = strings.ToValidUTF8(s[:min(len(s), nameBytes+utf8.UTFMax)], "\uFFFD")
	return nilIfZero(strings.Clone(strings.ToValidUTF8(s[:min(len(s), nameBytes)], "")))
}

var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)

func traceID(header http.Header) *string {
	match := traceparent.FindStringSubmatch(header.Get("Traceparent"))
	if match == nil || strings.Trim(match[1], "0") == "" {
		return nil
	}
	return &match[1]
}
