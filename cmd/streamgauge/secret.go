package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/internal/runs/bundle"
)

// secretFlags give a secret as --NAME, or in a file as --NAME-file.
type secretFlags struct {
	name, value, file string
	given             func(flag string) bool
}

func (s *secretFlags) register(flags *pflag.FlagSet, name, help string) {
	s.name, s.given = name, flags.Changed
	flags.StringVar(&s.value, name, "", help)
	flags.StringVar(&s.file, name+"-file", "", "a `FILE` that holds that "+s.noun())
	markPath(flags, name+"-file")
}

func (s *secretFlags) noun() string { return s.name[strings.LastIndex(s.name, "-")+1:] }

// load prefers the secret itself to the file, unless only the file is on the command line.
func (s *secretFlags) load() error {
	if s.file == "" || (s.value != "" && (s.given(s.name) || !s.given(s.name+"-file"))) {
		return nil
	}
	text, err := textfile.Read(s.file)
	if err != nil {
		return input.Mistakef("--%s-file: %w", s.name, err)
	}
	s.value = strings.TrimSpace(string(text))
	if s.value == "" || strings.Contains(s.value, "\n") {
		return input.Mistakef("--%s-file: %s must hold the %s alone, on one line", s.name, s.file, s.noun())
	}
	return nil
}

// private is what this machine and its settings would give away.
func (a *app) private() (p bundle.Private) {
	const shortestKey = 8 // a shorter one would match ordinary text
	p.Home, _ = os.UserHomeDir()
	p.Host, _ = os.Hostname()
	variables := []string{
		variableOf("api-key"), variableOf("admin-token"), "OPENAI_API_KEY", "VLLM_API_KEY", "LLAMA_API_KEY", "HF_TOKEN",
	}
	for _, variable := range variables {
		// A value may be a list of NAME=KEY.
		for key := range strings.FieldsSeq(strings.ReplaceAll(a.getenv(variable), ",", " ")) {
			_, named, _ := strings.Cut(key, "=")
			p.Keys = append(p.Keys, key, named)
		}
	}
	p.Keys = slices.DeleteFunc(p.Keys, func(key string) bool { return len(key) < shortestKey })
	return p
}
