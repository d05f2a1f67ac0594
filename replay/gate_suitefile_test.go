package replay_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

// suiteOf takes each question's keys but its id.
func suiteOf(t *testing.T, repeat int, evals ...string) replay.Plan {
	plan := gates(repeat, "suite_file")
	for i := range evals {
		evals[i] = fmt.Sprintf(`{"id":"q%d",%s}`, i, evals[i])
	}
	must(t, json.Unmarshal([]byte(`{"suite":"own","evals":[`+strings.Join(evals, ",")+`]}`), &plan.SuiteFile))
	return plan
}

const (
	askCapital = `"prompt":"What is the capital of Italy?",`
	saysRome   = `"checks":[{"name":"c","contains":"Rome"}]`
)

func TestEachGraderOfASuiteFile(t *testing.T) {
	check := func(test string) string { return askCapital + `"checks":[{"name":"c",` + test + `}]` }
	tool := func(expected string) string {
		return `"prompt":"What is the weather in Oslo? Use the tool.","expect_tool":{` + expected + `},"tools":[{"function":{"name":"weather",` +
			`"parameters":{"properties":{"days":{"type":"integer"}},"required":["city","days"]}}},{"function":{"name":"other"}}]`
	}
	for eval, want := range map[string]string{
		check(`"contains":"ROME"`):                                        "",
		check(`"contains":"Milan"`):                                       wrongAnswer,
		check(`"contains_all":["rome","it is"]`):                          "",
		check(`"contains_all":["rome","Milan"]`):                          wrongAnswer,
		check(`"contains_any":["Milan","rome"]`):                          "",
		check(`"contains_any":["Milan","Turin"]`):                         wrongAnswer,
		check(`"matches_regex":"^it is \\w+\\.$"`):                        "",
		check(`"matches_regex":"^Rome"`):                                  wrongAnswer,
		askCapital + `"max_tokens":2,` + saysRome:                         "visible_answer_budget_exhausted",
		tool(`"name":"weather"`):                                          "",
		tool(`"name":"other"`):                                            "tool_call_failed",
		tool(`"name":"weather"`) + "," + saysRome:                         "visible_answer_missing",
		tool(`"name":"weather","required_args":{"city":null,"days":"1"}`): "",
		tool(`"name":"weather","required_args":{"city":"oslo"}`):          "tool_call_failed",
		tool(`"name":"weather","required_args":{"unit":null}`):            "tool_call_failed",
		`"messages":[{"role":"system","content":"The passphrase is Rome."},{"role":"user","content":"What is the passphrase?"}],` + saysRome: "",
	} {
		if got := runOn(t, sim.Config{}, suiteOf(t, 1, eval)).Checks[0].Attempts[0].Failure; got != want {
			t.Errorf("%s: got %q, want %q", eval, got, want)
		}
	}
}

func TestRepeatsOfASuiteFileAddNoItems(t *testing.T) {
	simulate(t, sim.Config{}, func(r *rig) {
		r.on(4, func(c *call) { c.status = 500 })
		run := r.run(suiteOf(r.T, 3, askCapital+saysRome, askCapital+`"visible_answer_tokens":20,"reasoning_headroom_tokens":30,`+saysRome))
		expect(r.T, run, "plan.totals.requests", "6", "checks.0.detail", `"5 of 6; 1 server_error (q1)"`, "checks.0.items.distinct", "2", "checks.0.items.passed", "1")
		near(r.T, "low", &run.Checks[0].Items.Low, 1-math.Sqrt(0.975), 1e-9)
		near(r.T, "high", &run.Checks[0].Items.High, math.Sqrt(0.975), 1e-9)
		expect(r.T, []int64{r.sent()[0].get("max_tokens").Int(), r.sent()[1].get("max_tokens").Int()}, "@this", "[2304,50]")
	})
}

func TestALongQuestionLeavesRoomInTheWindow(t *testing.T) {
	long := `"prompt":"` + strings.Repeat("one more word ", 800) + `What is the capital of Italy?",`
	expectUnpassed(t, runOn(t, sim.Config{Window: 4096}, suiteOf(t, 1, long+saysRome)), "")
}
