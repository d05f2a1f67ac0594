package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
)

func TestServeLogsEachRequestAndEachHintOnce(t *testing.T) {
	engine := startEngine(t, sim.Config{})
	for _, c := range []struct {
		flag  string
		lines int
	}{{"--log=text", 2}, {"--log=json", 2}, {"--quiet", 0}} {
		server, url := newUser(t).serve("--upstream", engine, c.flag)
		id := chat(t, url)
		chat(t, url)
		server.stop(t)
		stdout := server.stdout.String()
		if strings.Count(stdout, "\n") != c.lines || strings.Count(server.stderr.String(), "--ask-usage") != 1 {
			t.Errorf("%s printed\n%s%s", c.flag, stdout, &server.stderr)
		}
		if c.lines > 0 {
			contains(t, stdout, id[:8])
		}
		if c.flag == "--log=json" {
			for line := range strings.Lines(stdout + server.stderr.String()) {
				decode[struct{}](t, line)
			}
		}
	}
}

func TestTheCommandsAndTheAPIAgree(t *testing.T) {
	u := newUser(t)
	contains(t, u.run(0, "requests").stdout.String(), "No requests yet")
	follower := u.start("requests", "--follow", "--client", "agent")
	server, url := u.serve("--upstream", startEngine(t, sim.Config{Engine: sim.LlamaCpp}), "--admin-token", "token")
	api := server.stderr.await(t, `admin_url=(\S+)`) + "/api/v1/"
	first := chat(t, url, "X-Streamgauge-Client", "agent")
	follower.stdout.await(t, first[:8])
	failed := chat(t, url, "X-Sim-Fault", "stream_error")
	last := chat(t, url, "X-Streamgauge-Client", "agent")
	follower.stdout.await(t, last[:8])
	follower.stop(t)
	if got := follower.stdout.String(); strings.Count(got, "\n") != 2 {
		t.Errorf("followed:\n%s", got)
	}

	for route, args := range map[string]string{
		"requests?limit=2":  "requests --limit 2",
		"requests/" + first: "requests " + first[:8],
		"summary?by=client": "summary --by client",
	} {
		_, served := fetch(t, api+route, "", "Authorization", "Bearer token")
		printed := u.run(0, strings.Fields(args+" --format json")...).stdout.String()
		if squeeze := strings.NewReplacer(" ", "", "\n", ""); squeeze.Replace(printed) != squeeze.Replace(served) {
			t.Errorf("%s printed\n%s\nbut the API gave\n%s", args, printed, served)
		}
	}
	page := decode[store.Page](t, u.run(0, "requests", "--outcome", "stream_error", "--since", "1h", "--format", "json").stdout.String())
	if len(page.Requests) != 1 || page.Requests[0].ID != failed {
		t.Errorf("got %+v", page)
	}
	for args, lines := range map[string]int{"requests --format csv": 4, "requests --format jsonl -n 0": 3, "summary --by client --format csv": 3} {
		if got := u.run(0, strings.Fields(args)...).stdout.String(); strings.Count(got, "\n") != lines {
			t.Errorf("%s: want %d lines in\n%s", args, lines, got)
		}
	}
	contains(t, u.run(0, "summary", "--by", "client").stdout.String(), "3 requests", "2 ok, 1 stream_error", "agent 2 2")
	contains(t, u.run(0, "summary", "--by", "day", "--fail-on", "errors=50%,e2e=1h").stdout.String(), "DAY REQUESTS")
	breach := u.run(exitCheckFailed, "summary", "--fail-on", "errors=10%")
	contains(t, breach.stdout.String()+breach.stderr.String(), "3 requests", "errors=10%: it is 33.33%")
	contains(t, u.run(0, "summary", "--model", "other").stdout.String(), "matches the filters")
}

func TestBothListenersRefuseAForeignHostName(t *testing.T) {
	server, url := newUser(t).serve("--upstream", startEngine(t, sim.Config{}), "--allow-host", "mine.example")
	for _, target := range []string{url + "/models", server.stderr.await(t, `admin_url=(\S+)`) + "/api/v1/requests"} {
		for host, want := range map[string]int{"mine.example": http.StatusOK, "other.example": http.StatusForbidden} {
			if res, body := fetch(t, target, "", "Host", host); res.StatusCode != want {
				t.Errorf("%s as %s: %d %s", target, host, res.StatusCode, body)
			}
		}
	}
}

func TestAddressesThatCannotWork(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	address := other.Listener.Addr().String()
	u := newUser(t)
	contains(t, u.run(exitCannotRun, "serve", "--upstream", address, "--listen", address).stderr.String(), "is in use", "--listen")
	other.Close()
	contains(t, u.run(exitBadInput, "serve", "--upstream", address, "--listen", address, "--admin", "0").stderr.String(), "own address")
}

func TestDrainTimeoutCutsAStreamAndRecordsWhy(t *testing.T) {
	engine := fastEngine(t, sim.Config{Fault: "hang"})
	arrived, arrive := context.WithCancel(t.Context())
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			arrive()
		}
		engine.ServeHTTP(w, r)
	}))
	defer upstream.Close()
	u := newUser(t)
	server, url := u.serve("--upstream", upstream.URL, "--drain-timeout", "1ms")
	failed := make(chan error)
	go func() {
		_, err := http.Post(url+"/completions", "application/json", strings.NewReader(`{"model":"simulated","prompt":"Hello"}`))
		failed <- err
	}()
	<-arrived.Done()
	server.stop(t)
	if <-failed == nil {
		t.Error("the client saw no break")
	}
	contains(t, u.run(0, "summary").stdout.String(), "1 shutdown")
}

func TestTheDemoIsLabelledAndLeavesNothingBehind(t *testing.T) {
	u := newUser(t)
	demo := u.start("demo", "--listen", "0", "--admin", "0")
	dir := demo.stderr.await(t, `data_dir=(\S+)`)
	demo.stdout.await(t, `ok demo-agent > simulated: .* \d\d% cached`)
	demo.stop(t)
	contains(t, demo.stderr.String(), "SIMULATED")
	contains(t, demo.stdout.String(), "Summary of the simulated traffic", "demo-batch 1 1")
	own, _ := os.ReadDir(u.env["STREAMGAUGE_DATA_DIR"])
	if _, err := os.Stat(dir); !os.IsNotExist(err) || len(own) > 0 {
		t.Errorf("left %s (%v) and %v", dir, err, own)
	}
}

func TestSimServesWhatItsFlagsSay(t *testing.T) {
	u := newUser(t)
	engine := u.start("sim", "--listen", "0", "--engine", "llama.cpp", "--window", "8k", "--decode-rate", "9999", "--api-key", "k=")
	url := engine.stderr.await(t, `url=(\S+)`)
	contains(t, u.run(0, "doctor", "--upstream", url, "--api-key", "k=").stdout.String(), "engine llama.cpp", "window 8,192")
	contains(t, u.run(exitCheckFailed, "doctor", "--upstream", url).stdout.String(), "--api-key")
	engine.stop(t)
	contains(t, u.run(exitCannotRun, "doctor", "--upstream", url).stdout.String(), "reachable no")
}

func TestTheDemoStaysOutOfRealRecords(t *testing.T) {
	u := newUser(t)
	server, url := u.serve("--upstream", startEngine(t, sim.Config{}))
	chat(t, url)
	server.stop(t)
	contains(t, u.run(exitBadInput, "demo", "--data-dir", u.env["STREAMGAUGE_DATA_DIR"]).stderr.String(), "holds real records")
}

func TestAModelThatCannotBeRoutedIsFlaggedUntilAClientListsIt(t *testing.T) {
	server, url := newUser(t).serve("--upstream", "open="+startEngine(t, sim.Config{Engine: sim.LlamaCpp, Model: "other"}),
		"--upstream", "keyed="+startEngine(t, sim.Config{APIKey: "k"}))
	server.stderr.await(t, "WRN upstream keyed.*only /u/keyed/")
	server.stdout.await(t, chat(t, url, "Authorization", "Bearer k")[:8]+" ok .* on open")
	server.stderr.await(t, "No upstream lists this model")
	fetch(t, url+"/models", "", "Authorization", "Bearer k")
	server.stdout.await(t, chat(t, url, "Authorization", "Bearer k")[:8]+" ok .* on keyed")
}

func TestAnOutageIsLoggedOnce(t *testing.T) {
	u := newUser(t)
	engine := u.start("sim", "--listen", "0", "--decode-rate", "9999")
	address := engine.stderr.await(t, `url=(\S+)`)
	server, url := u.serve("--upstream", "gpu="+address, "--quiet")
	server.stderr.await(t, "upstream gpu: vllm")
	engine.stop(t)
	for range 3 {
		chat(t, url)
	}
	u.start("sim", "--listen", address, "--decode-rate", "9999").stderr.await(t, "url=")
	chat(t, url)
	server.stderr.await(t, "upstream gpu answers again")
	server.stderr.await(t, "upstream gpu is not answering")
	if log := server.stderr.String(); strings.Count(log, "is not answering") != 1 {
		t.Error(log)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestOutputThatCannotBeWrittenIsNoSuccess(t *testing.T) {
	a := &app{stdout: fullDisk{}, stderr: io.Discard, getenv: func(string) string { return "" }}
	if code := a.run(t.Context(), []string{"summary", "--data-dir", t.TempDir()}); code != exitCannotRun {
		t.Errorf("exit code %d", code)
	}
}
