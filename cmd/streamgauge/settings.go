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

	"github.com/goccy/go-yaml/ast"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/textfile"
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

func repeats(f *pflag.Flag) bool {
	_, ok := f.Value.(pflag.SliceValue)
	return ok
}

func variableOf(flag string) string {
	return "STREAMGAUGE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applySettings fills each flag that was not given from its variable, or else from the file.
func (a *app) applySettings(cmd *cobra.Command) error {
	file, err := readSettings(cmp.Or(a.configFile, a.getenv(variableOf("config"))), settingNames(cmd.Root()))
	if err != nil {
		return badInput(err)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if err != nil || f.Changed || !isSetting(f) {
			return
		}
		if value := strings.TrimSpace(a.getenv(variableOf(f.Name))); value != "" {
			err = setFromVariable(f, value)
		} else {
			err = file.set(f)
		}
	})
	if err != nil {
		return badInput(err)
	}
	return nil
}

func setFromVariable(f *pflag.Flag, value string) error {
	values := []string{value}
	if repeats(f) {
		values = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
	}
	for _, v := range values {
		if err := setFlag(f, strings.TrimSpace(v)); err != nil {
			return fmt.Errorf("%s: %w", variableOf(f.Name), err)
		}
	}
	return nil
}

// setFlag leaves the flag unmarked, so that Changed means "on the command line".
func setFlag(f *pflag.Flag, value string) error {
	switch f.Value.Type() {
	case "bool":
		spelling := map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}
		if f.Value.Set(cmp.Or(spelling[strings.ToLower(value)], value)) != nil {
			return fmt.Errorf("%q is not true or false", value)
		}
		return nil
	case "int", "uint64", "float64":
		if f.Value.Set(value) != nil {
			return fmt.Errorf("%q is not a number of the right kind", value)
		}
		return nil
	}
	return f.Value.Set(value)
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
	path   string
	values map[string]ast.Node
}

func readSettings(path string, known map[string]bool) (settingsFile, error) {
	file := settingsFile{path, map[string]ast.Node{}}
	if path == "" {
		return file, nil
	}
	body, err := textfile.ReadYAML(path)
	if errors.Is(err, os.ErrNotExist) {
		return file, fmt.Errorf("--config: %w", err)
	} else if err != nil || body == nil {
		return file, err
	}
	mapping, ok := body.(*ast.MappingNode)
	if !ok {
		return file, textfile.ErrorAt(path, body, "write each setting like `upstream: http://127.0.0.1:8080`")
	}
	for _, entry := range mapping.Values {
		key := entry.Key.GetToken().Value
		name := strings.ReplaceAll(key, "_", "-")
		if !known[name] {
			return file, textfile.ErrorAt(path, entry.Key, "unknown setting %q; the settings are %s",
				key, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if file.values[name] != nil {
			return file, textfile.ErrorAt(path, entry.Key, "%s is set twice; keep one", name)
		}
		file.values[name] = entry.Value
	}
	return file, nil
}

func (s settingsFile) set(f *pflag.Flag) error {
	node := s.values[f.Name]
	if node == nil {
		return nil
	}
	values, ok := valuesOf(node)
	if !ok || (len(values) > 1 && !repeats(f)) {
		return textfile.ErrorAt(s.path, node, "%s has the wrong form; write it as you would after --%s", f.Name, f.Name)
	}
	for _, value := range values {
		if f.Annotations[pathFlag] != nil {
			value = s.resolve(value)
		}
		if err := setFlag(f, value); err != nil {
			return textfile.ErrorAt(s.path, node, "%s: %w", f.Name, err)
		}
	}
	return nil
}

func (s settingsFile) resolve(path string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, "~/"); ok && err == nil {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.path), path)
}

// valuesOf reads a value, a list of them, or a mapping as NAME=VALUE. Values
// keep their spelling, so that a key of digits is not read as a number.
func valuesOf(node ast.Node) (values []string, ok bool) {
	switch n := node.(type) {
	case *ast.NullNode:
	case *ast.SequenceNode:
		for _, item := range n.Values {
			inner, ok := valuesOf(item)
			if !ok || len(inner) > 1 {
				return nil, false
			}
			values = append(values, inner...)
		}
	case *ast.MappingNode:
		for _, entry := range n.Values {
			inner, ok := valuesOf(entry.Value)
			if !ok || len(inner) != 1 {
				return nil, false
			}
			values = append(values, entry.Key.GetToken().Value+"="+inner[0])
		}
	case *ast.LiteralNode:
		values = []string{strings.TrimSpace(n.Value.Value)}
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		values = []string{n.GetToken().Value}
	default:
		return nil, false
	}
	return values, true
}
