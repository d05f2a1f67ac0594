//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/replay"
)

// engineScript takes a name, a port and flags. It starts a simulated engine and a
// worker as its children. Files named after it make it hang or ignore SIGTERM.
const engineScript = `name=$1 port=$2
shift 2
echo $$ >&3 || exit
echo $$ >$name.pid
echo $name >>started
trap 'wait; exit' TERM
[ -e $name.stubborn ] && trap '' TERM
[ -e $name.hangs ] && set -- --fault hang
sleep 600 &
[ -e $name.loads ] || "$PROGRAM" sim --listen $port --prefill-rate 1e7 --decode-rate 1e4 "$@" &
wait
`

const smallSuites = "suites:\n- {suite: capacity, contexts: 256, concurrency: 1, requests: 2, output_tokens: 8}\nconfigurations:\n"

type screened struct {
	Runs    []*replay.Run   `json:"runs"`
	Ranking compare.Ranking `json:"ranking"`
}

// A bench is a directory with a plan file, and a data directory.
type bench struct {
	t            *testing.T
	dir, dataDir string
}

func newBench(t *testing.T, plan string, marks ...string) bench {
	b := bench{t, t.TempDir(), t.TempDir()}
	b.write("engine.sh", engineScript)
	b.write("plan.yaml", plan)
	for _, mark := range marks {
		b.write(mark, "")
	}
	return b
}

func simConfiguration(name string) string {
	return fmt.Sprintf("- {name: %s, command: 'sh engine.sh %[1]s {port}'}\n", name)
}

func (b bench) write(name, text string) {
	if err := os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(b.dir, name)) // empty until it is written
	return string(text)
}

// screening is a running replay plan.
type screening struct {
	bench
	cmd *exec.Cmd
	// held is a pipe that every process under it inherits, so it ends with the last of them.
	held *os.File
}

func (b bench) start(args ...string) screening {
	return b.begin(streamgauge(b.t, b.dataDir, append([]string{"replay", "plan", filepath.Join(b.dir, "plan.yaml")}, args...)...))
}

func (b bench) begin(cmd *exec.Cmd) screening {
	held, holder, err := os.Pipe()
	if err != nil {
		b.t.Fatal(err)
	}
	b.write("started", "")
	stdout, stderr := must(os.Create(filepath.Join(b.dir, "stdout"))), must(os.Create(filepath.Join(b.dir, "stderr")))
	b.t.Cleanup(func() { _, _, _ = held.Close(), stdout.Close(), stderr.Close() })
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = append(cmd.Env, "PROGRAM="+cmd.Path), stdout, stderr, []*os.File{holder}
	if err := cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	_ = holder.Close() // end would show it open
	return screening{b, cmd, held}
}

// signalAt waits until a file says some words.
func (s screening) signalAt(file, words string, signal os.Signal) {
	s.t.Helper()
	await(s.t, words, func() bool { return strings.Contains(s.read(file), words) })
	if err := s.cmd.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
	}
}

// end checks the exit code, and that no process is left.
func (s screening) end(code int) {
	s.t.Helper()
	if _ = s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != code {
		s.t.Errorf("%v, want exit code %d\n%s", s.cmd.ProcessState, code, s.read("stderr"))
	}
	_ = s.held.SetReadDeadline(time.Now().Add(2 * time.Minute)) // else the test's own limit ends it
	if groups, err := io.ReadAll(s.held); err != nil {
		for group := range strings.FieldsSeq(string(groups)) {
			_ = syscall.Kill(-must(strconv.Atoi(group)), syscall.SIGKILL)
		}
		s.t.Fatalf("processes were left: %v", err)
	}
}

func (s screening) result(code int) (all screened) {
	s.t.Helper()
	s.end(code)
	if err := json.Unmarshal([]byte(s.read("stdout")), &all); err != nil {
		s.t.Fatalf("%v\n%s%s", err, s.read("stdout"), s.read("stderr"))
	}
	return all
}

// check takes each run's name and status, and a part of its error.
func (all screened) check(t *testing.T, want ...[2]string) {
	t.Helper()
	if len(all.Runs) != len(want) {
		t.Fatalf("there are %d runs, want %d", len(all.Runs), len(want))
	}
	for i, run := range all.Runs {
		got, why := run.Identity.Labels["configuration"]+" "+string(run.Status), string(must(json.Marshal(run.Error)))
		if got != want[i][0] || !strings.Contains(why, want[i][1]) {
			t.Errorf("%s with the error %s, want %q", got, why, want[i])
		}
	}
}

func TestAScreeningGoesOnPastFailuresRanksTheRestAndKeepsNoKey(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another server got %s", r.URL) }))
	defer other.Close()
	b := newBench(t, smallSuites+`
- {name: absent, command: './absent {port}'}
- name: leaky
  command: [sh, -c, 'echo error: $HF_TOKEN $*; exit 7', sh, '{port}', --api-key, zq-flag, 'http://me:zq-url@127.0.0.1/m?token=zq-query']
  env: {HF_TOKEN: zq-env}
- {name: slow, command: 'sh engine.sh slow {port}', startup_timeout: 1s}
- {name: taken, command: 'sh engine.sh taken 0', url: '`+other.URL+`'}
- name: sim
  command: sh engine.sh sim {port} --api-key zq-key
  labels: {gpu: none}
  grid: {--slots: [1, 2]}
`, "slow.loads")
	args := []string{"--api-key", "zq-key", "--junit", filepath.Join(b.dir, "junit.xml")}
	all := b.start(append(args, "--format", "json")...).result(1)
	all.check(t, [2]string{"absent failed", "no such file"}, [2]string{"leaky failed", "(exit status 7). It said: \\\"error: HIDDEN"},
		[2]string{"slow failed", "within 1s"}, [2]string{"taken failed", "already listens"},
		[2]string{"sim slots=1 completed", "null"}, [2]string{"sim slots=2 completed", "null"})
	if id := all.Runs[5].Identity; strings.Join(id.Command, " ") != "sh engine.sh sim {port} --api-key HIDDEN --slots 2" || id.Labels["gpu"] != "none" {
		t.Errorf("the identity is %+v", id)
	}
	if r := all.Ranking; len(r.LeftOut) != 4 || len(r.Workloads) != 1 || len(r.Workloads[0].Overall) != 2 || strings.Contains(b.read("started"), "taken") {
		t.Errorf("the ranking is %s, after starting %q", must(json.Marshal(r)), b.read("started"))
	}
	if junit := b.read("junit.xml"); !strings.Contains(junit, `failures="0" errors="4"`) || !strings.Contains(junit, `name="sim slots=2.capacity"`) {
		t.Errorf("the JUnit file is\n%s", junit)
	}

	kept := b.read("stdout") + b.read("stderr") + b.read("junit.xml")
	b.start(args...).end(1)
	if n := len(result[runs.List](t, b.dataDir, "runs", "list").Runs); n != 12 {
		t.Errorf("%d runs are stored, want 12: a screening that ended is not resumed", n)
	}
	kept += b.read("stdout") + b.read("stderr")
	for _, file := range must(filepath.Glob(filepath.Join(b.dataDir, "*"))) {
		kept += string(must(os.ReadFile(file)))
	}
	for _, key := range []string{"zq-flag", "zq-url", "zq-query", "zq-env", "zq-key"} {
		if strings.Contains(kept, key) {
			t.Errorf("%s is in the output or the data directory", key)
		}
	}
}

func TestAScreeningGoesOnPastAnEngineThatDies(t *testing.T) {
	b := newBench(t, smallSuites+simConfiguration("a")+simConfiguration("b"), "a.hangs")
	s := b.start("--format", "json")
	await(t, "the first run", func() bool { return strings.Contains(b.read("stderr"), "warming up") })
	if err := syscall.Kill(-must(strconv.Atoi(strings.TrimSpace(b.read("a.pid")))), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	s.result(1).check(t, [2]string{"a failed", "warm-up"}, [2]string{"b completed"})
	if !strings.Contains(b.read("stderr"), "a: the engine ended (signal: killed)") {
		t.Errorf("it said\n%s", b.read("stderr"))
	}
}

func TestAnInterruptedScreeningResumes(t *testing.T) {
	plan := smallSuites + simConfiguration("a") + simConfiguration("b") + simConfiguration("c")
	for name, c := range map[string]struct {
		plan, flag string
		kept       bool
	}{
		"the same command":  {plan, "--restart=false", true},
		"--restart":         {plan, "--restart", false},
		"an edit elsewhere": {strings.Replace(plan, "c {port}", "c {port} --slots 1", 1), "--restart=false", true},
		"an edited command": {strings.Replace(plan, "a {port}", "a {port} --slots 1", 1), "--restart=false", false},
		"an edited suite":   {strings.Replace(plan, "requests: 2", "requests: 1", 1), "--restart=false", false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, plan, "b.hangs")
			s := b.start("--format", "json")
			await(t, "the second run", func() bool { return strings.Count(b.read("stderr"), "warming up") == 2 })
			s.signalAt("started", "b", os.Interrupt)
			first := s.result(3)
			first.check(t, [2]string{"a completed"}, [2]string{"b interrupted"})

			b.write("plan.yaml", c.plan)
			if err := os.Remove(filepath.Join(b.dir, "b.hangs")); err != nil {
				t.Fatal(err)
			}
			second := b.start("--format", "json", c.flag).result(0)
			second.check(t, [2]string{"a completed"}, [2]string{"b completed"}, [2]string{"c completed"})
			if (second.Runs[0].ID == first.Runs[0].ID) != c.kept || strings.Contains(b.read("started"), "a") == c.kept || len(second.Ranking.Workloads[0].Overall) != 3 {
				t.Errorf("it started %q:\n%s", b.read("started"), b.read("stderr"))
			}
		})
	}
}

func TestNoEngineOutlivesAScreening(t *testing.T) {
	for name, c := range map[string]struct {
		marks   []string
		signals []os.Signal
		code    int
	}{
		"SIGINT while it loads":        {[]string{"a.loads"}, []os.Signal{os.Interrupt}, 3},
		"SIGTERM":                      {[]string{"a.hangs"}, []os.Signal{syscall.SIGTERM}, 3},
		"two SIGINTs, ignores SIGTERM": {[]string{"a.hangs", "a.stubborn"}, []os.Signal{os.Interrupt, os.Interrupt}, 3},
		"SIGKILL":                      {[]string{"a.hangs"}, []os.Signal{os.Kill}, -1},
		"SIGKILL, ignores SIGTERM":     {[]string{"a.hangs", "a.stubborn"}, []os.Signal{os.Kill}, -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newBench(t, smallSuites+simConfiguration("a")+simConfiguration("b"), c.marks...).start()
			if c.marks[0] == "a.loads" {
				s.signalAt("started", "a", c.signals[0])
			} else {
				s.signalAt("stderr", "warming up", c.signals[0])
			}
			for _, again := range c.signals[1:] {
				s.signalAt("stderr", "another Ctrl-C kills it", again)
			}
			if s.end(c.code); s.read("started") != "a\n" {
				t.Errorf("it started %q", s.read("started"))
			}
		})
	}
}

func TestOnePlanScreensRealLlamaCpp(t *testing.T) {
	fromEnvironment(t, "LLAMACPP_URL") // only to know that it is installed
	all := newBench(t, fmt.Sprintf(`
configurations:
- {name: cache, command: [%q, '{port}']}
- {name: misspelt, command: [%[1]q, '{port}', --no-cahce-prompt]}
- {name: no-cache, command: [%[1]q, '{port}', --no-cache-prompt]}
suites:
- {suite: capacity, contexts: 1k, concurrency: 1, cache: [cold, warm], requests: 3, output_tokens: 16}
`, must(filepath.Abs("testdata/engines/start-llama-server")))).start("--format", "json").result(1)
	all.check(t, [2]string{"cache completed", "null"}, [2]string{"misspelt failed", "invalid argument: --no-cahce-prompt"}, [2]string{"no-cache completed", "null"})
	for run, caches := range map[*replay.Run]bool{all.Runs[0]: true, all.Runs[2]: false} {
		is(t, "engine", run.Identity.Engine, "llama.cpp")
		is(t, "cold cache_verified", run.Cells[0].CacheVerified, true)
		is(t, "warm cache_verified", run.Cells[1].CacheVerified, caches)
	}
	var got []string
	for _, standing := range all.Ranking.Workloads[0].Overall {
		got = append(got, fmt.Sprint(standing.Configuration, " in ", standing.Cells))
	}
	for _, left := range all.Ranking.LeftOut {
		got = append(got, left.Configuration+" "+left.Code)
	}
	if want := "cache in 2, no-cache in 1, misspelt not_measured, no-cache cache_mismatch"; strings.Join(got, ", ") != want {
		t.Errorf("the ranking has %q, want %s", got, want)
	}
}

func TestRoundsStartTheEnginesInTurnsAndArePaired(t *testing.T) {
	b := newBench(t, "rounds: 3\n"+smallSuites+simConfiguration("a")+simConfiguration("b"))
	b.start("--format", "json").end(0)
	var result runs.Result
	if err := json.Unmarshal([]byte(b.read("stdout")), &result); err != nil {
		t.Fatal(err)
	}
	cell := result.Comparisons[0].Candidates[0].Cells[0]
	if order := strings.Join(strings.Fields(b.read("started")), ""); order != "abbaab" || !cell.Paired || cell.Figures[0].Repeats != 3 {
		t.Errorf("after starting %s: %s", order, must(json.Marshal(cell)))
	}
	if !strings.Contains(b.read("stderr"), "Round 2 of 3: b\n") {
		t.Errorf("the progress is\n%s", b.read("stderr"))
	}
}
