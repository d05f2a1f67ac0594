package explain_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/meter"
)

// awkwardPrompts have so many levels or values.
func awkwardPrompts(n int) map[string]string {
	content := func(value string) string { return `{"messages":[{"role":"user","content":` + value + `}]}` }
	lists := strings.Repeat("[", n) + strings.Repeat("]", n)
	objects := strings.Repeat(`{"a":`, n) + "1" + strings.Repeat("}", n)
	return map[string]string{
		"nested lists":   content(lists),
		"nested objects": content(objects),
		"nested tools":   `{"tools":` + objects + `,"prompt":"hello"}`,
		"many blocks":    content("[" + strings.Repeat(`{"text":"a"},`, n) + "{}]"),
		"many fields":    "{" + strings.Repeat(`"tools":1,"prompt":"a",`, n) + `"a":1}`,
	}
}

func explainOne(body string) (r meter.Record, skipped int64) {
	stage := explain.NewStage([]byte("key"))
	r = meter.Record{ID: "a", API: meter.APIChat, Outcome: meter.OutcomeOK}
	stage.End(stage.Begin(&r, []byte(body)), r, func(done meter.Record, _ []byte) { r = done })
	stage.Close()
	return r, stage.Skipped()
}

func TestAPromptThatWouldHoldUpOthersIsNotReadAndIsCounted(t *testing.T) {
	for size, wantSkipped := range map[int]int64{20: 0, 1 << 20: 1} {
		for name, body := range awkwardPrompts(size) {
			r, skipped := explainOne(body)
			if read := r.ConversationID != nil; skipped != wantSkipped || read != (wantSkipped == 0) {
				t.Errorf("%s of %d: %d skipped, and read is %v", name, size, skipped, read)
			}
		}
	}
}

func BenchmarkAwkwardPrompt(b *testing.B) {
	for name, body := range awkwardPrompts(1 << 20) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				explainOne(body)
			}
		})
	}
}
