//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/streamgauge/streamgauge/internal/runs/tune"
)

// tunedScript takes llama.cpp's flags, and gives them their effect on the simulated engine. Sixteen slots do not
// start, and --trick decodes ten times as fast but breaks a gate.
const tunedScript = `echo $$ >&3 || exit
echo "$*" >>started
flags="--decode-rate 100"
while [ $# -gt 0 ]; do
	case $1 in
	--port) port=$2 ;;
	--parallel) [ $2 = 16 ] && echo error: out of memory && exit 1; flags="$flags --slots $2" ;;
	--no-cache-prompt) flags="$flags --no-cache" ;;
	--trick) flags="$flags --decode-rate 1000 --fault prose" ;;
	--crawl) flags="$flags --decode-rate 0.01" ;;
	esac
	shift
done
exec "$PROGRAM" sim --engine llama.cpp --listen $port --prefill-rate 10000 $flags
`

// eightAtOnce is a trace of requests that come together, and share most of their prompts.
func eightAtOnce() (trace string) {
	for i := range 8 {
		trace += fmt.Sprintf(`{"timestamp":%d,"input_length":2600,"output_length":12,"hash_ids":[1,2,3,4,5,%d]}`+"\n", min(i, 1)*400, 10+i)
	}
	return trace
}

func tuning(t *testing.T) bench {
	b := newBench(t, "")
	b.write("llama-server.sh", tunedScript)
	b.write("trace.jsonl", eightAtOnce())
	return b
}

func (b bench) tune(flags, engineFlags string) screening {
	args := "tune --trace trace.jsonl --keep batch-size,ubatch-size --gates json " + flags + " -- sh llama-server.sh " + engineFlags
	cmd := streamgauge(b.t, b.dataDir, strings.Fields(args)...)
	cmd.Dir = b.dir
	return b.begin(cmd)
}

func (s screening) tuned(code int) (r tune.Result) {
	s.t.Helper()
	s.end(code)
	if err := json.Unmarshal([]byte(s.read("stdout")), &r); err != nil {
		s.t.Fatalf("%v\n%s%s", err, s.read("stdout"), s.read("stderr"))
	}
	return r
}

func outcomesOf(r tune.Result) (all []string) {
	for _, trial := range r.Trials {
		all = append(all, trial.Name+" "+string(trial.Outcome))
	}
	return all
}

func TestTuneMendsAPoorStartAfterAnInterruption(t *testing.T) {
	b := tuning(t)
	const flags, poor = "--range parallel=1,8 --format json", "--parallel 1 --no-cache-prompt"
	first := b.tune(flags, poor)
	first.signalAt("stderr", "Trial 3", syscall.SIGINT)
	if r := first.tuned(3); r.Improved || !strings.Contains(b.read("stderr"), "the same command resumes it") {
		t.Fatalf("an interrupted tuning gave %+v", r)
	}

	r := b.tune(flags, poor).tuned(0)
	want := []string{"start led", "cache-prompt=true led", "cache-prompt=true parallel=8 led"}
	if !r.Improved || !slices.Equal(outcomesOf(r), want) || *r.Gain.High >= 0 || !r.Comparison.Candidates[0].Cells[0].Paired ||
		r.Comparison.Candidates[0].GatesPassed < 2 ||
		strings.Join(r.Command, " ") != "sh llama-server.sh --cache-prompt --parallel 8 --kv-unified" {
		t.Errorf("got %s", b.read("stdout"))
	}
	// The two trials that had ended are not run again.
	if starts := strings.Count(b.read("started"), "\n"); starts != 1+2*r.Gain.Repeats {
		t.Errorf("it started\n%s", b.read("started"))
	}
}

func TestTuneSurvivesBadSettingsAndClaimsNoGainThatBreaksAGate(t *testing.T) {
	b := tuning(t)
	r := b.tune("--format json --target itl --range parallel=16 --range crawl=true --range trick=true", "--parallel 2").tuned(0)
	want := []string{"start led", "parallel=16 failed", "crawl=true dropped", "trick=true led"}
	if r.Improved || !slices.Equal(outcomesOf(r), want) || !strings.Contains(r.Trials[1].Problem, "out of memory") ||
		!strings.Contains(r.Reason, "does not pass json") || !slices.Equal(r.Command, r.Start) {
		t.Errorf("got %s", b.read("stdout"))
	}
}

func TestTuneSaysThatNothingBeatAGoodStart(t *testing.T) {
	b := tuning(t)
	b.tune("--slo e2e=1m --range parallel=1,8", "--parallel 8").end(0)
	text := strings.Join(strings.Fields(b.read("stdout")), " ")
	for _, want := range []string{"slowest end to end", "2 parallel=1", "Nothing beat the start", "100% of the requests met the SLO"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, b.read("stdout"))
		}
	}
}

func TestTuneLeavesAnEngineThatItDidNotStart(t *testing.T) {
	b := tuning(t)
	b.tune("--url "+simulated(t), "").end(3)
	if !strings.Contains(b.read("stderr"), "already listens") || b.read("started") != "" {
		t.Errorf("it said %s", b.read("stderr"))
	}
}
