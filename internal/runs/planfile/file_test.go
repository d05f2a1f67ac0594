package planfile_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

func parse(t *testing.T, text string) []replay.Plan {
	t.Helper()
	file, err := planfile.Parse("plan", []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return file.Plans
}

func TestEverySettingSurvivesItsOwnJSON(t *testing.T) {
	second := replay.Duration(time.Second)
	want := replay.Plan{
		Suite: replay.SuiteCapacity, Upstream: "gpu", Model: "org/a: #b", Window: 4096, Seed: -3, Contexts: []int{256, 1000}, Repeat: 2,
		Labels:       map[string]string{"a=b": " 1,c=2 ", "null": "null", "empty": "", "<": "\t\"\\\n😀\u00a0\u2028"},
		OutputTokens: new(0), AnswerTokens: 99, ReasoningHeadroom: new(0), Thinking: "off", Timeout: 90 * second, WhenIdle: true, SampleEngine: true,
		ExtraBody:   json.RawMessage(`{"a":1e-7,"b":[{},[],null,true,"1",-0.50,12345678901234567890123],"c":{"":"null"}}`),
		Concurrency: []int{3}, Cache: []replay.Cache{"shared", "cold"}, SharedPrefix: 0.8, Rate: []float64{0.001}, Arrival: "poisson",
		Duration: second / 2, Canary: true, Words: 5, WordsPolicy: "strict", FindMax: true,
		SLO: replay.SLO{FirstOutput: second, FirstVisible: 2 * second, ITL: second / 2000, E2E: 3 * second},
	}
	compact, _ := json.Marshal(want)
	indented, _ := json.MarshalIndent(want, "", "\t")
	for _, text := range []string{string(compact), "\uFEFF" + string(indented)} {
		if got := parse(t, text)[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v %s\nfrom %s", got, got.ExtraBody, text)
		}
	}
}

func TestATrafficPlanSavedToAFileReadsAgain(t *testing.T) {
	want := replay.Plan{Suite: replay.SuiteTraffic, Contexts: []int{}}
	want.Agents = 3
	text, _ := json.Marshal(want)
	if file, err := planfile.ParseOwn("plan.json", text); err != nil || file.Plans[0].Agents != 3 {
		t.Errorf("got %+v, %v from %s", file.Plans, err, text)
	}
}

func TestAGatesPlanArrivesAtAServer(t *testing.T) {
	for _, output := range []*int{nil, new(0)} { // as a command sends it, and as a run holds it
		want := replay.Plan{Suite: replay.SuiteGates, Gates: []string{"function"}, OutputTokens: output}
		text, _ := json.Marshal(want)
		if got := parse(t, string(text))[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v from %s", got, text)
		}
	}
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"contexts: 2K, 16k":                        `"contexts":[2048,16384]`,
		"seed: 010":                                `"seed":10`,
		"thinking: false":                          `"thinking":"off"`,
		"cache: [Shared]\nshared-prefix: 80%":      `"cache":["shared"],"shared_prefix":0.8`,
		"rate: [2/s, 0.5]":                         `"rate":[2,0.5]`,
		"slo: first-output=2s, itl=50ms":           `"slo":{"first_output":"2s","itl":"50ms"}`,
		"label: gpu=4090,quant=fp8":                `"labels":{"gpu":"4090","quant":"fp8"}`,
		"labels:\n- note=a, b\n- args=-x=1,y=2":    `"labels":{"args":"-x=1,y=2","note":"a, b"}`,
		"labels: {driver: 580.10, slot: 007}":      `"labels":{"driver":"580.10","slot":"007"}`,
		"extra_body: '{\"top_k\": 5}'":             `"extra_body":{"top_k":5}`,
		"extra_body:\n  min_p: 1e-5\n  a: '1e-5'":  `"extra_body":{"min_p":1e-5,"a":"1e-5"}`,
		"extra_body: {a: .5, b: ~, c: {7: False}}": `"extra_body":{"a":0.5,"b":null,"c":{"7":false}}`,
		"extra_body:\n  g: |\n    a\n    b\n":      `"extra_body":{"g":"a\nb\n"}`,
	} {
		if got, _ := json.Marshal(parse(t, "suite: capacity\n"+text)[0]); !strings.Contains(string(got), want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	const capacity = "suite: capacity\n"
	for text, want := range map[string]string{
		"# nothing":                      "plan is empty",
		"contexts: 2k":                   "line 1: name the suite",
		"suite:\nseed: 1":                "line 1: name the suite",
		"- suite: context":               "line 1: put a line `suites:` above",
		"suites: context":                "line 1: suites must be a list",
		"suite: context\nconcurrency: 4": "line 2: concurrency is only for the capacity suite",
		"find_max: true\nsuites:\n- suite: context":  "line 1: find_max is only for the capacity suite",
		"seeds: 1\nsuites:\n- suite: context":        `line 1: unknown setting "seeds"`,
		"\nrepeat: 999\nsuites:\n- suite: context":   "line 2: repeat: 999 is not between",
		capacity + "api_key: SECRET":                 "line 2: api_key is no part of a plan: give it as --api-key",
		capacity + "contexts: 16,384":                "line 2: contexts: 16 is not between",
		capacity + "contexts: &c [2k]":               "line 2: anchors and aliases are not read",
		capacity + "rate: [null]":                    "line 2: rate has the wrong form",
		capacity + "model: {a: b}":                   "line 2: model has the wrong form",
		capacity + "find_max: yes":                   "line 2: find_max: it needs an SLO",
		capacity + "slo:\n  itl: 5ms\n  e2e: 5":      `line 4: slo: "5" is not a duration`,
		capacity + "labels:\n  a: 1\n  b:":           "line 4: labels: b needs one value",
		capacity + "label: gpu":                      `line 2: label: "gpu" has no value`,
		capacity + "extra_body: {a: .inf}":           "line 2: extra_body has the wrong form",
		capacity + "extra_body: {api_key: SECRET}":   "line 2: extra_body: a plan is stored",
		`{"schema":"streamgauge.run/v9","plan":7}`:   `the schema "streamgauge.run/v9"`,
		`{"schema":"streamgauge.run/v1","plan":{}}`:  "the plan in plan: suite:",
		`{"runs":[{"schema":"streamgauge.run/v1"}]}`: "give one run's JSON",
	} {
		if _, err := planfile.Parse("plan", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}
