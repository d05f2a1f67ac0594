package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/textfile"
)

// tokenFlags give the admin token, to a server or to its client.
type tokenFlags struct {
	value, file string
	given       func(flag string) bool
}

func (t *tokenFlags) register(flags *pflag.FlagSet, help string) {
	flags.StringVar(&t.value, "admin-token", "", help)
	flags.StringVar(&t.file, "admin-token-file", "", "a `FILE` that holds that token")
	markPath(flags, "admin-token-file")
	t.given = flags.Changed
}

// load prefers the token itself to the file, unless only the file is on the command line.
func (t *tokenFlags) load() error {
	if t.file == "" || (t.value != "" && (t.given("admin-token") || !t.given("admin-token-file"))) {
		return nil
	}
	text, err := textfile.Read(t.file)
	if err != nil {
		return badInputf("--admin-token-file: %w", err)
	}
	if t.value = strings.TrimSpace(string(text)); t.value == "" || strings.Contains(t.value, "\n") {
		return badInputf("--admin-token-file: %s must hold the token alone, on one line", t.file)
	}
	return nil
}
