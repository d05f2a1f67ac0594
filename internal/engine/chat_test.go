package engine_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

func TestOllamaTakesThinkingAsAnEffort(t *testing.T) {
	for thinking, want := range map[string]string{"": "", "on": "medium", "off": "none", "high": "high"} {
		var request engine.ChatRequest
		if request.SetThinking(engine.Ollama, thinking); request.ReasoningEffort != want {
			t.Errorf("%q: got %q, want %q", thinking, request.ReasoningEffort, want)
		}
	}
}

func TestAnErrorIsQuotedUnlessItIsAboutAKey(t *testing.T) {
	for class, quoted := range map[meter.ErrorClass]bool{meter.ClassBadRequest: true, meter.ClassAuth: false} {
		record := meter.Record{Outcome: meter.OutcomeHTTPError, Status: new(http.StatusBadRequest), ErrorClass: &class}
		if got := engine.AdviseFailure(record, meter.Reply{Error: "sk-123 is wrong"}); strings.Contains(got, "sk-123") != quoted {
			t.Errorf("%s: got %s", class, got)
		}
	}
}
