package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/replay"
)

const recentTraffic = "replay traffic --since 1h --max-idle 1ms "

// recordTraffic serves three turns of the client zqcoder, one of zqchat and one that fails.
func (u user) recordTraffic() (engine string) {
	engine = startEngine(u.t, sim.Config{AnswerTokens: 8, ReportMisses: true})
	server, url := u.serve("--upstream", "zqgpu="+engine)
	send := func(client, messages string) {
		fetch(u.t, url+"/chat/completions", `{"model":"simulated","stream":true,"stream_options":{"include_usage":true},"messages":[`+messages+`]}`,
			"X-Streamgauge-Client", client, "X-Streamgauge-Conversation", client+"-1")
	}
	messages := `{"role":"system","content":"zq"}`
	for turn := range 3 {
		messages += fmt.Sprintf(`,{"role":"user","content":"%d %s"}`, turn, strings.Repeat("the zq is ", 300))
		send("zqcoder", messages)
	}
	send("zqchat", `{"role":"user","content":"`+strings.Repeat("a zq was ", 200)+`"}`)
	send("zqchat", "{")
	server.stop(u.t)
	return engine
}

func TestRecordedTrafficIsSelectedAndReplayed(t *testing.T) {
	u := newUser(t)
	on := "--upstream " + u.recordTraffic() + " "
	for args, want := range map[string]int{
		"": 4, "--client zqcoder": 3, "--conversation zqchat-1": 1, "--from-model simulated --from-upstream zqgpu": 4, "--limit 2": 2, "--scale 3": 12,
	} {
		if got := jsonOf[replay.Run](u, 0, recentTraffic+"--dry-run "+args).Plan.Totals.Requests; got != want {
			t.Errorf("%s gives %d requests, want %d", args, got, want)
		}
	}
	for _, args := range []string{"--client other", "--from-model other", "--from-upstream other", "--until 30m"} {
		contains(t, u.line(exitBadInput, recentTraffic+on+args).stderr.String(), "--since: there is no request to replay")
	}
	contains(t, u.line(0, recentTraffic+"--dry-run").stdout.String(), "best cache hit", "least time")
	contains(t, u.line(0, recentTraffic+on).stdout.String(), "original 4", "1 copy 4/4", "one that never forgets", "1 of 5 recorded requests are left out")

	run := jsonOf[replay.Run](u, 0, recentTraffic+on)
	if miss := *run.Cells[0].PrefixCacheHitWeighted - *run.Original.PrefixCacheHitWeighted; max(miss, -miss) > 0.02 || !*run.Cells[0].SizeVerified {
		t.Errorf("the hit is off by %v in %s", miss, encode(t, run))
	}
	if again := jsonOf[replay.Run](u, 0, "replay plan "+run.ID); encode(t, again.Plan) != encode(t, run.Plan) {
		t.Errorf("the plan %s\nran again as %s", encode(t, run.Plan), encode(t, again.Plan))
	}
	imported := jsonOf[replay.Run](newUser(t), 0, "runs import", save(t, u.line(0, "runs export "+run.ID).stdout.String()))
	if imported.Imported = nil; encode(t, imported) != encode(t, run) {
		t.Errorf("%s\nwas imported as %s", encode(t, run), encode(t, imported))
	}
}

func TestBadTrafficFlagsAreNamed(t *testing.T) {
	u := newUser(t)
	for args, says := range map[string]string{
		"":                             "--since: say what to replay",
		"--since 1h":                   "there is no request to replay",
		"--since 1h --until 2h":        "--until: it is before since",
		"--until 2h --since 1h":        "--until: it is before since",
		"--since 1h --trace absent":    "--trace: give a trace or filters",
		"--trace absent":               "absent",
		"--agents 2 --scale 2":         "--agents: agents take no",
		"--agents 2 --client a":        "--agents: agents take no",
		"--agents 2000":                "--agents: 2000 is not between",
		"--since 1h --turns 2":         "--turns: it needs agents",
		"--since 1h --output-tokens 9": "--output-tokens: it needs agents",
		"--agents 1 --output-tokens 0": "replies of a set length",
		"--agents 1 --find-max":        "--find-max: it needs an SLO",
		"--agents 1 --speed 0":         "is not a factor",
	} {
		contains(t, u.line(exitBadInput, "replay traffic --dry-run "+args).stderr.String(), says)
	}
}

func TestAServerReplaysItsRecordingButReadsNoTrace(t *testing.T) {
	owner, visitor := newUser(t), newUser(t)
	server, _ := owner.serve("--upstream", owner.recordTraffic())
	admin := server.stderr.await(t, `admin_url=(\S+)`)
	if run := jsonOf[replay.Run](visitor, 0, recentTraffic+"--client zqcoder --server "+admin); run.Cells[0].Valid != 3 || run.Original.Requests != 3 {
		t.Errorf("got %s", encode(t, run))
	}
	file := save(t, `{"timestamp":0,"input_length":100,"output_length":3,"hash_ids":[0]}`)
	contains(t, visitor.line(exitBadInput, "replay traffic --server "+admin+" --trace", file).stderr.String(), "a server reads no file")
	_, answer := fetch(t, admin+"/api/v1/runs", `{"suite":"traffic","trace":[`+encode(t, file)+`]}`)
	contains(t, answer, "a server reads no file")
	server.stop(t)
}

func TestTwoUpstreamsGetTheSameTrafficAndAPairedVerdict(t *testing.T) {
	u := newUser(t)
	fast := u.recordTraffic()
	engine, err := sim.New(sim.Config{PrefillRate: 2000, DecodeRate: 20})
	if err != nil {
		t.Fatal(err)
	}
	slow, _ := listenIn(t, engine)
	got := jsonOf[runs.Result](u, 0, recentTraffic+"--client zqchat --upstream old="+slow+" --upstream new="+fast)
	c := got.Comparisons[0].Candidates[0]
	if c.Verdict != compare.Better || !c.Cells[0].Paired || got.Runs[0].Plan.Recording != got.Runs[1].Plan.Recording {
		t.Errorf("got %s", encode(t, c))
	}
}

func TestAnExportedTraceHoldsOnlyNumbersAndReplays(t *testing.T) {
	u := newUser(t)
	engine := u.recordTraffic()
	exported := u.line(0, "requests --since 1h --format mooncake").stdout.String()
	if !regexp.MustCompile(`^(\{"timestamp":\d+,"input_length":\d+,"output_length":8,"hash_ids":\[[\d,]+\]\}\n){4}$`).MatchString(exported) {
		t.Fatalf("the trace is\n%s", exported)
	}
	want := jsonOf[replay.Run](u, 0, recentTraffic+"--dry-run").Plan.Totals
	run := jsonOf[replay.Run](newUser(t), 0, "replay traffic --upstream "+engine, "--trace", save(t, exported))
	// Each of the two later turns loses less than a block.
	if got := run.Plan.Totals; run.Cells[0].Valid != 4 || got.PromptTokens != want.PromptTokens || got.SharedTokens <= max(want.SharedTokens-2*512, 0) || got.SharedTokens > want.SharedTokens {
		t.Errorf("%d were valid of %+v, want %+v", run.Cells[0].Valid, got, want)
	}
}
