package main

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

func TestReplayOnAServer(t *testing.T) {
	owner, visitor, engine := newUser(t), newUser(t), watchEngine(t, sim.Config{APIKey: "key"})
	server, proxyURL := owner.serve("--upstream", "gpu="+engine.url, "--upstream", "dead="+deadAddress(), "--api-key", "key", "--admin-token", "token")
	admin := " --server " + server.stderr.await(t, `admin_url=(\S+)`)
	on := admin + " --admin-token token"
	for args, c := range map[string]struct {
		code int
		says string
	}{
		admin:                            {exitCannotRun, "give it with --admin-token"},
		admin + " --admin-token wrong":   {exitCannotRun, "give it with --admin-token"},
		"--server " + proxyURL:           {exitCannotRun, "is not an admin port"},
		"--server " + deadAddress():      {exitCannotRun, "the admin URL of a running `streamgauge serve`"},
		"--server 8401":                  {exitBadInput, "write it like http://127.0.0.1:8401"},
		on + " --api-key key":            {exitBadInput, "to its `streamgauge serve`"},
		on + " --upstream " + engine.url: {exitBadInput, "streamgauge: --upstream: no upstream is named"},
		on + " --model other":            {exitBadInput, `streamgauge: --model: the engine has no "other"`},
		on + " --upstream dead":          {exitCannotRun, "the engine is down"},
		on + " --dry-run":                {0, "window 32,768"},
	} {
		ran := visitor.line(c.code, smallCapacity+args)
		contains(t, ran.stdout.String()+ran.stderr.String(), c.says)
	}
	contains(t, visitor.line(exitBadInput, "replay plan"+on, save(t, smallPlan+"model: other")).stderr.String(), "line 5: model:")
	if engine.generations.Load() > 0 || len(owner.listRuns()) > 0 {
		t.Fatalf("%d were sent, and the runs are %v", engine.generations.Load(), owner.listRuns())
	}

	// The settings' upstream is for serve, and does not choose among the server's.
	visitor.env["STREAMGAUGE_UPSTREAM"] = deadAddress()
	run := jsonOf[replay.Run](visitor, 0, smallCapacity+`--extra-body {"min_p":1e-5}`+on)
	contains(t, engine.bodies.String(), `"min_p":1e-5`)
	if stored := jsonOf[replay.Run](owner, 0, "runs show "+run.ID); run.Cells[0].Valid != 3 || encode(t, stored) != encode(t, run) || len(visitor.listRuns()) > 0 {
		t.Errorf("printed %s\nand the server has %s", encode(t, run), encode(t, stored))
	}
	server.stop(t)
	contains(t, owner.line(0, "requests").stdout.String(), "No requests yet")
	if server.stdout.String() != "" {
		t.Errorf("the live log shows the run:\n%s", &server.stdout)
	}
}

func TestAServersRunShowsProgressBlocksItsUpstreamAndIsCancelled(t *testing.T) {
	u, engine := newUser(t), watchEngine(t, sim.Config{})
	server, _ := u.serve("--upstream", "a="+engine.url, "--upstream", "b="+startEngine(t, sim.Config{}))
	on := " --server " + server.stderr.await(t, `admin_url=(\S+)`)
	long := u.start(strings.Fields("replay capacity --contexts 256 --rate 5 --duration 1h --format json" + on)...)
	id := long.stderr.await(t, `(\w+): 256 cold at 5/s; [\d,]+ of 18,000 requests, about \w+ left`)
	contains(t, u.line(exitCannotRun, smallCapacity+on).stderr.String(), "upstream a is busy with run "+id)
	u.line(0, smallCapacity+"--upstream b"+on)
	contains(t, u.line(0, "runs show "+id).stdout.String(), "running", "progress 256 cold at 5/s")

	engine.bodies.await(t, `(?:.*\n){5}`)
	long.interrupt()
	<-long.done
	if run := decode[replay.Run](t, long.stdout.String()); long.code != exitCannotRun || run.Status != replay.StatusInterrupted || run.Cells[0].Valid == 0 {
		t.Errorf("exit code %d, and the run is %s with %+v", long.code, run.Status, run.Cells[0].Counts)
	}
	u.line(0, smallCapacity+on)
	server.stop(t)
}

func TestStoppingAServerStoresItsRunAsInterrupted(t *testing.T) {
	u := newUser(t)
	server, _ := u.serve("--upstream", startEngine(t, sim.Config{Fault: "hang"}))
	_, started := fetch(t, server.stderr.await(t, `admin_url=(\S+)`)+"/api/v1/runs", smallPlan)
	server.stop(t)
	if run := jsonOf[replay.Run](u, 0, "runs show "+decode[replay.Run](t, started).ID); run.Status != replay.StatusInterrupted {
		t.Errorf("the run is %s", run.Status)
	}
}

func TestProgressOnATerminalIsOneLineAndElsewhereOneForEachStep(t *testing.T) {
	pad := func(line string) string { return "\r" + line + strings.Repeat(" ", progressWidth-len(line)) }
	for terminal, want := range map[bool]string{
		false: "id: a; 0 requests\nid: b; 2 requests\n",
		true:  pad("id: a; 0 requests") + pad("id: a; 1 request") + pad("id: b; 2 requests") + pad("") + "\r",
	} {
		var out output
		p := batchPrinter{app: &app{stderr: &out}, terminal: terminal}
		for i, step := range []string{"a", "a", "b"} {
			p.showProgress(&replay.Run{ID: "id", Progress: &replay.Progress{Step: step, Requests: i}})
		}
		p.clearProgress()
		if out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}
