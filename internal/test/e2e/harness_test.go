package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "streamgauge-e2e-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	// Looking at the sources tells go test not to reuse a result after they change.
	err := filepath.WalkDir("../../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && (strings.HasSuffix(path, ".go") || strings.Contains(filepath.ToSlash(path), "/assets/")) {
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	program := filepath.Join(buildDir, "streamgauge.exe")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "../../../cmd/streamgauge").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return program, nil
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// streamgauge prepares the program, without the settings of whoever runs the tests.
func streamgauge(t *testing.T, dataDir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(build()), withFlags(args, "--data-dir", dataDir)...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "STREAMGAUGE_") && !strings.HasPrefix(variable, "OTEL_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return cmd
}

// withFlags adds them before any --, after which the words are an engine's.
func withFlags(args []string, flags ...string) []string {
	args = slices.Clip(args)
	return slices.Insert(args, slices.Index(append(args, "--"), "--"), flags...)
}

// result runs a command with --format json and decodes what it prints.
func result[T any](t *testing.T, dataDir string, args ...string) T {
	t.Helper()
	return resultWithCode[T](t, 0, dataDir, args...)
}

func resultWithCode[T any](t *testing.T, code int, dataDir string, args ...string) (value T) {
	t.Helper()
	cmd := streamgauge(t, dataDir, append(args, "--format", "json")...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v: ended with %v, want exit code %d\n%s", args, err, code, &stderr)
	}
	if err := json.Unmarshal(out, &value); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &stderr)
	}
	return value
}

func await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// server is a running streamgauge serve.
type server struct {
	*exec.Cmd
	t                *testing.T
	dataDir, logFile string
	baseURL, admin   string
}

func serve(t *testing.T, args ...string) *server {
	s := prepare(t, t.TempDir(), args...)
	s.start()
	return s
}

func prepare(t *testing.T, dataDir string, args ...string) *server {
	return &server{
		Cmd: streamgauge(t, dataDir, append([]string{"serve", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"}, args...)...),
		t:   t, dataDir: dataDir, logFile: filepath.Join(t.TempDir(), "log"),
	}
}

func (s *server) start() {
	s.t.Helper()
	log := must(os.Create(s.logFile))
	s.Stdout, s.Stderr = log, log
	if err := s.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		_, _ = s.Wait(), log.Close() // the test's context has killed it
		if s.t.Failed() {
			s.t.Logf("the server's log ends:\n%s", s.log()[max(0, len(s.log())-4000):])
		}
	})
	s.baseURL, s.admin = s.awaitLog(`base_url\W+(http://[\d.:]+/v1)`), s.awaitLog(`admin_url\W+(http://[\d.:]+)\W`)
}

func (s *server) log() string { return string(must(os.ReadFile(s.logFile))) }

// awaitLog returns the last group of the pattern's first match.
func (s *server) awaitLog(pattern string) string {
	s.t.Helper()
	var match []string
	await(s.t, pattern+" in the log", func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(s.log())
		return match != nil
	})
	return match[len(match)-1]
}

func freePort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func get(url string) (status int, body []byte) {
	res := must(http.Get(url))
	defer res.Body.Close()
	return res.StatusCode, must(io.ReadAll(res.Body))
}

// ask waits for a route of the admin API to have an answer, and decodes it.
func ask[T any](s *server, route string) (value T) {
	s.t.Helper()
	await(s.t, route, func() bool {
		status, body := get(s.admin + "/api/v1/" + route)
		return status == http.StatusOK && json.Unmarshal(body, &value) == nil
	})
	return value
}

func (s *server) record(id string) meter.Record {
	s.t.Helper()
	return ask[meter.Record](s, "requests/"+id)
}

// realEngines runs a test on each real engine whose URL is in the environment.
func realEngines(t *testing.T, suffix string, test func(t *testing.T, engine, url string)) {
	for _, engine := range []string{"LLAMACPP", "VLLM"} {
		t.Run(engine, func(t *testing.T) { test(t, engine, fromEnvironment(t, engine+suffix)) })
	}
}

func fromEnvironment(t testing.TB, name string) string {
	t.Helper()
	name = "STREAMGAUGE_TEST_" + name
	if os.Getenv(name) == "" {
		t.Skipf("%s is not set, so this did not run against the real program; see docs/development.md", name)
	}
	return os.Getenv(name)
}

// is checks a figure that may be unknown.
func is[T comparable](t *testing.T, name string, got *T, want T) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %v", name, want)
	} else if *got != want {
		t.Errorf("%s is %v, want %v", name, *got, want)
	}
}
