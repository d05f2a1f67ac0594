package planfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/ast"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/settings"
	"github.com/streamgauge/streamgauge/internal/textfile"
	"github.com/streamgauge/streamgauge/replay"
)

// File is the plans of one file, all valid.
type File struct {
	Plans []replay.Plan
	// Listed says that they stood under "suites", even if there is only one.
	Listed bool
}

const example = "suite: capacity"

// Parse reads YAML or JSON: one plan, a list of them under "suites" with shared
// settings beside it, or a run. The name is for errors, which give the line.
func Parse(name string, text []byte) (File, error) {
	if json.Valid(text) && gjson.GetBytes(text, "schema").Exists() {
		return parseRun(name, text)
	}
	body, err := textfile.ParseYAML(name, text)
	if err != nil {
		return File{}, err
	} else if body == nil {
		return File{}, fmt.Errorf("%s is empty: a plan needs at least a line like `%s`", name, example)
	}
	top, err := settings.ReadEntries(name, body, example)
	if err != nil {
		return File{}, err
	}
	if !top.Has("suites") {
		plan, _, err := readPlan(name, body, settings.Entries{})
		return File{Plans: []replay.Plan{plan}}, err
	}

	list, ok := top.Value("suites").(*ast.SequenceNode)
	if !ok || len(list.Values) == 0 {
		return File{}, top.Errorf("suites", "suites must be a list, with lines like `- %s`", example)
	}
	file, known := File{Listed: true}, []string{"suites"}
	for _, node := range list.Values {
		plan, names, err := readPlan(name, node, top)
		if err != nil {
			return File{}, err
		}
		file.Plans, known = append(file.Plans, plan), append(known, names...)
	}
	return file, top.RequireKnown(known)
}

func parseRun(name string, text []byte) (File, error) {
	var run struct {
		Schema string      `json:"schema"`
		Plan   replay.Plan `json:"plan"`
	}
	err := json.Unmarshal(text, &run)
	if run.Schema != replay.Schema {
		return File{}, fmt.Errorf("%s has the schema %q, and this streamgauge reads %s", name, run.Schema, replay.Schema)
	}
	if err == nil {
		err = run.Plan.Validate()
	}
	if err != nil {
		return File{}, fmt.Errorf("the plan in %s: %w", name, err)
	}
	return File{Plans: []replay.Plan{run.Plan}}, nil
}

// readPlan takes each setting from the node, or else from shared. It also
// returns the names that the plan's suite takes.
func readPlan(file string, node ast.Node, shared settings.Entries) (plan replay.Plan, names []string, err error) {
	own, err := settings.ReadEntries(file, node, example)
	if err != nil {
		return plan, nil, err
	}
	source := func(name string) settings.Entries {
		if own.Has(name) {
			return own
		}
		return shared
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(settings.Choice(&plan.Suite, replay.SuiteContext, replay.SuiteCapacity), "suite", "")
	if !source("suite").Has("suite") {
		return plan, nil, textfile.ErrorAt(file, node, "name the suite, as `suite: context` or `%s`", example)
	}
	if err := source("suite").Fill(flags.Lookup("suite")); err != nil {
		return plan, nil, err
	}
	flags.StringVar(&plan.Upstream, "upstream", "", "")
	AddFlags(flags, &plan)
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	if err := own.RequireKnown(append(slices.Clone(names), "totals")); err != nil {
		return plan, nil, err
	}
	for _, name := range names {
		if name == "label" && own.Has(name) { // labels add up
			err = shared.Fill(flags.Lookup(name))
		}
		if err = errors.Join(err, source(name).Fill(flags.Lookup(name))); err != nil {
			return plan, nil, err
		}
	}

	err = plan.Validate()
	if mistake, ok := errors.AsType[*replay.PlanError](err); ok && source(mistake.Field).Has(mistake.Field) {
		err = source(mistake.Field).Errorf(mistake.Field, "%w", err)
	} else if err != nil {
		err = textfile.ErrorAt(file, node, "%w", err)
	}
	return plan, names, err
}
