package runfile_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs/runfile"
)

func TestAFilePastALimitIsRefused(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	if err := runfile.WellFormed(nested(64)); err != nil {
		t.Error(err)
	}
	for says, text := range map[string]string{
		"nested deeper than 64 levels": string(nested(65)),
		"over 20000000 items":          "[" + strings.Repeat("0,", 20_000_000) + "0]",
		"over 1000000 records":         `{"schema":"streamgauge.run/v1","records":[` + strings.Repeat("0,", 1_000_000) + "0]}",
	} {
		if _, err := runfile.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}
