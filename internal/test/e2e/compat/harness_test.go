package compat

import (
	"encoding/json"
	"fmt"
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
	buildDir = must(os.MkdirTemp("", "streamgauge-compat-"))
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	if built := os.Getenv("STREAMGAUGE_TEST_PROGRAM"); built != "" { // the matrix builds it once for all its tests
		return built, nil
	}
	program := filepath.Join(buildDir, "streamgauge")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", program, "../../../../cmd/streamgauge")
	if out, err := cmd.CombinedOutput(); err != nil {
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

type engine struct{ url, model string }

// engineFor returns the engine under test, and skips unless the environment names it and this client.
func engineFor(t *testing.T, client string) engine {
	t.Helper()
	e := engine{os.Getenv("STREAMGAUGE_TEST_ENGINE_URL"), os.Getenv("STREAMGAUGE_TEST_ENGINE_MODEL")}
	chosen := strings.Split(os.Getenv("STREAMGAUGE_TEST_CLIENTS"), ",")
	if e.url == "" || e.model == "" || !slices.Contains(chosen, client) {
		t.Skipf("no engine is named for %s, so it did not run; see docs/compatibility.md", client)
	}
	return e
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// gauge is a running streamgauge serve, with default settings.
type gauge struct{ url, admin string }

func serve(t *testing.T, upstream string) gauge {
	t.Helper()
	dir := t.TempDir()
	log := must(os.Create(filepath.Join(dir, "log")))
	printed := func() string { return string(must(os.ReadFile(log.Name()))) }
	cmd := exec.CommandContext(t.Context(), must(build()), "serve", "--upstream", upstream,
		"--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--data-dir", dir)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + dir}, log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = cmd.Wait(), log.Close() // the test's context has killed it
		if t.Failed() {
			t.Logf("streamgauge printed:\n%s", printed())
		}
	})
	address := func(pattern string) string {
		var match []string
		await(t, pattern+" in the log", func() bool {
			match = regexp.MustCompile(pattern).FindStringSubmatch(printed())
			return match != nil
		})
		return match[1]
	}
	return gauge{address(`base_url\W+(http://[\d.:]+)/v1`), address(`admin_url\W+(http://[\d.:]+)[^\d.:]`)}
}

// records waits for at least n records, and returns all, oldest first.
func (g gauge) records(t *testing.T, n int) []meter.Record {
	t.Helper()
	var page struct{ Requests []meter.Record }
	await(t, fmt.Sprint(n, " records"), func() bool {
		res := must(http.Get(g.admin + "/api/v1/requests?limit=1000"))
		defer res.Body.Close()
		page.Requests = nil
		if err := json.NewDecoder(res.Body).Decode(&page); err != nil {
			t.Fatal(err)
		}
		return len(page.Requests) >= n
	})
	slices.Reverse(page.Requests)
	return page.Requests
}

// tokens are the counts of a request, or the sum of several. A count that is not given is 0, as clients show it.
type tokens struct{ Prompt, Cached, Output int }

func (a tokens) plus(b tokens) tokens {
	return tokens{a.Prompt + b.Prompt, a.Cached + b.Cached, a.Output + b.Output}
}

func tokensOf(r meter.Record) tokens {
	return tokens{orZero(r.PromptTokens), orZero(r.CachedTokens), orZero(r.CountedOutputTokens())}
}

func orZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
