package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/sim"
)

// complete asks as a shell does. The last word is cobra's directive.
func complete(t *testing.T, line string) string {
	words := strings.Split(cobra.ShellCompNoDescRequestCmd+" "+line, " ")
	return strings.Join(strings.Fields(newUser(t).run(0, words...).stdout.String()), " ")
}

func TestTheShellIsOfferedWordsFilesOrNothing(t *testing.T) {
	const files, nothing, directories = ":0", ":4", ":16"
	for line, want := range map[string]string{
		"replay c":                       "capacity context " + nothing,
		"requests --format j":            "json jsonl " + nothing,
		"runs export --format j":         "json junit " + nothing,
		"summary --by c":                 "client conversation " + nothing,
		"sim --fault no_d":               "no_done " + nothing,
		"replay capacity --cache cold,w": "cold,warm " + nothing,
		"serve --upstream ":              nothing,
		"serve --quiet ":                 nothing,
		"runs show ":                     nothing,
		"serve --config ":                files,
		"replay traffic --trace ":        files,
		"runs import ":                   files,
		"replay plan ":                   files,
		"compare ":                       files,
		"summary --data-dir ":            directories,
	} {
		if got := complete(t, line); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

func TestCompletionPrintsAScriptOrFails(t *testing.T) {
	u := newUser(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		contains(t, u.run(0, "completion", shell).stdout.String(), shell+" completion")
	}
	if c := u.run(exitBadInput, "completion", "tcsh"); c.stdout.String() != "" {
		t.Errorf("an unknown shell got %s", &c.stdout)
	}
}

func TestOtherChoicesAreThoseOfTheirFlags(t *testing.T) {
	u := newUser(t)
	for _, name := range []string{"api", "outcome", "source"} {
		_, taken, _ := strings.Cut(u.run(exitBadInput, "requests", "--"+name, "x").stderr.String(), "is not one of ")
		if !slices.Equal(strings.Split(strings.TrimSpace(taken), ", "), strings.Fields(otherChoices[name])) {
			t.Errorf("--%s takes %s, but the shell is offered %s", name, taken, otherChoices[name])
		}
	}
	engine, file := startEngine(t, sim.Config{}), runFile(t, "a", 100)
	capacity := []string{"replay", "capacity", "--upstream", engine, "--dry-run", "--rate", "1", "--words", "8"}
	for name, command := range map[string][]string{
		"arrival": capacity, "cache": capacity, "thinking": capacity, "words-policy": capacity,
		"gates":   {"replay", "gates", "--upstream", engine, "--dry-run"},
		"fail-on": {"compare", file, runFile(t, "b", 120)},
	} {
		for word := range strings.FieldsSeq(otherChoices[name]) {
			u.run(0, slices.Concat(command, []string{"--" + name, word})...)
		}
	}
}
