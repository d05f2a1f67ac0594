package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
)

func TestExplainAcrossARestartInTheCLIAndTheAPI(t *testing.T) {
	const marker = "zq7marker"
	u, engine := newUser(t), startEngine(t, sim.Config{})
	history := `{"role":"user","content":"` + strings.Repeat(marker+" asks ", 40) + `"}`
	// turn gives the request's story once it is stored.
	turn := func(server *command, baseURL, clock string) explain.Story {
		res, _ := fetch(t, baseURL+"/chat/completions", fmt.Sprintf(`{"model":"simulated","stream":true,"stream_options":{"include_usage":true},`+
			`"messages":[{"role":"system","content":"%s %s"},%s]}`, clock, strings.Repeat(marker+" rules ", 200), history), "X-Streamgauge-Client", "agent")
		history += `,{"role":"assistant","content":"Yes"},{"role":"user","content":"Go on"}`
		url := server.stderr.await(t, `admin_url\W+(http://[\d.:]+)\W`) + "/api/v1/requests/" + res.Header.Get("X-Streamgauge-Id") + "/explain"
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if res, body := fetch(t, url, ""); res.StatusCode == http.StatusOK {
				return decode[explain.Story](t, body)
			}
		}
		t.Fatal("the request was never stored")
		return explain.Story{}
	}
	server, baseURL := u.serve("--upstream", engine)
	first := turn(server, baseURL, "9:59").Request
	turn(server, baseURL, "9:59")
	server.stop(t)
	server, baseURL = u.serve("--upstream", engine)
	turn(server, baseURL, "9:59")
	story := turn(server, baseURL, "10:00")
	r, adminURL := story.Request, server.stderr.await(t, `admin_url\W+(http://[\d.:]+)\W`)
	if r.Cache.Cause != meter.CauseSystemChanged || r.Cache.Predicted || *r.ConversationID != first.ID {
		t.Fatalf("got %+v in %s, which began as %s", r.Cache, *r.ConversationID, first.ID)
	}

	if printed := decode[explain.Story](t, u.run(0, "explain", r.ID[:8], "--format", "json").stdout.String()); !reflect.DeepEqual(printed, story) {
		t.Errorf("printed %+v\nserved  %+v", printed, story)
	}
	_, body := fetch(t, adminURL+"/api/v1/explain", "")
	served, printed := decode[recorded.Explanation](t, body), decode[recorded.Explanation](t, u.run(0, "explain", "--format", "json").stdout.String())
	if printed.Since = served.Since; !reflect.DeepEqual(printed, served) || served.Causes[meter.CauseHit] != 2 {
		t.Errorf("printed %+v\nserved  %+v", printed, served)
	}
	contains(t, u.run(0, "explain", r.ID).stdout.String(), "The system prompt differs", "within its first 64 bytes", "Keep the system prompt the same")
	contains(t, u.run(0, "explain").stdout.String(), "Client agent changes its system prompt")
	contains(t, u.run(0, "explain", "--format", "csv").stdout.String(), "lost_ms", "cache,system_changed")
	u.run(2, "explain", r.ID, "--client", "agent")
	var metrics output
	for deadline := time.Now().Add(time.Minute); !strings.Contains(metrics.String(), "system_changed") && time.Now().Before(deadline); {
		_, body := fetch(t, adminURL+"/metrics", "")
		fmt.Fprint(&metrics, body)
	}
	metrics.await(t, `streamgauge_cache_verdicts_total\{.*cache_cause="system_changed".*\} 1\n`)
	metrics.await(t, `streamgauge_cache_lost_tokens_total\{.*cache_cause="system_changed".*\} `+fmt.Sprint(*r.Cache.LostTokens))

	server.stop(t)
	files, _ := filepath.Glob(filepath.Join(u.env["STREAMGAUGE_DATA_DIR"], "*"))
	var kept []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		kept = append(kept, content...)
	}
	if bytes.Contains(kept, []byte(marker)) || !bytes.Contains(kept, []byte(r.ID)) {
		t.Errorf("%v hold the prompt, or not the record", files)
	}
}
