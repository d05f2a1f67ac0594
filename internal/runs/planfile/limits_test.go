package planfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs/planfile"
)

func TestAPlanPastALimitIsRefused(t *testing.T) {
	deep := strings.Repeat(`{"a":`, 51) + "1" + strings.Repeat("}", 51)
	suites := func(n int) string { return "suites:\n" + strings.Repeat("- suite: context\n", n) }
	for text, says := range map[string]string{
		"suite: context\nextra_body: " + deep:                                                  "line 2: it is nested over 50 deep",
		"suite: context\nextra_body: '" + deep + "'":                                           "line 2: extra_body: it is nested over 50 deep",
		"suite: gates\nsuite_file: '" + deep + "'":                                             "line 2: suite_file: it is nested over 50 deep",
		`{"schema":"streamgauge.run/v1","plan":{"suite":"context","extra_body":` + deep + "}}": "it is nested over 50 deep",
		suites(1001): "line 1: there are over 1000 suites",
	} {
		if _, err := planfile.Parse("plan", []byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.60q: got %v, want %q", text, err, says)
		}
	}
	if plans := parse(t, suites(1000)); len(plans) != 1000 {
		t.Errorf("got %d plans", len(plans))
	}
}

// BenchmarkScale reads a plan that holds 100 questions, and one with ten times as many.
func BenchmarkScale(b *testing.B) {
	for _, times := range []int{1, 10} {
		text := []byte("suite: gates\nsuite_file:\n  suite: desk\n  evals:\n")
		for i := range 100 * times {
			text = fmt.Appendf(text, "  - id: q%d\n    prompt: %s\n    checks:\n    - {name: days, contains: thirty}\n", i, strings.Repeat("How many days? ", 20))
		}
		b.Run(fmt.Sprintf("plan/%dx", times), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := planfile.Parse("plan", text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
