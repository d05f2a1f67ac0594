package runfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Shape names a kind of result file.
type Shape string

// The shapes.
const (
	ShapeOwn       Shape = "streamgauge"
	ShapeBakeoff   Shape = "bakeoff"
	ShapeCandidate Shape = "candidate"
	ShapeScreening Shape = "screening"
	ShapeLadder    Shape = "ladder"
)

// Shapes lists them, ours first.
func Shapes() []Shape {
	return []Shape{ShapeOwn, ShapeBakeoff, ShapeCandidate, ShapeScreening, ShapeLadder}
}

// A result is another tool's file.
type result interface {
	// toRun gives a new run the result's values, and warns of what is doubtful.
	toRun(run *replay.Run) error
	// fromRuns fills an empty result.
	fromRuns(entries []Entry) error
}

type shape struct {
	name Shape
	// marks are paths of which a file of this shape has at least one.
	marks []string
	empty func() result
}

var shapes = []shape{
	{
		name:  ShapeBakeoff,
		marks: []string{"evaluation_protocol", "context.targets"},
		empty: func() result { return &bakeoff{} },
	},
	{
		name:  ShapeCandidate,
		marks: []string{"functional_gates", "quality_diagnostic", "context_boundary"},
		empty: func() result { return &candidate{} },
	},
	{
		name:  ShapeScreening,
		marks: []string{"rows"},
		empty: func() result { return &screening{} },
	},
	{
		name:  ShapeLadder,
		marks: []string{"short_decode", "thinking_test", "contexts.0.target_context"},
		empty: func() result { return &ladder{} },
	},
}

func (s shape) read(text []byte) (*replay.Run, error) {
	// The id depends on the values alone, so a file saved again is the same run.
	var values any
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, err
	}
	sorted, _ := json.Marshal(values) // they were decoded from JSON
	run := &replay.Run{
		Schema:   replay.Schema,
		ID:       idOf(sorted),
		Status:   replay.StatusCompleted,
		Imported: &replay.Imported{Shape: string(s.name)},
		Identity: replay.Identity{Labels: map[string]string{}}, Plan: replay.Plan{Contexts: []int{}, Repeat: 1},
		MaxLoads: []replay.MaxLoad{}, Cells: []*replay.Cell{}, Rungs: []*replay.Rung{}, Checks: []*replay.Check{},
		Samples: []replay.Sample{}, Warnings: []meter.Warning{},
	}
	file := s.empty()
	if err := decode(text, file); err != nil {
		return nil, err
	} else if err := file.toRun(run); err != nil {
		return nil, err
	}
	run.Plan.Suite = run.Suite
	if run.GPUs == nil {
		run.GPUsUnavailable = new("the file has none")
	}
	// What is made from the file's numbers must be as sound as they are.
	entry := Entry{Run: run}
	if err := cmp.Or(checkValue(reflect.ValueOf(run), ""), entry.validate()); err != nil {
		return nil, fmt.Errorf("in the run that it gives, %w", err)
	}
	given, err := s.encode([]Entry{entry})
	if err != nil {
		return nil, err
	}
	run.Imported.Rest = json.RawMessage(remainder(gjson.ParseBytes(text), gjson.ParseBytes(given)))
	return run, nil
}

func (s shape) encode(entries []Entry) ([]byte, error) {
	file := s.empty()
	if err := file.fromRuns(entries); err != nil {
		return nil, err
	}
	return json.Marshal(file)
}

// WriteShape writes runs in a shape. A lone run that was imported from that
// shape also gives back what it had no place for.
func WriteShape(w io.Writer, name Shape, entries ...Entry) error {
	at := slices.IndexFunc(shapes, func(s shape) bool { return s.name == name })
	if at < 0 {
		return Write(w, entries...)
	}
	encoded, err := shapes[at].encode(entries)
	if err != nil {
		return err
	}
	if len(entries) == 1 && entries[0].from(name) {
		encoded = []byte(overlay(gjson.ParseBytes(encoded), gjson.ParseBytes(entries[0].Imported.Rest)))
	}
	var out bytes.Buffer
	if err := json.Indent(&out, encoded, "", "  "); err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, &out)
	return err
}

func (e Entry) from(name Shape) bool { return e.Imported != nil && e.Imported.Shape == string(name) }

// remainder returns the parts of a file that the run does not give, or "" if
// there are none. A list's items are named by their index.
func remainder(file, given gjson.Result) string {
	sameLists := file.IsArray() && given.IsArray() && len(file.Array()) == len(given.Array())
	if sameLists || (file.IsObject() && given.IsObject()) {
		var parts []string
		names, values := members(file)
		_, givenValues := members(given)
		for _, name := range names {
			if part := remainder(values[name], givenValues[name]); part != "" {
				parts = append(parts, string(quote(name))+":"+part)
			}
		}
		if parts == nil {
			return ""
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	sameScalar := file.Type == given.Type && file.Type != gjson.JSON && file.Num == given.Num && file.Str == given.Str
	if given.Exists() && sameScalar {
		return ""
	}
	return file.Get("@ugly").Raw
}

// overlay undoes remainder.
func overlay(given, rest gjson.Result) string {
	if !rest.Exists() {
		return given.Raw
	} else if !rest.IsObject() || given.Type != gjson.JSON {
		return rest.Raw
	}
	var parts []string
	names, values := members(given)
	restNames, restValues := members(rest)
	if given.IsArray() {
		for _, index := range names {
			parts = append(parts, overlay(values[index], restValues[index]))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	onlyInRest := slices.DeleteFunc(restNames, func(name string) bool { return values[name].Exists() })
	for _, name := range append(names, onlyInRest...) {
		parts = append(parts, string(quote(name))+":"+overlay(values[name], restValues[name]))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func members(parent gjson.Result) (names []string, values map[string]gjson.Result) {
	values = map[string]gjson.Result{}
	parent.ForEach(func(key, value gjson.Result) bool {
		if parent.IsArray() {
			key.Str = strconv.Itoa(len(names))
		}
		names, values[key.Str] = append(names, key.Str), value
		return true
	})
	return names, values
}
