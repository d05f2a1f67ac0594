package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/streamgauge/streamgauge/internal/store"
)

func TestABackupThatNobodyMayWriteToIsRead(t *testing.T) {
	for name, end := range map[string]os.Signal{"after a stop": syscall.SIGTERM, "after a kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, "--upstream", awkwardEngine(t))
			id := must(ordinaryRequest(s.baseURL, "a", 100))
			s.record(id)
			if err := s.Process.Signal(end); err != nil {
				t.Fatal(err)
			}
			_ = s.Wait() // a kill is an error

			// Root may write anywhere, so another user reads, and needs a way there.
			open := must(os.MkdirTemp("", "streamgauge-backup-"))
			backup, program := filepath.Join(open, "backup"), filepath.Join(open, "streamgauge")
			t.Cleanup(func() { _, _ = os.Chmod(backup, 0o700), os.RemoveAll(open) })
			err := errors.Join(os.Chmod(open, 0o755), os.Mkdir(backup, 0o755), os.WriteFile(program, must(os.ReadFile(must(build()))), 0o755))
			for _, name := range []string{store.FileName, store.FileName + "-wal"} {
				if content, missing := os.ReadFile(filepath.Join(s.dataDir, name)); missing == nil {
					err = errors.Join(err, os.WriteFile(filepath.Join(backup, name), content, 0o444))
				}
			}
			if err := errors.Join(err, os.Chmod(backup, 0o555)); err != nil {
				t.Fatal(err)
			}
			for command, says := range map[string]string{"requests": id[:8], "summary": "1 request", "explain": "1 request", "runs list": "No runs"} {
				cmd := streamgauge(t, backup, strings.Fields(command)...)
				cmd.Path, cmd.Dir = program, open
				if os.Geteuid() == 0 {
					const nobody = 65534
					cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
				}
				if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), says) {
					t.Errorf("%s: %v\n%s", command, err, out)
				}
			}
		})
	}
}
