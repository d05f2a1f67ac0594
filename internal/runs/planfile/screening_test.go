package planfile_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs/planfile"
)

// screeningHead puts the first configuration on line 4.
const screeningHead = "suites:\n- suite: context\nconfigurations:\n"

func TestConfigurationsAndTheirGrids(t *testing.T) {
	for text, want := range map[string]string{
		`- {name: a, command: "e -m 'my model' {port}"}`:                             "a: e|-m|my model|{port}",
		"- {name: a, command: [e, my model, 007], url: ':80'}":                       "a: e|my model|007",
		"- name: a\n  command: |\n    e \\\n      -p {port}\n":                       "a: e|-p|{port}",
		"- {name: a, command: e, env: {PORT: '{port}'}}":                             "a: e",
		"- {command: 'e {port}', grid: {-t: [0.50, a b]}}":                           "t=0.50: e|{port}|-t|0.50, t=a b: e|{port}|-t|a b",
		"- {command: 'e {port}', grid: {--api-key: [k, l]}}":                         "api-key=#1: e|{port}|--api-key|k, api-key=#2: e|{port}|--api-key|l",
		"- {name: a, command: e, url: ':80', grid: {-n: [1, 4], -f: [true, false]}}": "a n=1 f=true: e|-n|1|-f, a n=1 f=false: e|-n|1, a n=4 f=true: e|-n|4|-f, a n=4 f=false: e|-n|4",
	} {
		for _, text := range []string{screeningHead + text, "\uFEFF" + strings.ReplaceAll(screeningHead+text, "\n", "\r\n")} {
			file, err := planfile.ParseOwn(filepath.Join("dir", "plan"), []byte(text))
			if err != nil {
				t.Errorf("%q: %v", text, err)
				continue
			}
			var got []string
			for _, c := range file.Screening.Configurations {
				got = append(got, c.Name+": "+strings.Join(c.Command, "|"))
			}
			if strings.Join(got, ", ") != want || file.Screening.Dir != "dir" {
				t.Errorf("%q gives %q in %s, want %s", text, got, file.Screening.Dir, want)
			}
		}
	}
}

func TestAMistakeInAConfigurationNamesItsLine(t *testing.T) {
	const named = screeningHead + "- name: a\n  "
	const good, one = named + "command: e {port}\n  ", "configurations: [{name: a, command: 'e {port}'}]\n"
	wide := func(n int) string { return strings.ReplaceAll(fmt.Sprint(make([]int, n)), " ", ",") }
	for text, want := range map[string]string{
		screeningHead:                                   "line 3: configurations must be a list",
		screeningHead + "- e {port}":                    "line 4: write each setting like",
		screeningHead + "- command: e {port}":           "line 4: a configuration needs a name and a command",
		"suite: context\n" + one:                        "line 2: list what to run on each",
		one + "upstream: a\nsuites: [{suite: gates}]":   "line 2: with configurations, give each its url",
		one + "suites:\n- suite: gates\n  upstream: a":  "line 4: with configurations, give each its url",
		named + "url: ':80'":                            "line 4: a configuration needs a name and a command",
		named + "command: e":                            "line 5: either put {port}",
		named + "command: e {port} 'SECRET":             "line 5: command: Unterminated",
		named + "command: e {port} >> log":              "line 5: no shell reads a command",
		named + "command: KEY=SECRET e {port}":          "line 5: no shell reads a command: put its variables under `env:`",
		named + "command: e\n  url: 8080":               `line 6: url: "8080" has no host`,
		named + "command: e\n  url: http://a:SECRET@b":  "line 6: url: an upstream URL takes no user",
		good + "url: ':80'":                             "line 5: either put {port}",
		good + "comand: e":                              `line 6: unknown setting "comand"`,
		good + "startup_timeout: 5":                     "line 6: startup_timeout:",
		good + "startup_timeout: 0s":                    "line 6: startup_timeout",
		good + "env:\n    A:":                           "line 7: env: A needs one value",
		good + "grid: {}":                               "line 6: a grid maps flags",
		good + "grid:\n    -n: 4":                       "line 7: a grid maps flags",
		good + "grid:\n    n: [4]":                      "line 7: a grid maps flags",
		good + "grid:\n    -n:\n    - 1\n    - null":    "line 9: a grid maps flags",
		good + "grid:\n    -n: " + wide(257):            "line 7: the grid has over 256 points",
		good + "\n- {name: a, command: 'other {port}'}": `line 7: two configurations are named "a"`,
	} {
		if _, err := planfile.ParseOwn("plan", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}
