package meter_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/streamgauge/streamgauge/meter"
)

// framedText is made of what means something to a framer or to JSON.
var framedText = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{"a", "é", "😀", " ", "\n", "\r\n", "data: ", "[DONE]", ":", `"`, `\`, "{", "]", "\uFEFF", strings.Repeat("x", 9000)})
	return "a" + strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "pieces"), "")
})

// spellEvent writes a document as any server of events might. It may break a line after the first brace.
func spellEvent(t *rapid.T, doc string) string {
	choose := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	name := choose("name", "data: ", "data:")
	event := choose("before", "", ": ping\n\n", ": "+say("no"), "id: 7\nevent: message\n", "data:\n\n", "\n") +
		name + strings.Replace(doc, "{", choose("brace", "{", "{\n"+name, "{\n: ping\n"+name), 1) + choose("blanks", "", "  ") + "\n\n"
	return strings.ReplaceAll(event, "\n", choose("line end", "\n", "\r\n"))
}

func TestAnyStreamCutAnywhereGivesWhatWasSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts, asLines := rapid.SliceOfN(framedText, 1, 12).Draw(t, "texts"), rapid.Bool().Draw(t, "as lines")
		x, token, spell := chat(), `{"choices":[{"delta":{"content":%s}}]}`, func(doc string) string { return spellEvent(t, doc) }
		last := []string{`{"choices":[],"usage":{"completion_tokens":128}}`, "[DONE]"}
		if asLines {
			x, token, last = lines(meter.APIOllamaGenerate), `{"response":%s}`, []string{`{"done":true,"eval_count":128}`}
			spell = func(doc string) string {
				return doc + rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(t, "line end")
			}
		}
		for _, text := range texts {
			x.reads = append(x.reads, spell(fmt.Sprintf(token, must(json.Marshal(text)))))
		}
		for _, doc := range last {
			x.reads = append(x.reads, spell(doc))
		}
		cuts := rapid.SliceOfN(rapid.IntRange(0, len(x.body())), 0, 40).Draw(t, "cuts")
		slices.Sort(cuts)

		r := x.measureCut(cuts...)
		got := fmt.Sprint(r.Outcome, *r.ContentChunks, *r.VisibleCharacters, *r.OutputTokens, besidesPace(r.Warnings))
		if want := fmt.Sprint(meter.OutcomeOK, len(texts), utf8.RuneCountInString(strings.Join(texts, "")), 128, []meter.Warning{}); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
