package exporters_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
	"github.com/streamgauge/streamgauge/replay"
)

// filled has a value in every field but lists and maps.
func filled[T any]() *T {
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch kind := v.Kind(); {
		case !v.CanSet():
		case kind == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case kind == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		case kind == reflect.String:
			v.SetString("x")
		case kind == reflect.Bool:
			v.SetBool(true)
		case v.CanInt():
			v.SetInt(1)
		case v.CanFloat():
			v.SetFloat(1)
		}
	}
	value := new(T)
	fill(reflect.ValueOf(value).Elem())
	return value
}

// singleValues names what a value's JSON holds, apart from lists and times.
func singleValues[T any](value T) (names []string) {
	var walk func(prefix string, object gjson.Result)
	walk = func(prefix string, object gjson.Result) {
		for key, v := range object.Map() {
			if _, notTime := time.Parse(time.RFC3339, v.Str); v.IsObject() {
				walk(prefix+key+".", v)
			} else if notTime != nil && !v.IsArray() && v.Type != gjson.Null {
				names = append(names, prefix+key)
			}
		}
	}
	walk("", gjson.ParseBytes(must(json.Marshal(value))))
	return names
}

func section(title string) string {
	_, text, _ := strings.Cut(string(must(os.ReadFile("../docs/observability.md"))), "\n## "+title+"\n")
	text, _, _ = strings.Cut(text, "\n## ")
	return text
}

// compare takes what the capital words in the manual's names stand for.
func compare(t *testing.T, title string, emitted []string, words map[string][]string) {
	t.Helper()
	var listed []string
	for _, match := range regexp.MustCompile("`((?:gen_ai|streamgauge|server|http|error|langfuse)\\.[\\w.]+)`").FindAllStringSubmatch(section(title), -1) {
		word := regexp.MustCompile("[A-Z]+").FindString(match[1])
		if words[word] == nil {
			listed = append(listed, match[1])
		}
		for _, value := range words[word] {
			listed = append(listed, strings.Replace(match[1], word, value, 1))
		}
	}
	without := func(all, others []string) string {
		return fmt.Sprint(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(all))), func(name string) bool { return slices.Contains(others, name) }))
	}
	equal(t, title+": emitted but not in the manual", without(emitted, listed), "[]")
	equal(t, title+": in the manual but not emitted", without(listed, emitted), "[]")
}

func TestTheManualListsExactlyWhatIsEmitted(t *testing.T) {
	run, cell, rung, check := filled[replay.Run](), filled[replay.Cell](), filled[replay.Rung](), filled[replay.Check]()
	runFields := slices.Concat(slices.DeleteFunc(singleValues(run), func(name string) bool { return name == "error" || name == "gpus_unavailable" }),
		singleValues(cell), singleValues(rung), singleValues(check))
	figures := meter.Figures{}
	for _, name := range singleValues(filled[meter.Record]()) {
		name, _, _ = strings.Cut(name, ".")
		figures[name] = *filled[meter.Figure]()
	}
	cell.Figures, rung.Cold, rung.Cached, check.Status = figures, figures, figures, replay.CheckPassed
	run.Cells, run.Rungs, run.Checks, run.Identity.Labels = []*replay.Cell{cell}, []*replay.Rung{rung}, []*replay.Check{check}, map[string]string{"gpu": "x"}

	var ofRequests, ofRuns, ofMetrics []string
	for _, variable := range []string{"", latestNames} {
		r := start(t, variable, capture+"true")
		for api, outcome := range map[meter.API]meter.Outcome{meter.APIChat: meter.OutcomeOK, meter.APIEmbeddings: meter.OutcomeHTTPError} {
			record := filled[meter.Record]()
			record.API, record.Outcome, record.ConversationSource, record.Warnings = api, outcome, new("header"), []meter.Warning{{Code: "x"}}
			body := `{"prompt":"Hi"}`
			if outcome == meter.OutcomeOK {
				body, record.ErrorClass = `{"model":"m","max_tokens":1,"temperature":1,"top_p":1}`, nil
			}
			r.begin(t.Context(), record, body, http.Header{}).OnEnd(proxy.Conclusion{Record: record, Reply: meter.Reply{Visible: "Hi"}})
		}
		ctx := r.BeginRun(t.Context(), run)
		r.BeginPart(ctx, cell)
		r.BeginPart(ctx, rung)
		r.EndRun(ctx, run)

		for _, p := range r.points("") {
			ofMetrics = slices.AppendSeq(append(ofMetrics, p.name), maps.Keys(p.attributes))
		}
		for _, s := range r.spans.all() {
			equal(t, s.Name+": attributes over the SDK's limit", s.DroppedAttributesCount, 0)
			names := &ofRuns
			if s.attributes["gen_ai.operation.name"] != "" {
				names = &ofRequests
			}
			*names = slices.AppendSeq(*names, maps.Keys(s.attributes))
			for _, event := range s.Events {
				*names = append(*names, event.Name)
			}
		}
	}

	_, row, _ := strings.Cut(section("A run's trace"), "| cell, rung |")
	row, _, _ = strings.Cut(row, "A rung has")
	var mainFigures []string
	for _, match := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(row, -1) {
		mainFigures = append(mainFigures, match[1], "cold."+match[1], "cached."+match[1])
	}
	compare(t, "A request's span", ofRequests, map[string][]string{"FIELD": singleValues(filled[meter.Record]()), "PART": {"queue"}})
	compare(t, "A run's trace", ofRuns, map[string][]string{"FIELD": runFields, "FIGURE": mainFigures, "KEY": {"gpu"}})
	compare(t, "Metrics", ofMetrics, nil)
}
