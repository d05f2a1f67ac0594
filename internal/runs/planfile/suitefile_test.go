package planfile_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs/planfile"
	"github.com/streamgauge/streamgauge/replay"
)

const suiteYAML = `suite: desk
evals:
  - id: days
    prompt: |
      How many
      days?
    checks:
      - name: days
        contains: thirty
  - id: lookup
    prompt: Look it up.
    tools:
      - function: {name: get, description: Gets.}
    expect_tool:
      name: get
      required_args: {id: A-17, note: null}
date: 2026-01-02
`

const suiteJSON = `{"suite": "desk", "date": "2026-01-02", "evals": [
	{"id": "days", "prompt": "How many\ndays?\n", "checks": [
		{"name": "days", "contains": "thirty"}]},
	{"id": "lookup", "prompt": "Look it up.", "tools": [{"function":{"name":"get","description":"Gets."}}],
		"expect_tool": {"name": "get", "required_args": {"id": "A-17", "note": null}}}]}
`

// readSuite names the file from a plan beside it.
func readSuite(t *testing.T, text string) (*replay.SuiteFile, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "own"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := planfile.ParseOwn(filepath.Join(dir, "plan"), []byte("suite: gates\nsuite_file: own"))
	if err != nil {
		return nil, err
	}
	return file.Plans[0].SuiteFile, nil
}

func TestASuiteReadsTheSameHoweverItComes(t *testing.T) {
	want := parse(t, `{"suite": "gates", "suite_file": `+suiteJSON+`}`)[0].SuiteFile
	if e := want.Evals; len(e) != 2 || *e[0].Checks[0].Contains != "thirty" || *e[1].ExpectTool.RequiredArgs["id"] != "A-17" {
		t.Fatalf("inline, it is %+v", want)
	}
	if got := parse(t, "suite: gates\nsuite_file:"+strings.ReplaceAll("\n"+suiteYAML, "\n", "\n  "))[0].SuiteFile; !reflect.DeepEqual(got, want) {
		t.Errorf("inline in YAML, it is %+v", got)
	}
	for _, text := range []string{suiteYAML, suiteJSON} {
		want.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		for _, saved := range []string{text, "\uFEFF" + text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if got, err := readSuite(t, saved); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q: got %+v, %v", saved, got, err)
			}
		}
	}
}

func TestAMistakeInASuiteFileNamesItsLine(t *testing.T) {
	const check, exact = "contains: thirty", "validator_strength: exact_choice\nevals:\n  - {id: a, prompt: b, checks: [{name: c, matches_regex: '%s'}]}"
	for _, c := range []struct{ text, old, instead, want string }{
		{suiteYAML, check, "contain: thirty", `9: unknown key "contain"`},
		{suiteYAML, check, `contains: " "`, "8: evals[0].checks[0]: it is empty"},
		{suiteYAML, check, "contains_any: []", "8: evals[0].checks[0]: it is empty"},
		{suiteYAML, check, check + "\n        contains_all:", "10: contains_all is empty"},
		{suiteYAML, check, check + "\n    expect_tool:", "10: expect_tool is empty"},
		{suiteYAML, check, check + "\n        contains_all: [a]", "8: evals[0].checks[0]: give it exactly one"},
		{suiteYAML, check, check + "\n        " + check, `10: mapping key "contains" already defined`},
		{suiteYAML, check, "contains: 30", "9: contains needs text in quotes"},
		{suiteYAML, check, "contains_all: thirty", "9: contains_all needs a list"},
		{suiteYAML, check, "matches_regex: (a", "8: evals[0].checks[0]: error parsing regexp"},
		{suiteYAML, check, "matches_regex: a*", "8: evals[0].checks[0]: its regex matches an empty answer"},
		{suiteYAML, "checks:\n      - name: days\n        " + check, "checks: []", "3: evals[0]: it asserts nothing"},
		{suiteYAML, "id: lookup", "id: days", `10: evals[1]: the id "days" is used twice`},
		{suiteYAML, "prompt: Look it up.", "messages: [{role: user, contnet: a}]", "10: evals[1]: each message needs content"},
		{suiteYAML, "prompt: Look it up.", "max_tokens: 5", "10: evals[1]: give it a prompt or messages"},
		{suiteYAML, "      name: get", "      name: got", `10: evals[1]: expect_tool names "got"`},
		{suiteYAML, "      name: get", "      id: get", `15: unknown key "id"`},
		{suiteYAML, "id: A-17", "id: 17", "16: required_args needs text in quotes"},
		{suiteYAML, "date:", "    description: a\ndate:", `17: unknown key "description"`},
		{suiteYAML, "date:", "name:", `17: unknown key "name"`},
		{suiteYAML, "date: 2026-01-02", "evidence_use: ranking", "17: evidence_use: ranking needs"},
		{suiteYAML, "evals:", fmt.Sprintf(exact, "^a|b$"), "4: evals[0]: exact_choice needs"},
		{suiteYAML, "evals:", fmt.Sprintf(exact, "(?i)^(a|b)$"), "5: evals[1]: exact_choice needs"},
		{suiteYAML, suiteYAML, "", "1: a suite file is an object"},
		{suiteJSON, `"contains"`, `"includes"`, `3: unknown key "includes"`},
		{suiteJSON, `"thirty"`, `""`, "3: evals[0].checks[0]: it is empty"},
		{suiteJSON, `"lookup",`, `"lookup"`, "4: "},
	} {
		text := strings.ReplaceAll(strings.Replace(c.text, c.old, c.instead, 1), "\n", "\r\n")
		if _, err := readSuite(t, text); err == nil || !strings.Contains(err.Error(), "own, line "+c.want) {
			t.Errorf("%q: got %v, want line %s", c.instead, err, c.want)
		}
	}
}

func TestAPlanSentToAServerHoldsItsSuiteAndNamesNoFile(t *testing.T) {
	for value, want := range map[string]string{
		"suitefile_test.go": "names no file",
		"{suite: a, evals: [{id: b, prompt: c, checks: [{name: d, contain: e}]}]}": `"contain"`,
		"{suite: a, evals: [{id: b, prompt: c}]}":                                  "asserts nothing",
	} {
		_, err := planfile.Parse("plan", []byte("suite: gates\nsuite_file: "+value))
		if err == nil || !strings.Contains(err.Error(), "plan, line 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}
