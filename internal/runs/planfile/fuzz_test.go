package planfile_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/runs/planfile"
)

// FuzzParse requires that a plan for a server names no file or command, and arrives there unchanged as JSON.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"suite: capacity\ncontexts: 2K, 16k\ncache: [Shared]\nshared-prefix: 80%\nrate: [2/s, 0.5]\nslo: first-output=2s, itl=50ms\nlabel: a=b,c=d",
		"seed: 010\nextra_body: {a: [1e-7, null]}\nsuites:\n- suite: context\n  thinking: false\n- {suite: traffic, agents: 2, speed: 2x}\n",
		"suite: traffic\nsince: 2026-01-01\nuntil: 2026-01-02\nmax_idle: 1m\nlimit: 5",
		"suite: traffic\ntrace: a.csv",
		"suite: gates\nmin_pass_rate: 90%\nsuite_file: " + strings.ReplaceAll(suiteJSON, "\n", " "),
		screeningHead + "- {command: 'e {port}', grid: {-t: [0.50, a b]}}",
		`{"schema":"streamgauge.run/v1","plan":{"suite":"context","contexts":[1024]}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := planfile.Parse("plan", []byte(text))
		if err != nil {
			if !strings.Contains(err.Error(), "plan") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		} else if file.Screening != nil || len(file.Plans) == 0 {
			t.Fatalf("got %+v", file)
		}
		for _, plan := range file.Plans {
			sent, err := json.Marshal(plan)
			if err != nil || len(plan.Trace) > 0 {
				t.Fatalf("got %+v, %v", plan, err)
			}
			arrived, _ := json.Marshal(parse(t, string(sent))[0])
			// The end of a window that is left open is the time of reading.
			if plan.Until.IsZero() == plan.Since.IsZero() && !reflect.DeepEqual(gjson.ParseBytes(arrived).Value(), gjson.ParseBytes(sent).Value()) {
				t.Fatalf("sent    %s\narrived %s", sent, arrived)
			}
		}
	})
}

// FuzzSuiteFile requires that what is accepted asks something and asserts something.
func FuzzSuiteFile(f *testing.F) {
	f.Add(suiteYAML)
	f.Add(suiteJSON)
	f.Fuzz(func(t *testing.T, text string) {
		suite, err := readSuite(t, text)
		if err != nil {
			return
		} else if len(suite.Evals) == 0 {
			t.Fatal("it has no questions")
		}
		for _, e := range suite.Evals {
			if (e.Prompt == "" && len(e.Messages) == 0) || (len(e.Checks) == 0 && e.ExpectTool == nil) {
				t.Fatalf("got %+v", e)
			}
		}
	})
}

// FuzzConfigurations requires that each has a command, a name of its own, and an address.
func FuzzConfigurations(f *testing.F) {
	f.Add("- name: a\n  command: |\n    e \\\n      -p {port}\n  env: {A: b}\n  startup_timeout: 1m")
	f.Add("- {name: a, command: e, url: ':80', grid: {-n: [1, 4], --api-key: [true, k]}}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "suite") { // it could name any file
			return
		}
		file, err := planfile.ParseOwn("plan", []byte(screeningHead+text))
		if err != nil {
			return
		}
		named := map[string]bool{"": true}
		for _, c := range file.Screening.Configurations {
			all, _ := json.Marshal(c)
			if len(c.Command) == 0 || named[c.Name] || (c.URL == "" && !strings.Contains(string(all), planfile.PortMark)) {
				t.Fatalf("got %s", all)
			}
			named[c.Name] = true
		}
	})
}
