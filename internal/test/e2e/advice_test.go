package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/engine/launch"
)

// findingsUnder starts llama.cpp with the flags, sends it the requests at once, and stops it.
func findingsUnder(t *testing.T, flags string, requests []*scripted) []explain.Finding {
	t.Helper()
	script := must(filepath.Abs("testdata/engines/start-llama-server"))
	configuration := launch.Command{
		Args: append([]string{script, launch.PortMark}, strings.Fields(flags)...), StartupTimeout: 2 * time.Minute,
	}
	engine := must(launch.Start(t.Context(), t.Context(), configuration))
	defer func() { _ = engine.Stop(context.Background()) }() // nothing more can be done
	s := serve(t, "--upstream", engine.URL)
	s.awaitLog("llama.cpp")

	ids := make([]string, len(requests))
	var clients sync.WaitGroup
	for i, c := range requests {
		clients.Go(func() {
			body := bytes.NewReader(must(json.Marshal(c)))
			res := must(http.Post(s.baseURL+"/chat/completions", "application/json", body))
			defer res.Body.Close()
			must(io.ReadAll(res.Body))
			ids[i] = res.Header.Get("X-Streamgauge-Id")
		})
	}
	clients.Wait()
	for _, id := range ids {
		s.record(id)
	}
	findings := ask[recorded.Explanation](s, "explain").Findings
	for _, f := range findings {
		t.Logf("with %s: %s %s", flags, f.Text, f.Remedy)
	}
	return findings
}

func findingOf(findings []explain.Finding, cause string) (explain.Finding, bool) {
	at := slices.IndexFunc(findings, func(f explain.Finding) bool { return f.Cause == cause })
	if at < 0 {
		return explain.Finding{}, false
	}
	return findings[at], true
}

func TestAdviceOnLlamaCppRemovesItsFindingAndFailsNoRequest(t *testing.T) {
	fromEnvironment(t, "LLAMACPP_URL") // only to know that it is installed
	var requests []*scripted
	for _, prompt := range []int{1500, 20, 20, 20} {
		c := newScripted("user", commonWords(prompt))
		c.IgnoreEOS, c.MaxTokens = true, 1500
		requests = append(requests, c)
	}
	advised := func(flags, cause, pattern string) []string {
		f, found := findingOf(findingsUnder(t, flags, requests), cause)
		match := regexp.MustCompile(pattern).FindStringSubmatch(f.Remedy)
		if !found || match == nil {
			t.Fatalf("with %s, the advice on %s is %q", flags, cause, f.Remedy)
		}
		return match
	}

	cure := advised("--parallel 1 --ctx-size 4096", "queue", `--parallel \d+ --kv-unified --ctx-size \d+`)[0]
	for _, f := range findingsUnder(t, cure, requests) {
		if f.Cause == "queue" || f.Kind == explain.Failure {
			t.Errorf("with %s: %s", cure, f.Text)
		}
	}

	// More slots alone divide the window, and the long prompt no longer fits.
	size := advised("--parallel 4 --ctx-size 4096", "context_overflow", `--ctx-size to (\d+) or more, with --kv-unified`)[1]
	if f, found := findingOf(findingsUnder(t, "--parallel 4 --kv-unified --ctx-size "+size, requests[:1]), "context_overflow"); found {
		t.Errorf("with a window of %s: %s", size, f.Text)
	}
}
