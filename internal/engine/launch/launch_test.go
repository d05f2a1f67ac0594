//go:build unix

package launch_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine/launch"
)

func TestAnEngineThatDoesNotStartSaysWhyWithoutItsKeys(t *testing.T) {
	t.Setenv("HF_TOKEN", "zq-inherited")
	const ended = "it ended before it was healthy "
	for script, want := range map[string]string{
		`echo 'error: bad flag' >&2; echo usage; exit 2`: ended + `(exit status 2). It said: "error: bad flag"`,
		`echo first; echo last; echo ' '; exit 1`:        `It said: "last"`,
		`sleep 600 &`: ended + "(exit status 0; it must stay in the foreground)",
		`printf '\033[31m%s\033[0m %s' $A_KEY $HF_TOKEN`:       `It said: "HIDDEN HIDDEN"`,
		`printf '%s%8185s' $HF_TOKEN end`:                      `It said: "end"`,
		`[ $PORT = {port} ] && [ $PORT -gt 0 ] && cat ./hello`: `It said: "from its directory"`,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "hello"), []byte("from its directory"), 0o600); err != nil {
			t.Fatal(err)
		}
		c := launch.Command{
			Args: []string{"sh", "-c", script}, Env: map[string]string{"A_KEY": "zq1", "PORT": "{port}"}, Dir: dir, StartupTimeout: time.Hour,
		}
		if _, err := launch.Start(t.Context(), t.Context(), c); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", script, err, want)
		}
	}
}

func TestNothingIsStartedOnATakenPortOrAfterAnInterruption(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	for want, ctx := range map[string]context.Context{"already listens": t.Context(), "context canceled": interrupted} {
		c := launch.Command{Args: []string{"./absent"}, URL: silent.Addr().String(), StartupTimeout: time.Hour}
		if _, err := launch.Start(ctx, t.Context(), c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
