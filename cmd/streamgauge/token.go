package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/textfile"
)

// tokenFlags give the admin token, to a server or to its client.
type tokenFlags struct{ value, file string }

func (t *tokenFlags) register(flags *pflag.FlagSet, help string) {
	flags.StringVar(&t.value, "admin-token", "", help)
	flags.StringVar(&t.file, "admin-token-file", "", "a `FILE` that holds that token")
	markPath(flags, "admin-token-file")
}

// load reads the file, unless the token itself was given.
func (t *tokenFlags) load() error {
	if t.value != "" || t.file == "" {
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
