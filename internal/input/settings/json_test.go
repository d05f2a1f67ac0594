package settings_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/input/settings"
)

func TestCheckDepth(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for text, refused := range map[string]bool{
		nested(50): false, nested(51): true, "[" + nested(49) + "," + nested(49) + "]": false,
		`["` + nested(99) + `"]`: false, "suite.yaml": false, "[1e999," + nested(50) + "]": true,
	} {
		if err := settings.CheckDepth([]byte(text)); (err != nil) != refused {
			t.Errorf("%.60s: got %v", text, err)
		}
	}
}
