package planfile

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"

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
	// Rounds is how often each is started, in turns. Zero is once, with no label on the runs.
	Rounds int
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
	if !top.Has(key) && top.Has("rounds") {
		return nil, top.Errorf("rounds", "rounds are for configurations; a suite has repeat")
	} else if !top.Has(key) {
		return nil, nil
	}
	list := textfile.Items(top.Value(key))
	switch {
	case dir == "":
		return nil, top.Errorf(key, "commands run only from a file that is named on the command line")
	case len(list) == 0:
		return nil, top.Errorf(key, "configurations must be a list, each with a name and a command")
	case !top.Has("suites"):
		return nil, top.Errorf(key, "list what to run on each under `suites:`")
	}
	if err := refuseUpstreams(file, top); err != nil {
		return nil, err
	}
	s := &Screening{Dir: dir}
	if err := s.readRounds(top); err != nil {
		return nil, err
	}
	for _, node := range list {
		all, err := readConfiguration(file, node)
		if err != nil {
			return nil, err
		}
		for _, c := range all {
			if slices.ContainsFunc(s.Configurations, func(other Configuration) bool { return other.Name == c.Name }) {
				return nil, textfile.ErrorAt(file, node, "two configurations are named %q", c.Name)
			}
			s.Configurations = append(s.Configurations, c)
			if len(s.Configurations) > maxConfigurations {
				return nil, textfile.ErrorAt(file, node, "there are over %d configurations; split the file",
					maxConfigurations)
			}
		}
	}
	return s, nil
}

func (s *Screening) readRounds(top settings.Entries) error {
	const most = 100
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(settings.Parsed(&s.Rounds, "", settings.ParseCount), "rounds", "")
	if err := top.Fill(flags.Lookup("rounds")); err != nil || s.Rounds <= most {
		return err
	}
	return top.Errorf("rounds", "rounds must be at most %d", most)
}

func refuseUpstreams(file string, top settings.Entries) error {
	all := []settings.Entries{top}
	for _, node := range textfile.Items(top.Value("suites")) {
		own, _ := settings.ReadEntries(file, node, "") // reading the suites reports any mistake
		all = append(all, own)
	}
	for _, entries := range all {
		if entries.Has("upstream") {
			return entries.Errorf("upstream", "with configurations, give each its url, or put %s in its command",
				PortMark)
		}
	}
	return nil
}

// shellWord is one that only a shell would understand.
var shellWord = regexp.MustCompile(`^(&&?|\|\|?|;|[12&]?>>?|2>&1)$`)

var assignment = regexp.MustCompile(`^\w+=`)

// readConfiguration returns one for each point of the entry's grid.
func readConfiguration(file string, node *yaml.Node) ([]Configuration, error) {
	entries, err := settings.ReadEntries(file, node, "command: llama-server -m model.gguf --port "+PortMark)
	if err != nil {
		return nil, err
	}
	known := []string{"name", "command", "env", "label", "url", "startup-timeout", "grid"}
	if err := entries.RequireKnown(known); err != nil {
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
		c.Command, err = shellquote.Split(c.Command[0])
		if err != nil {
			return nil, entries.Errorf("command", "command: %w", err)
		}
	}
	if _, err := engine.ParseURL(c.URL); err != nil && c.URL != "" {
		return nil, entries.Errorf("url", "url: %w", err)
	}
	words := slices.AppendSeq(slices.Clone(c.Command), maps.Values(c.Env))
	takesPort := strings.Contains(strings.Join(words, " "), PortMark)
	switch {
	case len(c.Command) == 0 || (c.Name == "" && !entries.Has("grid")):
		return nil, textfile.ErrorAt(file, node, "a configuration needs a name and a command")
	case slices.ContainsFunc(c.Command, shellWord.MatchString):
		return nil, entries.Errorf("command", "no shell reads a command: put it in a script, or after sh -c")
	case assignment.MatchString(c.Command[0]):
		return nil, entries.Errorf("command", "no shell reads a command: put its variables under `env:`")
	case (c.URL == "") != takesPort:
		return nil, entries.Errorf("command",
			"either put %s in the command, for a free port, or give the configuration a url", PortMark)
	case c.StartupTimeout <= 0:
		return nil, entries.Errorf("startup-timeout", "startup_timeout must be above zero, like 20m")
	case !entries.Has("grid"):
		return []Configuration{c}, nil
	}
	return expandGrid(file, entries.Value("grid"), c)
}

// expandGrid adds each flag with each of its values. true adds the flag alone,
// and false leaves it out.
func expandGrid(file string, node *yaml.Node, base Configuration) ([]Configuration, error) {
	const example = "a grid maps flags to lists of values, like `--parallel: [1, 4]`"
	grid := textfile.Pairs(node)
	if len(grid) == 0 {
		return nil, textfile.ErrorAt(file, node, example)
	}
	all := []Configuration{base}
	for _, entry := range grid {
		flag := entry.Key.Value
		values := textfile.Items(entry.Value)
		if len(values) == 0 || !strings.HasPrefix(flag, "-") {
			return nil, textfile.ErrorAt(file, entry.Key, example)
		} else if len(all)*len(values) > maxConfigurations {
			return nil, textfile.ErrorAt(file, entry.Key, "the grid has over %d points; split it", maxConfigurations)
		}
		var wider []Configuration
		for _, c := range all {
			for i, value := range values {
				if value.Kind != yaml.ScalarNode || textfile.IsNull(value) || !textfile.IsWrittenOut(value) {
					return nil, textfile.ErrorAt(file, value, example)
				}
				wider = append(wider, c.with(flag, value, i))
			}
		}
		all = wider
	}
	return all, nil
}

// with names a value that holds a key by its place in the list.
func (c Configuration) with(flag string, value *yaml.Node, index int) Configuration {
	text := value.Value
	arguments := []string{flag, text}
	isBool := value.Tag == "!!bool"
	if isBool && strings.EqualFold(text, "true") {
		arguments = arguments[:1]
	} else if isBool {
		arguments = nil
	}
	if len(secret.In(arguments)) > 0 {
		text = fmt.Sprint("#", index+1)
	}
	c.Name = strings.TrimSpace(fmt.Sprintf("%s %s=%s", c.Name, strings.TrimLeft(flag, "-"), text))
	c.Command = slices.Concat(c.Command, arguments)
	return c
}
