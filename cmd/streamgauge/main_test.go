package main

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
)

func TestTheExamplesInTheHelpParse(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		for line := range strings.Lines(cmd.Example) {
			words, err := shellquote.Split(line)
			if end := slices.IndexFunc(words, func(word string) bool { return word == "#" || word == ">" }); end >= 0 {
				words = words[:end]
			}
			found, args, findErr := new(app).rootCommand().Find(words[1:])
			if err = errors.Join(err, findErr); err == nil {
				err = errors.Join(found.ParseFlags(args), found.ValidateArgs(found.Flags().Args()))
			}
			if err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	t.Chdir(t.TempDir())
	if err := os.WriteFile("mine.json", []byte(`{"suite":"mine","evals":[{"id":"a","prompt":"Hi","checks":[{"name":"a","contains":"a"}]}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	check(new(app).rootCommand())
}

func TestVersionNamesTheBuild(t *testing.T) {
	got := strings.Fields(newUser(t).run(0, "--version").stdout.String())
	if want := []string{"streamgauge", version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}; strings.Join(got, " ") != strings.Join(want, " ") {
		t.Errorf("got %q, want %q", got, want)
	}
}
