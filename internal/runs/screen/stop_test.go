//go:build unix

package screen

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/runs/planfile"
)

func TestAnEngineThatIgnoresSIGTERMIsKilledAtOnceInAHurryOrElseInTime(t *testing.T) {
	defer func(usual time.Duration) { stopPatience = usual }(stopPatience)
	hurried, hurryNow := context.WithCancel(t.Context())
	hurryNow()
	for patience, hurry := range map[time.Duration]context.Context{time.Hour: hurried, time.Millisecond: t.Context()} {
		stopPatience = patience
		dir := t.TempDir()
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			defer interrupt()
			for ctx.Err() == nil {
				if _, err := os.Stat(filepath.Join(dir, "deaf")); err == nil {
					return
				}
				time.Sleep(5 * time.Millisecond)
			}
		}()
		c := planfile.Configuration{Command: strings.Split("sh|-c|trap '' TERM; : >deaf; exec sleep 3600", "|"), StartupTimeout: time.Hour}
		// An engine that is left adds an error.
		if _, err := Start(ctx, hurry, c, dir); err == nil || err.Error() != context.Canceled.Error() {
			t.Errorf("with a patience of %s: %v", patience, err)
		}
	}
}
