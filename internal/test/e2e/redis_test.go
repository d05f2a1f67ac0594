//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// redisServer is a real Redis or Valkey on loopback, which a test may kill and start again.
type redisServer struct {
	t                  testing.TB
	program, dir, port string
	args               []string
	process            *exec.Cmd
}

// newRedis takes REDIS or VALKEY, and does not start it. In the arguments, PORT stands for its port.
func newRedis(t testing.TB, kind string, args ...string) *redisServer {
	r := &redisServer{t: t, program: fromEnvironment(t, kind), dir: t.TempDir(), port: freePort(), args: args}
	t.Cleanup(r.kill)
	return r
}

func (r *redisServer) address() string { return "127.0.0.1:" + r.port }

// start writes the arguments as a file's lines, since a Sentinel needs a file.
func (r *redisServer) start(flags ...string) *redisServer {
	r.t.Helper()
	file, log := filepath.Join(r.dir, "redis.conf"), filepath.Join(r.dir, "log")
	lines := append([]string{"bind 127.0.0.1", "port PORT", "dir " + r.dir, "logfile " + log}, r.args...)
	must(0, os.WriteFile(file, []byte(strings.ReplaceAll(strings.Join(lines, "\n"), "PORT", r.port)), 0o600))
	must(0, os.WriteFile(log, nil, 0o600))
	r.process = exec.Command(r.program, append([]string{file}, flags...)...)
	must(0, r.process.Start())
	await(r.t, "Redis to start", func() bool {
		said := must(os.ReadFile(log))
		if regexp.MustCompile(`Failed|FATAL`).Match(said) {
			r.t.Fatalf("Redis did not start:\n%s", said)
		}
		return regexp.MustCompile(`Ready to accept|\+monitor`).Match(said)
	})
	return r
}

func (r *redisServer) kill() {
	if r.process != nil {
		_, _ = r.process.Process.Kill(), r.process.Wait() // it ends by the signal
		r.process = nil
	}
}

func (r *redisServer) awaitLog(text string) {
	r.t.Helper()
	await(r.t, text+" in the log of Redis", func() bool { return strings.Contains(string(must(os.ReadFile(filepath.Join(r.dir, "log")))), text) })
}
