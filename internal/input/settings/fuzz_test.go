package settings_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
)

type values struct {
	name   string
	on     bool
	sizes  []int
	labels map[string]string
	body   []byte
}

func fill(text string) (v values, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&v.name, "name", "", "")
	flags.BoolVar(&v.on, "on", false, "")
	flags.Var(settings.List(&v.sizes, settings.ParseSize[int]), "sizes", "")
	flags.Var(settings.Pairs(&v.labels, "a=b"), "label", "")
	flags.Var(settings.JSON(&v.body), "extra-body", "")
	node, err := textfile.ParseYAML("file", []byte(text))
	if err != nil || node == nil {
		return v, err
	}
	entries, err := settings.ReadEntries("file", node, "name: a")
	if err == nil {
		err = entries.RequireKnown([]string{"name", "on", "sizes", "label", "extra-body"})
	}
	flags.VisitAll(func(f *pflag.Flag) {
		if err == nil {
			err = entries.Fill(f)
		}
	})
	return v, err
}

// FuzzEntries requires each error to name the file, and each conversion to give JSON.
func FuzzEntries(f *testing.F) {
	f.Add("name: 007\non: yes\nsizes: [2k, 4]\nlabels: {a: b}\nextra_body:\n  a: [1e-5, null, .inf]\n")
	f.Add("name: |\n  a\nlabel: a=b,c=d\nsizes: &a 1\n? b\n<<: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := fill(text); err != nil && !strings.HasPrefix(err.Error(), "file") {
			t.Errorf("the error does not name the file: %v", err)
		}
		node, _ := textfile.ParseYAML("file", []byte(text))
		if node == nil {
			return
		}
		if converted, ok := settings.AsJSON(node); ok && !json.Valid(converted) {
			t.Errorf("as JSON it is %s", converted)
		}
	})
}

// FuzzQuotedValues requires that any text in a file of JSON arrives as it is.
func FuzzQuotedValues(f *testing.F) {
	f.Add("a=b", " 1,c=2 ")
	f.Add("null", "\t\"\\\n😀\u2028 # [")
	f.Fuzz(func(t *testing.T, key, value string) {
		if key == "" || len(key) > 100 || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return
		}
		want := map[string]string{key: value}
		labels, _ := json.Marshal(want)
		name, _ := json.Marshal(value)
		got, err := fill(`{"name":` + string(name) + `,"labels":` + string(labels) + `}`)
		if err != nil || got.name != value || !maps.Equal(got.labels, want) {
			t.Errorf("%s gives %q and %q, %v", labels, got.name, got.labels, err)
		}
	})
}
