//go:build unix

package launch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAnEngineThatIgnoresSIGTERMIsKilledAtOnceInAHurryOrElseInTime(t *testing.T) {
	defer func(usual time.Duration) { stopPatience = usual }(stopPatience)
	hurried, hurryNow := context.WithCancel(t.Context())
	hurryNow()
	for patience, force := range map[time.Duration]context.Context{time.Hour: hurried, time.Millisecond: t.Context()} {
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
		c := Command{Args: strings.Split("sh|-c|trap '' TERM; : >deaf; exec sleep 3600", "|"), StartupTimeout: time.Hour}
		// An engine that is left adds an error.
		c.Dir = dir
		if _, err := Start(ctx, force, c); err == nil || err.Error() != context.Canceled.Error() {
			t.Errorf("with a patience of %s: %v", patience, err)
		}
	}
}
