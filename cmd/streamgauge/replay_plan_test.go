package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

const smallPlan = "suite: capacity\ncontexts: 256\nconcurrency: 1\nrequests: 1\n"

func TestAPlanFileRunsEachSuiteWithTheSharedSettings(t *testing.T) {
	u, engine := newUser(t), watchEngine(t, sim.Config{})
	file := save(t, "upstream: gpu="+engine.url+`
contexts: [256]
requests: 1
concurrency: 2
labels: {gpu: 4090, quant: fp8}
suites:
  - suite: context
  - suite: capacity
    requests: 3
    labels: {quant: awq}
    slo:
      e2e: 1h
    extra_body:
      min_p: 1e-5
`)
	var got []string
	for _, run := range jsonOf[runs.Result](u, 0, "replay plan --label gpu=5090,driver=580", file).Runs {
		got = append(got, fmt.Sprintln(run.Status, run.Identity.Upstream, run.Rungs, run.Cells, run.Plan.Requests, run.Identity.Labels, encode(t, run.Plan.SLO)))
	}
	want := "completed gpu [256] [] 1 map[driver:580 gpu:5090 quant:fp8] {}\n" +
		`completed gpu [] [256 cold x2] 3 map[driver:580 gpu:5090 quant:awq] {"e2e":"1h0m0s"}` + "\n"
	if strings.Join(got, "") != want || len(u.listRuns()) != 2 {
		t.Errorf("got\n%swant\n%s", strings.Join(got, ""), want)
	}
	if n := strings.Count(engine.bodies.String(), `"min_p":1e-5`); n != 5 {
		t.Errorf("%d requests had the extra body, want the second suite's 5", n)
	}
}

func TestARunsPlanRunsAgainWhereItRan(t *testing.T) {
	for _, name := range []string{"", "gpu="} {
		u, engine, other := newUser(t), startEngine(t, sim.Config{}), startEngine(t, sim.Config{})
		printed := u.line(0, smallCapacity+"--seed 7 --cache shared --label a=b --format json --upstream "+name+engine).stdout.String()
		first := decode[replay.Run](t, printed)
		for _, source := range []string{first.ID, first.ID[:5], save(t, printed)} {
			again := jsonOf[replay.Run](u, 0, "replay plan", source)
			if again.ID == first.ID || encode(t, again.Plan) != encode(t, first.Plan) || encode(t, again.Identity) != encode(t, first.Identity) {
				t.Errorf("%s ran\n%s on %+v, want\n%s", source, encode(t, again.Plan), again.Identity, encode(t, first.Plan))
			}
		}
		if moved := jsonOf[replay.Run](u, 0, "replay plan "+first.ID+" --upstream "+other); moved.Identity.URL != other {
			t.Errorf("--upstream %s ran on %s", other, moved.Identity.URL)
		}
	}
}

func TestASettingNeverSilentlyReplacesAPlansUpstream(t *testing.T) {
	u, a, b := newUser(t), startEngine(t, sim.Config{}), startEngine(t, sim.Config{})
	for _, c := range []struct{ set, planned, want string }{
		{a, "", a}, {"a=" + a, a + "/v1", a}, {"a=" + a + ",b=" + b, "b", b}, {a + "," + b, b, b},
	} {
		u.env["STREAMGAUGE_UPSTREAM"] = c.set
		if got := jsonOf[replay.Run](u, 0, "replay plan --dry-run", save(t, smallPlan+"upstream: "+c.planned)).Identity.URL; got != c.want {
			t.Errorf("%+v went to %s", c, got)
		}
	}
	u.env["STREAMGAUGE_UPSTREAM"] = "a=" + a
	contains(t, u.line(exitBadInput, "replay plan", save(t, smallPlan+"upstream: "+b)).stderr.String(), "line 5: upstream:", "(a)", "--upstream")
}

func TestABadPlanNamesItsLineBeforeAnythingIsSent(t *testing.T) {
	u, engine := newUser(t), watchEngine(t, sim.Config{})
	good := "upstream: " + engine.url + "\nsuites:\n- suite: context\n- suite: capacity\n  "
	for _, c := range []struct{ last, flags, says string }{
		{"cache: hot", "", `line 5: cache: "hot" is not cold`},
		{"concurency: 4", "", `line 5: unknown setting "concurency"`},
		{"model: other", "", `line 5: model: the engine has no "other"`},
		{"upstream: 8080", "", "line 5: upstream:"},
		{"output_tokens: 32k", "", "line 5: output_tokens: replies this long"},
		{"model: simulated", "--model other", `--model: the engine has no "other"`},
	} {
		ran := u.line(exitBadInput, "replay plan --format json "+c.flags, save(t, good+c.last))
		contains(t, ran.stderr.String(), c.says)
		if ran.stdout.String() != "" || engine.generations.Load() > 0 {
			t.Fatalf("%s printed %q and sent %d", c.last, &ran.stdout, engine.generations.Load())
		}
	}
}

func TestAPlanGoesOnAfterADeadEngineButNotAfterAnInterrupt(t *testing.T) {
	u, engine := newUser(t), watchEngine(t, sim.Config{})
	plan := func(first string) string {
		return save(t, smallPlan+"suites:\n- upstream: "+first+"\n- upstream: "+engine.url)
	}
	if all := jsonOf[runs.Result](u, exitCannotRun, "replay plan", plan(deadAddress())).Runs; len(all) != 1 || all[0].Status != replay.StatusCompleted {
		t.Errorf("the runs are %s", encode(t, all))
	}
	sent := engine.generations.Load()
	c := u.start("replay", "plan", plan(startEngine(t, sim.Config{Fault: "hang"})))
	id := c.stderr.await(t, `(\w+): warming up`)
	contains(t, u.line(exitCannotRun, "runs rm "+id).stderr.String(), "still going on")
	c.interrupt()
	if <-c.done; c.code != exitCannotRun || engine.generations.Load() != sent {
		t.Errorf("exit code %d, and %d more were sent", c.code, engine.generations.Load()-sent)
	}
	contains(t, c.stdout.String()+c.stderr.String(), "Nothing was measured", id+" was interrupted", "1 of 2 suites were not started")
}
