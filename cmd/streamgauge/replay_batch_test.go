package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

func upstreamsOf(result runs.Result) string {
	var names []string
	for _, run := range result.Runs {
		names = append(names, fmt.Sprint(run.Identity.Upstream, " ", run.Status))
	}
	return strings.Join(names, ", ")
}

// listenIn serves a handler, and notes each request's path and key.
func listenIn(t *testing.T, handler http.Handler) (url string, heard *output) {
	heard = &output{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(heard, "%s(%s)\n", r.URL.Path, r.Header.Get("Authorization"))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, heard
}

func TestTwoUpstreamsEndInAPairedComparisonThatFindsTheSlower(t *testing.T) {
	at := func(speed float64) string {
		engine, err := sim.New(sim.Config{PrefillRate: 100 * speed, DecodeRate: speed})
		if err != nil {
			t.Fatal(err)
		}
		url, _ := listenIn(t, engine)
		return url
	}
	u := newUser(t)
	got := jsonOf[runs.Result](u, 0, "replay capacity --contexts 256 --concurrency 1 --requests 1 --output-tokens 5 --upstream old="+at(200)+" --upstream new="+at(20))
	if upstreamsOf(got) != "old completed, new completed" || got.Runs[1].Plan.Repeat != 5 || len(got.Comparisons) != 1 || len(u.listRuns()) != 2 {
		t.Fatalf("got %s", encode(t, got))
	}
	if c := got.Comparisons[0].Candidates[0]; c.Verdict != compare.Worse || !c.Cells[0].Paired || c.RunIDs[0] != got.Runs[1].ID {
		t.Errorf("got %s", encode(t, c))
	}
}

func TestWhatSeveralUpstreamsRun(t *testing.T) {
	u, a, b := newUser(t), " --upstream a="+startEngine(t, sim.Config{}), " --upstream b="+startEngine(t, sim.Config{})
	broken := " --upstream c=" + startEngine(t, sim.Config{Fault: "http_error"})
	earlier := jsonOf[replay.Run](u, 0, smallCapacity+a).ID
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{smallCapacity + "--dry-run" + a + b, 0, "a planned, b planned"},
		{smallCapacity + broken + a, exitCannotRun, "c failed, a completed"},
		{"replay plan " + earlier + a + b, 0, "a completed, b completed"},
		{"replay plan " + save(t, smallPlan+"suites: [{upstream: b}]") + a + b, 0, "b completed"},
	} {
		if got := upstreamsOf(jsonOf[runs.Result](u, c.code, c.args)); got != c.want {
			t.Errorf("%s made %s, want %s", c.args, got, c.want)
		}
	}
	contains(t, u.line(0, smallCapacity+"--repeat 1"+a+b).stdout.String(), "inconclusive")
}

func TestAVoiceUpstreamIsNoSubjectAndGetsAKeyOnlyAsAnUpstream(t *testing.T) {
	for _, c := range []struct{ args, engineHears, voiceHears string }{
		{"--upstream v=VOICE --stt-upstream v --tts-upstream v", "", "/v1/audio/speech(Bearer zq)"},
		{"--upstream VOICE --stt-upstream VOICE --tts-upstream VOICE/v1", "", "/v1/audio/speech(Bearer zq)"},
		{"--upstream v=VOICE --tts-upstream VOICE", "", "/v1/audio/speech(Bearer zq)"},
		{"--stt-upstream VOICE --tts-upstream VOICE", "", "/v1/audio/speech()"},
		{"--stt-upstream VOICE/stt --tts-upstream VOICE/tts", "", "/tts/v1/audio/speech()"},
		{"--tts-upstream ENGINE/tts", "/tts/v1/audio/speech()", ""},
		{"--tts-upstream ENGINE", "/v1/audio/speech(Bearer zq)", ""},
	} {
		t.Run(c.args, func(t *testing.T) {
			engine, engineHeard := listenIn(t, fastEngine(t, sim.Config{}))
			voice, voiceHeard := listenIn(t, http.NotFoundHandler())
			args := strings.NewReplacer("VOICE", voice, "ENGINE", engine).Replace(c.args + " --upstream ENGINE")
			ran := newUser(t).start(strings.Fields("replay gates --gates voice --repeat 1 --api-key zq --format json " + args)...)
			<-ran.done
			if run := decode[replay.Run](t, ran.stdout.String()); run.Identity.URL != engine {
				t.Errorf("the subject was %q: %s", run.Identity.URL, &ran.stderr)
			}
			contains(t, engineHeard.String(), "/v1/chat/completions(Bearer zq)", c.engineHears)
			contains(t, voiceHeard.String(), c.voiceHears)
			if !strings.Contains(c.voiceHears, "zq") && strings.Contains(voiceHeard.String(), "zq") {
				t.Errorf("the key went to\n%s", voiceHeard)
			}
		})
	}
}

func TestOnlyANamedFileRunsItsCommands(t *testing.T) {
	u, mark := newUser(t), filepath.Join(t.TempDir(), "ran")
	engine, heard := listenIn(t, fastEngine(t, sim.Config{}))
	text := smallPlan + fmt.Sprintf("suites: [{}]\nconfigurations: [{name: a, command: [mkdir, %q], env: {PORT: '{port}'}}]", mark)
	file := save(t, text)
	contains(t, u.line(0, "replay plan --dry-run", file).stdout.String(), "nothing was sent", "mkdir")
	if planned := jsonOf[runs.Result](u, 0, "replay plan --dry-run", file).Runs; len(planned) != 1 || planned[0].Status != replay.StatusPlanned {
		t.Errorf("a dry run gives %s", encode(t, planned))
	}
	if files, err := os.ReadDir(u.env["STREAMGAUGE_DATA_DIR"]); err != nil || len(files) > 0 {
		t.Errorf("a dry run left %v (%v)", files, err)
	}
	for flags, says := range map[string]string{
		"--upstream " + engine:                        "starts its own engines",
		"--server " + engine:                          "starts its own engines",
		"--junit " + t.TempDir():                      "is a directory",
		"--junit " + filepath.Join(mark, "gates.xml"): "there is no directory",
	} {
		contains(t, u.line(exitBadInput, "replay plan "+flags, file).stderr.String(), says)
	}

	run := jsonOf[replay.Run](u, 0, smallCapacity+"--upstream "+engine)
	run.ID, run.Identity.Command = "someoneelses", []string{"mkdir", mark}
	exported := save(t, encode(t, run))
	u.line(0, "replay plan", exported)
	visitor, before := newUser(t), heard.String()
	imported := jsonOf[replay.Run](visitor, 0, "runs import", exported)
	for _, source := range []string{imported.ID, save(t, encode(t, imported))} {
		contains(t, visitor.line(exitBadInput, "replay plan", source).stderr.String(), "--upstream")
		visitor.line(0, "replay plan --upstream "+startEngine(t, sim.Config{}), source)
	}
	if heard.String() != before {
		t.Errorf("an imported run's address was called:\n%s", strings.TrimPrefix(heard.String(), before))
	}

	server, _ := u.serve("--upstream", engine)
	res, refusal := fetch(t, server.stderr.await(t, `admin_url=(\S+)`)+"/api/v1/runs", text)
	server.stop(t)
	contains(t, res.Status+refusal, "400", "commands run only from a file")
	if _, err := os.Stat(mark); err == nil {
		t.Fatal("the command was run")
	}

	failed := jsonOf[runs.Result](u, exitCheckFailed, "replay plan", file).Runs[0]
	if err := os.Remove(mark); err != nil {
		t.Fatalf("the named file did not run its command: %v", err)
	}
	u.line(0, "replay plan "+failed.ID+" --upstream "+engine)
	if _, err := os.Stat(mark); err == nil {
		t.Error("a stored run ran its command")
	}
}
