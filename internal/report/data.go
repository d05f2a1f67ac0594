package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// JSON writes one indented document.
func JSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// RequestsJSON writes a [store.Page] as [JSON] does, but a record at a time.
type RequestsJSON struct {
	w     io.Writer
	begun bool
}

// StartRequestsJSON writes nothing until there is a record, or the end.
func StartRequestsJSON(w io.Writer) *RequestsJSON { return &RequestsJSON{w: w} }

const requestsOpening = "{\n  \"requests\": ["

// Add writes the next record.
func (j *RequestsJSON) Add(r meter.Record) error {
	encoded, err := json.MarshalIndent(r, "    ", "  ")
	if err != nil {
		return err
	}
	before := ","
	if !j.begun {
		before, j.begun = requestsOpening, true
	}
	_, err = fmt.Fprintf(j.w, "%s\n    %s", before, encoded)
	return err
}

// End writes all of a page but its records.
func (j *RequestsJSON) End(page store.Page) error {
	page.Requests = []meter.Record{}
	encoded, err := json.MarshalIndent(page, "", "  ")
	if err != nil {
		return err
	}
	rest := string(encoded)
	if j.begun {
		rest = "\n  " + strings.TrimPrefix(rest, requestsOpening)
	}
	_, err = fmt.Fprintln(j.w, rest)
	return err
}

// Rows writes the items of a list one at a time.
type Rows[T any] func(item T) error

// JSONLines writes each item as a line of JSON.
func JSONLines[T any](w io.Writer) Rows[T] {
	encoder := json.NewEncoder(w)
	return func(item T) error { return encoder.Encode(item) }
}

// CSV writes a header, and then each item with a column for every value in its
// JSON. Nested names are joined by dots, and an unknown value is an empty cell.
func CSV[T any](w io.Writer) (Rows[T], error) {
	out := csv.NewWriter(w)
	paths := columnPaths(reflect.TypeFor[T](), "")
	row := make([]string, len(paths))
	for i, path := range paths {
		row[i] = strings.NewReplacer(`\.`, ".", ".#.code", "").Replace(path)
	}
	return func(item T) error {
		encoded, err := json.Marshal(item)
		if err != nil {
			return err
		}
		for i, value := range gjson.GetManyBytes(encoded, paths...) {
			row[i] = csvCell(value)
		}
		return out.WriteAll([][]string{row})
	}, out.WriteAll([][]string{row})
}

// columnPaths lists the gjson path of each single value in a type.
func columnPaths(t reflect.Type, path string) (paths []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	within := func(name string) string { return strings.TrimPrefix(path+"."+gjson.Escape(name), ".") }
	switch {
	case t == reflect.TypeFor[meter.Figures]():
		for _, name := range slices.Sorted(maps.Keys(new(meter.Tally).Summary().Figures)) {
			paths = append(paths, columnPaths(t.Elem(), within(name))...)
		}
	case t == reflect.TypeFor[[]meter.Warning](), t == reflect.TypeFor[[]meter.WarningCount]():
		return []string{path + ".#.code"}
	case t.Kind() == reflect.Slice:
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		for field := range t.Fields() {
			if field.Anonymous {
				paths = append(paths, columnPaths(field.Type, path)...)
			} else if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				paths = append(paths, columnPaths(field.Type, within(name))...)
			}
		}
	default:
		return []string{path}
	}
	return paths
}

// csvCell joins a list with spaces, and an object as KEY=VALUE pairs.
func csvCell(value gjson.Result) string {
	if value.Type != gjson.String && value.Type != gjson.JSON {
		return value.String()
	}
	var parts []string
	value.ForEach(func(key, part gjson.Result) bool {
		if value.IsObject() {
			parts = append(parts, key.Str+"="+part.String())
		} else {
			parts = append(parts, part.String())
		}
		return true
	})
	text := Printable(strings.Join(parts, " "))
	// A spreadsheet would run such a cell as a formula.
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
