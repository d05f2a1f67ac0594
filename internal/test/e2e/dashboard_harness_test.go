package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

const pageDash = "–"

func dashboardOn(t *testing.T, config sim.Config, records []meter.Record, args ...string) (*server, *browser) {
	b := newBrowser(t)
	return serverOn(t, config, records, args...), b
}

// serverOn starts a server on a simulated engine, with some records already in its store.
func serverOn(t *testing.T, config sim.Config, records []meter.Record, args ...string) *server {
	engine, dataDir := engineOf(t, config), t.TempDir()
	db := must(store.Open(t.Context(), dataDir))
	if err := db.Insert(t.Context(), records); err != nil {
		t.Fatal(err)
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	s := prepare(t, dataDir, append([]string{"--upstream", "gpu=" + engine, "--quiet"}, args...)...)
	s.start()
	return s
}

func quickEngine() sim.Config {
	return sim.Config{Model: "tiny", PrefillRate: 1e5, DecodeRate: 1000, ReportMisses: true}
}

// pastTraffic is 120 requests of 20 to 40 minutes ago, newest first, with a silence between two bursts.
// Client "batch" does not stream, and every tenth request fails.
func pastTraffic() (records []meter.Record) {
	end := time.Now().Truncate(time.Minute).Add(-20 * time.Minute)
	for i := range 120 {
		n := float64(i)
		r := meter.Record{
			ID: fmt.Sprintf("past%04d", i), StartedAt: end.Add(-time.Duration(i+1)*2*time.Second - time.Duration(i/60)*15*time.Minute),
			Source: meter.SourceLive, Upstream: "gpu", API: meter.APIChat, Outcome: meter.OutcomeOK, InFlight: 1 + i%4,
			Model: new([]string{"qwen", "org/a b&c"}[i%2]), Client: new([]string{"aider", "webui", "batch"}[i%3]),
			E2EMS: 9000 + 131*float64(i*7%120), PromptTokens: new(1000 + 100*i), CachedTokens: new(70 * i), UncachedTokens: new(1000 + 30*i),
			PrefixCacheHit: new(70 * n / (1000 + 100*n)), OutputTokens: new(200 + i),
		}
		if r.Stream = *r.Client != "batch"; r.Stream {
			// Halves and quarters, which two languages may round differently.
			r.TimeToFirstOutputMS, r.TTFTMS, r.DecodeTokS = new(0.25+12.25*n), new(500.5+40*n), new(20.25+n)
		}
		if i%10 == 9 {
			r.Outcome, r.DecodeTokS = meter.OutcomeTruncated, nil
		}
		records = append(records, r)
	}
	return records
}

// sendAs opens a chat with headers, given as pairs.
func (c *scripted) sendAs(s *server, headers ...string) *http.Response {
	req := must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.baseURL+"/chat/completions", bytes.NewReader(must(json.Marshal(c)))))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return must(http.DefaultClient.Do(req))
}

// recordOf reads a response to its end, and waits for its record.
func (s *server) recordOf(res *http.Response) meter.Record {
	s.t.Helper()
	defer res.Body.Close()
	must(io.ReadAll(res.Body))
	return s.record(res.Header.Get("X-Streamgauge-Id"))
}

var shownFigure = regexp.MustCompile(`^([\d,]+(?:\.(\d+))?)(ms|s|%|)$`)

// checkShown requires a figure on the page to be the API's to its last digit, or a dash if that is null.
func checkShown[N int | float64](t *testing.T, what, shown string, want *N) {
	t.Helper()
	match := shownFigure.FindStringSubmatch(shown)
	if want == nil || match == nil {
		if want != nil || shown != pageDash {
			t.Errorf("%s is shown as %q, and the API has %s", what, shown, must(json.Marshal(want)))
		}
		return
	}
	scale := map[string]float64{"": 1, "ms": 1, "s": 1000, "%": 0.01}[match[3]]
	got := must(strconv.ParseFloat(strings.ReplaceAll(match[1], ",", ""), 64)) * scale
	if math.Abs(got-float64(*want)) > 0.5001*scale*math.Pow10(-len(match[2])) {
		t.Errorf("%s is shown as %q, and the API has %v", what, shown, *want)
	}
}

func columnOf(rows []map[string]string, title string) (cells []string) {
	for _, row := range rows {
		cells = append(cells, row[title])
	}
	return cells
}
