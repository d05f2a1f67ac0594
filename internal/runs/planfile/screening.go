package planfile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/engine/launch"
	"github.com/streamgauge/streamgauge/internal/input/secret"
	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

// Screening is the engines that a plan file starts, one after another.
type Screening struct {
	// Dir holds the file, and is where the commands run.
	Dir            string
	Configurations []Configuration
}

// Configuration is one way to start an engine.
type Configuration struct {
	Name string
	// Command is a program and its arguments. No shell reads it.
	Command []string
	Env     map[string]string
	Labels  map[string]string
	// URL is where it will answer. Empty means a free port, in place of [PortMark].
	URL            string
	StartupTimeout time.Duration
}

// PortMark stands for a free port in a command or its variables.
const PortMark = launch.PortMark

const maxConfigurations = 256

func readScreening(file string, top settings.Entries, dir string) (*Screening, error) {
	const key = "configurations"
	if !top.Has(key) {
		return nil, nil
	}
	list, ok := top.Value(key).(*ast.SequenceNode)
	switch {
	case dir == "":
		return nil, top.Errorf(key, "commands run only from a file that is named on the command line")
	case !ok || len(list.Values) == 0:
		return nil, top.Errorf(key, "configurations must be a list, each with a name and a command")
	case !top.Has("suites"):
		return nil, top.Errorf(key, "list what to run on each under `suites:`")
	}
	if err := refuseUpstreams(file, top); err != nil {
		return nil, err
	}
	s := &Screening{Dir: dir}
	for _, node := range list.Values {
		all, err := readConfiguration(file, node)
		if err != nil {
			return nil, err
		}
		for _, c := range all {
			if slices.ContainsFunc(s.Configurations, func(other Configuration) bool { return other.Name == c.Name }) {
				return nil, textfile.ErrorAt(file, node, "two configurations are named %q", c.Name)
			}
			if s.Configurations = append(s.Configurations, c); len(s.Configurations) > maxConfigurations {
				return nil, textfile.ErrorAt(file, node, "there are over %d configurations; split the file", maxConfigurations)
			}
		}
	}
	return s, nil
}

func refuseUpstreams(file string, top settings.Entries) error {
	all := []settings.Entries{top}
	if suites, ok := top.Value("suites").(*ast.SequenceNode); ok {
		for _, node := range suites.Values {
			own, _ := settings.ReadEntries(file, node, "") // reading the suites reports any mistake
			all = append(all, own)
		}
	}
	for _, entries := range all {
		if entries.Has("upstream") {
			return entries.Errorf("upstream", "with configurations, give each its url, or put %s in its command", PortMark)
		}
	}
	return nil
}

// shellWord is one that only a shell would understand.
var shellWord = regexp.MustCompile(`^(&&?|\|\|?|;|[12&]?>>?|2>&1)$`)

var assignment = regexp.MustCompile(`^\w+=`)

// readConfiguration returns one for each point of the entry's grid.
func readConfiguration(file string, node ast.Node) ([]Configuration, error) {
	entries, err := settings.ReadEntries(file, node, "command: llama-server -m model.gguf --port "+PortMark)
	if err != nil {
		return nil, err
	}
	if err := entries.RequireKnown([]string{"name", "command", "env", "label", "url", "startup-timeout", "grid"}); err != nil {
		return nil, err
	}
	var c Configuration
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&c.Name, "name", "", "")
	flags.StringVar(&c.URL, "url", "", "")
	flags.StringArrayVar(&c.Command, "command", nil, "")
	flags.Var(settings.Pairs(&c.Env, "CUDA_VISIBLE_DEVICES=0"), "env", "")
	flags.Var(settings.Pairs(&c.Labels, "quant=fp8"), "label", "")
	flags.Var(settings.Duration(&c.StartupTimeout, "20m"), "startup-timeout", "")
	flags.VisitAll(func(f *pflag.Flag) { err = errors.Join(err, entries.Fill(f)) })
	if err != nil {
		return nil, err
	}
	if len(c.Command) == 1 {
		if c.Command, err = shellquote.Split(c.Command[0]); err != nil {
			return nil, entries.Errorf("command", "command: %w", err)
		}
	}
	if _, err := engine.ParseURL(c.URL); err != nil && c.URL != "" {
		return nil, entries.Errorf("url", "url: %w", err)
	}
	switch {
	case len(c.Command) == 0 || (c.Name == "" && !entries.Has("grid")):
		return nil, textfile.ErrorAt(file, node, "a configuration needs a name and a command")
	case slices.ContainsFunc(c.Command, shellWord.MatchString):
		return nil, entries.Errorf("command", "no shell reads a command: put it in a script, or after sh -c")
	case assignment.MatchString(c.Command[0]):
		return nil, entries.Errorf("command", "no shell reads a command: put its variables under `env:`")
	case (c.URL == "") != strings.Contains(strings.Join(slices.AppendSeq(slices.Clone(c.Command), maps.Values(c.Env)), " "), PortMark):
		return nil, entries.Errorf("command", "either put %s in the command, for a free port, or give the configuration a url", PortMark)
	case c.StartupTimeout <= 0:
		return nil, entries.Errorf("startup-timeout", "startup_timeout must be above zero, like 20m")
	case !entries.Has("grid"):
		return []Configuration{c}, nil
	}
	return expandGrid(file, entries.Value("grid"), c)
}

// expandGrid adds each flag with each of its values. true adds the flag alone,
// and false leaves it out.
func expandGrid(file string, node ast.Node, base Configuration) ([]Configuration, error) {
	const example = "a grid maps flags to lists of values, like `--parallel: [1, 4]`"
	grid, ok := node.(*ast.MappingNode)
	if !ok || len(grid.Values) == 0 {
		return nil, textfile.ErrorAt(file, node, example)
	}
	all := []Configuration{base}
	for _, entry := range grid.Values {
		flag := entry.Key.GetToken().Value
		values, ok := entry.Value.(*ast.SequenceNode)
		if !ok || len(values.Values) == 0 || !strings.HasPrefix(flag, "-") {
			return nil, textfile.ErrorAt(file, entry.Key, example)
		} else if len(all)*len(values.Values) > maxConfigurations {
			return nil, textfile.ErrorAt(file, entry.Key, "the grid has over %d points; split it", maxConfigurations)
		}
		var wider []Configuration
		for _, c := range all {
			for i, value := range values.Values {
				switch value.(type) {
				case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
					wider = append(wider, c.with(flag, value, i))
				default:
					return nil, textfile.ErrorAt(file, value, example)
				}
			}
		}
		all = wider
	}
	return all, nil
}

// with names a value that holds a key by its place in the list.
func (c Configuration) with(flag string, value ast.Node, index int) Configuration {
	text := value.GetToken().Value
	arguments := []string{flag, text}
	if given, ok := value.(*ast.BoolNode); ok && given.Value {
		arguments = arguments[:1]
	} else if ok {
		arguments = nil
	}
	if len(secret.In(arguments)) > 0 {
		text = fmt.Sprint("#", index+1)
	}
	c.Name = strings.TrimSpace(fmt.Sprintf("%s %s=%s", c.Name, strings.TrimLeft(flag, "-"), text))
	c.Command = slices.Concat(c.Command, arguments)
	return c
}
