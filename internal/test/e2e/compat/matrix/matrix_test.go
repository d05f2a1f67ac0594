package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const root = "../../../../.."

func TestOnlyAPassOfTheTestItselfIsAYes(t *testing.T) {
	const logs = `{"Action":"output","Test":"T/a","Output":"    a_test.go:9: 2 records of 3\n"}` + "\n"
	const lacks = `{"Action":"attr","Test":"T/a","Key":"unsupported","Value":"No such route"}` + "\n"
	for events, want := range map[string]result{
		logs + `{"Action":"pass","Test":"T/a"}`:   {Status: passed},
		logs + `{"Action":"fail","Test":"T/a"}`:   {Status: failed, Reason: "2 records of 3"},
		logs + `{"Action":"skip","Test":"T/a"}`:   {Status: failed, Reason: "2 records of 3"},
		lacks + `{"Action":"skip","Test":"T/a"}`:  {Status: unsupported, Reason: "No such route"},
		`{"Action":"pass","Test":"T"}`:            {Status: failed, Reason: "The test did not run"},
		logs + `{"Action":"fail","Test":"T/a/b"}`: {Status: failed, Reason: "These parts failed: b"},
		"it does not compile":                     {Status: failed, Reason: "The test did not run"},
	} {
		if got, _ := judge("T/a", events); got != want {
			t.Errorf("%s\ngives %+v, want %+v", events, got, want)
		}
	}
}

func TestTheTableShowsFailuresAndGapsWithTheirReasons(t *testing.T) {
	got := results{
		{Engine: "vllm", EngineVersion: "1", Check: "codex", CheckVersion: "3", Status: passed},
		{
			Engine: "ollama", EngineVersion: "2", Check: "codex", CheckVersion: "3",
			Status: unsupported, Reason: "No API",
		},
		{Engine: "vllm", EngineVersion: "1", Check: "aider", CheckVersion: "4", Status: failed, Reason: "Wrong count"},
	}.compatibilityTable()
	const want = `|  | API | vLLM 1 | Ollama 2 |
|---|---|---|---|
| Codex 3 | Responses | yes | no (1) |
| aider 4 | Chat | **failed** (2) | not run |

1. No API
2. Wrong count
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNewResultsReplaceOldOnesAndThoseOfOtherVersionsGo(t *testing.T) {
	cell := func(c check, s status) result {
		e := engines[0]
		return result{
			Engine: e.name, EngineVersion: e.pin.version(root), Check: c.name, CheckVersion: c.pin.version(root),
			Status: s,
		}
	}
	outdated := cell(checks[2], passed)
	outdated.CheckVersion = "0.1"
	older := results{cell(checks[0], passed), cell(checks[1], passed), outdated}
	got := results{cell(checks[1], failed)}.over(older, root)
	if want := (results{cell(checks[0], passed), cell(checks[1], failed)}); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestChecksAreChosenByNameOrGroup(t *testing.T) {
	got, err := choose(checks, []string{"load", "codex"})
	want := []string{"agents", "codex", "load", "guidellm", "aiperf"}
	if names := namesOf(got); err != nil || !slices.Equal(names, want) {
		t.Errorf("got %v, %v", names, err)
	}
	if _, err := choose(checks, []string{"codx"}); err == nil {
		t.Error("an unknown name was taken")
	}
}

func TestEveryPackageHasAPinnedVersion(t *testing.T) {
	var pins []pin
	for _, e := range engines {
		pins = append(pins, e.pin)
	}
	for _, c := range checks {
		pins = append(pins, c.pin)
	}
	for _, p := range pins {
		if p != (pin{}) && p.version(root) == "" {
			t.Errorf("%s gives no version of %s", p.file, p.name)
		}
	}
}

func TestTheManualHoldsThePublishedResults(t *testing.T) {
	all, err := published(root)
	if err != nil {
		t.Fatal(err)
	}
	for page, table := range all.tables() {
		text, err := os.ReadFile(filepath.Join(root, page))
		if err != nil || !strings.Contains(string(text), tableStart+"\n"+table+"\n"+tableEnd) {
			t.Errorf("the table in %s is not what .ci/matrix --write wrote: %v", page, err)
		}
	}
}
