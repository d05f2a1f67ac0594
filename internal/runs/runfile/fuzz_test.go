package runfile_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

// FuzzParse requires that whatever is imported can be shown, and is the same run after an export.
func FuzzParse(f *testing.F) {
	for _, shape := range foreign {
		text, err := os.ReadFile("testdata/" + string(shape) + ".json")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(gjson.GetBytes(text, "@ugly").Raw)
	}
	f.Add(`[{"schema":"streamgauge.run/v1","run_id":"a","suite":"capacity","status":"running","started_at":"2026-03-01 14:30:00+0100",
		"cells":[{"target_tokens":1.0,"concurrency":1,"cache":"cold","attempts":[{"id":"r","repeat":1}]}],"rungs":[],"checks":[],
		"records":[{"id":"r","outcome":"ok","e2e_ms":5,"output_tokens":2}]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := runfile.Parse([]byte(text))
		if err != nil {
			return
		}
		for _, e := range file.Entries {
			useEveryWay(t, e)
			if again := parse(t, export(t, runfile.ShapeOwn, e)); !runfile.Same(again.Run, e.Run) || len(again.Records) != len(e.Records) {
				t.Fatalf("%s\nimports as\n%s", export(t, runfile.ShapeOwn, e), export(t, runfile.ShapeOwn, again))
			}
		}
	})
}

// FuzzRewrite holds Rewrite to the standard library's reading of each string.
func FuzzRewrite(f *testing.F) {
	f.Add([]byte(`{"a\"":["\\",{"b":"\u0041,]"}, 1e5],"api_key":"k","c":"e --token k"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var seen []string
		same, err := runfile.Rewrite(text, func(_ runfile.Place, s string) string {
			seen = append(seen, string([]rune(s))) // which reads what is not UTF-8 as the library does
			return s
		})
		if err != nil {
			return
		} else if !bytes.Equal(same, text) {
			t.Fatalf("it became %s", same)
		}
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if s, ok := token.(string); ok && (len(seen) == 0 || seen[0] != s) {
				t.Fatalf("got %q, want %q next", seen, s)
			} else if ok {
				seen = seen[1:]
			}
		}
		if hidden, _, err := runfile.HideKeys(text); err != nil || !json.Valid(hidden) || len(seen) > 0 {
			t.Fatalf("%q left over, and without keys it is %s, %v", seen, hidden, err)
		}
	})
}
