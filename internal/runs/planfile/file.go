package planfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"

	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/replay"
)

// File is the plans of one file, all valid.
type File struct {
	Plans []replay.Plan
	// Listed says that they stood under "suites", even if there is only one.
	Listed bool
	// LastURL is where the plan of a run ran before, and LastName the configuration that it had there.
	LastURL, LastName string
	// FromRunFile says that LastURL is from a file, which may be someone else's.
	FromRunFile bool
	// Overridden are fields that were set from elsewhere, and so have no line.
	Overridden []string
	// Screening is nil unless the file lists engines to start.
	Screening *Screening

	places []place
	// dir holds the file. It is empty for a plan that may name no file or command.
	dir string
}

// place is where a plan's settings stand.
type place struct {
	file        string
	node        *yaml.Node
	own, shared settings.Entries
}

func (p place) source(name string) settings.Entries {
	if p.own.Has(name) {
		return p.own
	}
	return p.shared
}

// Locate gives a mistake in the plan at that index its line. It returns nil for
// any other error, and for a field that the file does not set.
func (f File) Locate(index int, err error) error {
	mistake, ok := errors.AsType[*replay.PlanError](err)
	if !ok || index >= len(f.places) || slices.Contains(f.Overridden, mistake.Field) ||
		!f.places[index].source(mistake.Field).Has(mistake.Field) {
		return nil
	}
	return f.places[index].source(mistake.Field).Errorf(mistake.Field, "%w", mistake)
}

// OfRun returns a run's plan.
func OfRun(run *replay.Run) File {
	if plan := run.Plan; run.Imported != nil { // someone else's addresses and paths are not ours to use
		plan.Upstream, plan.STTUpstream, plan.TTSUpstream, plan.Trace = "", "", "", nil
		return File{Plans: []replay.Plan{plan}}
	}
	return File{Plans: []replay.Plan{run.Plan}, LastURL: run.Identity.URL, LastName: run.Identity.Labels["configuration"]}
}

const (
	example   = "suite: capacity"
	maxSuites = 1000
)

// Parse reads YAML or JSON: one plan, a list of them under "suites" with shared
// settings beside it, or a run. The name is for errors, which give the line. The
// plan can name no file and no command.
func Parse(name string, text []byte) (File, error) { return parse(name, text, "") }

// ParseOwn is [Parse] for a file that the user named on the command line, which
// alone may name other files and commands.
func ParseOwn(path string, text []byte) (File, error) { return parse(path, text, filepath.Dir(path)) }

func parse(name string, text []byte, dir string) (file File, err error) {
	file.dir = dir
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if json.Valid(text) {
		if gjson.GetBytes(text, "schema").Exists() {
			return parseRun(name, text)
		} else if gjson.GetBytes(text, "runs").IsArray() {
			return file, fmt.Errorf("%s lists runs: give one run's JSON, or its id", name)
		}
	}
	body, err := textfile.ParseYAML(name, text)
	if err != nil {
		return file, err
	} else if body == nil {
		return file, fmt.Errorf("%s is empty: a plan needs at least a line like `%s`", name, example)
	} else if body.Kind == yaml.SequenceNode {
		return file, textfile.ErrorAt(name, body, "put a line `suites:` above the list")
	}
	top, err := settings.ReadEntries(name, body, example)
	if err != nil {
		return file, err
	}
	file.Screening, err = readScreening(name, top, dir)
	if err != nil {
		return file, err
	}
	file.Listed = top.Has("suites")
	if !file.Listed {
		_, err = file.add(place{file: name, node: body})
		return file, err
	}

	list := textfile.Items(top.Value("suites"))
	if len(list) == 0 {
		return file, top.Errorf("suites", "suites must be a list, with lines like `- %s`", example)
	} else if len(list) > maxSuites {
		return file, top.Errorf("suites", "there are over %d suites; split the file", maxSuites)
	}
	known := []string{"suites", "configurations", "rounds"}
	for _, node := range list {
		names, err := file.add(place{file: name, node: node, shared: top})
		if err != nil {
			return file, err
		}
		known = append(known, names...)
	}
	return file, requireKnown(top, known)
}

func parseRun(name string, text []byte) (File, error) {
	var run replay.Run
	err := json.Unmarshal(text, &run)
	if schema := gjson.GetBytes(text, "schema").String(); schema != replay.Schema {
		return File{}, fmt.Errorf("%s has the schema %q, and this streamgauge reads %s", name, schema, replay.Schema)
	}
	if err == nil && len(run.Plan.Trace) > 0 {
		err = errors.New("a path in a run's file is not read: give the trace with `replay traffic --trace`")
	} else if err == nil {
		err = settings.CheckDepth(run.Plan.ExtraBody)
	}
	if err == nil {
		err = run.Plan.Validate()
	}
	if err != nil {
		return File{}, fmt.Errorf("the plan in %s: %w", name, err)
	}
	file := OfRun(&run)
	file.FromRunFile = true
	return file, nil
}

// add reads a plan, and returns the names that its suite takes.
func (f *File) add(at place) (names []string, err error) {
	at.own, err = settings.ReadEntries(at.file, at.node, example)
	if err != nil {
		return nil, err
	}
	var plan replay.Plan
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	suites := []replay.Suite{replay.SuiteContext, replay.SuiteCapacity, replay.SuiteGates, replay.SuiteTraffic}
	flags.Var(settings.Choice(&plan.Suite, suites...), "suite", "")
	plan.Suite = "" // it has no default
	if err := at.source("suite").Fill(flags.Lookup("suite")); err != nil {
		return nil, err
	} else if plan.Suite == "" {
		return nil, textfile.ErrorAt(at.file, at.node, "name the suite, as `suite: context` or `%s`", example)
	}
	flags.StringVar(&plan.Upstream, "upstream", "", "")
	addFlags(flags, &plan, f.dir)
	// A plan's own JSON has totals, contexts and output_tokens, whatever its suite.
	ownJSON := at.own.Has("totals")
	if ownJSON && flags.Lookup("output-tokens") == nil {
		flags.Var(settings.Parsed(&plan.OutputTokens, "", optionalSize), "output-tokens", "")
	}
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	known := slices.Clone(names)
	if ownJSON {
		known = append(known, "totals", "contexts")
	}
	if err := requireKnown(at.own, known); err != nil {
		return nil, err
	}
	unread, mistakes := at.fill(flags, names)
	f.Plans, f.places = append(f.Plans, plan), append(f.places, at)
	for _, m := range plan.Mistakes() {
		// A setting that could not be read is missing from the plan, which is no further mistake.
		if !slices.ContainsFunc(unread, func(name string) bool { return strings.Contains(m.Error(), name) }) {
			mistakes = append(mistakes, cmp.Or(f.Locate(len(f.Plans)-1, m), textfile.ErrorAt(at.file, at.node, "%w", m)))
		}
	}
	return names, errors.Join(mistakes...)
}

// fill sets the flags. It names, as JSON does, those whose values were refused.
func (p place) fill(flags *pflag.FlagSet, names []string) (unread []string, mistakes []error) {
	for _, name := range names {
		var err error
		if name == "label" && p.own.Has(name) { // labels add up
			err = p.shared.Fill(flags.Lookup(name))
		}
		if err = cmp.Or(err, p.source(name).Fill(flags.Lookup(name))); err != nil {
			unread, mistakes = append(unread, strings.ReplaceAll(name, "-", "_")), append(mistakes, err)
		}
	}
	return unread, mistakes
}

var commandLineOnly = []string{"api-key", "upstream-ca", "server", "admin-token", "data-dir", "dry-run", "format"}

// requireKnown says where a setting belongs, if it is only out of place.
func requireKnown(entries settings.Entries, names []string) error {
	key, _ := entries.Unknown(names)
	capacity := pflag.NewFlagSet("", pflag.ContinueOnError)
	addCapacityFlags(capacity, &replay.Plan{})
	switch name := strings.ReplaceAll(key, "_", "-"); {
	case capacity.Lookup(name) != nil:
		return entries.Errorf(key, "%s is only for the capacity suite", key)
	case slices.Contains(commandLineOnly, name):
		return entries.Errorf(key, "%s is no part of a plan: give it as --%s", key, name)
	}
	return entries.RequireKnown(names)
}
