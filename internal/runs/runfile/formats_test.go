package runfile_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

// The first release exported testdata/run-v1.json, from the simulated engine. Every release must read it, so it never changes.
func TestARunFileOfTheFirstReleaseIsReadWhole(t *testing.T) {
	text := load(t, "testdata", "run-v1")
	e := parse(t, text)
	if differences := e.Differences(); differences != nil || len(e.Records) != 4 {
		t.Errorf("%d records, and the differences %v", len(e.Records), differences)
	}
	file, got := gjson.Parse(text), gjson.Parse(export(t, runfile.ShapeOwn, e))
	for _, path := range leaves(file, "") {
		want, have := file.Get(path), got.Get(path)
		if !have.Exists() || len(have.Array()) != len(want.Array()) || (want.Type != gjson.JSON && have.Value() != want.Value()) {
			t.Errorf("%s is %.80s, want %.80s", path, have.Raw, want.Raw)
		}
	}
}
