package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

// Annotations of flags.
const (
	// flagOnly marks what is no setting, such as a filter: the environment and
	// the file, which serve several commands, must not fill it.
	flagOnly = "streamgauge-flag-only"
	// pathFlag marks a path, which in the file is relative to the file.
	pathFlag = "streamgauge-path"
)

func markFlagOnly(flags *pflag.FlagSet, names ...string) { annotate(flags, flagOnly, names) }
func markPath(flags *pflag.FlagSet, names ...string)     { annotate(flags, pathFlag, names) }

func annotate(flags *pflag.FlagSet, key string, names []string) {
	for _, name := range names {
		cobra.CheckErr(flags.SetAnnotation(name, key, []string{"true"}))
	}
}

func isSetting(f *pflag.Flag) bool {
	return f.Annotations[flagOnly] == nil && !slices.Contains([]string{"help", "version", "config"}, f.Name)
}

func variableOf(flag string) string {
	return "STREAMGAUGE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applySettings fills each flag that was not given from its variable, or else from the file.
func (a *app) applySettings(cmd *cobra.Command) error {
	file, err := readSettings(cmp.Or(a.configFile, a.getenv(variableOf("config"))), settingNames(cmd.Root()))
	if err != nil {
		return input.Mistake(err)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if err != nil || f.Changed || !isSetting(f) {
			return
		}
		if value := strings.TrimSpace(a.getenv(variableOf(f.Name))); value != "" {
			err = settings.FromVariable(f, value)
			if err != nil {
				err = fmt.Errorf("%s: %w", variableOf(f.Name), err)
			}
		} else {
			err = file.set(f)
		}
	})
	if err != nil {
		return input.Mistake(err)
	}
	return nil
}

// settingNames lists the settings of every command, since one file serves them all.
func settingNames(cmd *cobra.Command) map[string]bool {
	names := map[string]bool{}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if isSetting(f) {
			names[f.Name] = true
		}
	})
	for _, sub := range cmd.Commands() {
		if sub.Name() != "completion" {
			maps.Copy(names, settingNames(sub))
		}
	}
	return names
}

// settingsFile is the file given by --config.
type settingsFile struct {
	path    string
	entries settings.Entries
}

func readSettings(path string, known map[string]bool) (file settingsFile, err error) {
	file.path = path
	if path == "" {
		return file, nil
	}
	body, err := textfile.ReadYAML(path)
	if errors.Is(err, os.ErrNotExist) {
		return file, fmt.Errorf("--config: %w", err)
	} else if err != nil || body == nil {
		return file, err
	}
	file.entries, err = settings.ReadEntries(path, body, "upstream: http://127.0.0.1:8080")
	if err != nil {
		return file, err
	}
	return file, file.entries.RequireKnown(slices.Collect(maps.Keys(known)))
}

func (s settingsFile) set(f *pflag.Flag) error {
	if err := s.entries.Fill(f); err != nil || f.Annotations[pathFlag] == nil || !s.entries.Has(f.Name) {
		return err
	}
	path := f.Value.String()
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, "~/"); ok && err == nil {
		path = filepath.Join(home, rest)
	} else if path != "" && !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.path), path)
	}
	return f.Value.Set(path)
}
