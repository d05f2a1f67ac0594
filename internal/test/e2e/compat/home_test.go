package compat

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// install returns the folder of the programs of a set in testdata/packages, which it installs if need be.
func install(t *testing.T, set string) string {
	t.Helper()
	return printedPath(t, exec.Command("testdata/install", set))
}

func printedPath(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// A home is where a client runs: a folder of its own, with none of the tester's variables.
type home struct {
	t         *testing.T
	dir, bin  string
	variables []string
}

// newHome empties dir. A client that calls another host from there is refused, and fails the test.
func newHome(t *testing.T, dir, bin string) *home {
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the client tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	h := &home{t: t, dir: dir, bin: bin}
	h.set("HOME="+dir, "PATH="+bin+":/usr/bin:/bin", "LANG=C.UTF-8", "DO_NOT_TRACK=1", "PYTHONUNBUFFERED=1")
	h.set("HTTP_PROXY="+outside.URL, "HTTPS_PROXY="+outside.URL, "NO_PROXY=127.0.0.1")
	h.write("work/notes.txt", "Paris is the capital of France.\n")
	return h
}

func (h *home) set(variables ...string) { h.variables = append(h.variables, variables...) }

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) write(name, content string) {
	if err := os.MkdirAll(filepath.Dir(h.path(name)), 0o700); err != nil {
		h.t.Fatal(err)
	}
	if err := os.WriteFile(h.path(name), []byte(content), 0o600); err != nil {
		h.t.Fatal(err)
	}
}

// run runs one of the set's programs in the folder "work", and returns its standard output.
func (h *home) run(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(h.t.Context(), 10*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(h.bin, program), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = h.path("work"), h.variables, &stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its own children
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s\n%s", program, err, tail(stdout.String()), tail(stderr.String()))
	}
	return stdout.String(), nil
}

func tail(text string) string { return text[max(0, len(text)-2000):] }
