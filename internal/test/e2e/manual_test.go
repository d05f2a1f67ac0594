//go:build unix

package e2e

import (
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/kballard/go-shellquote"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/replay"
)

type treatment int

const (
	mustSucceed treatment = iota
	notRun
	dryRun
	failsACheck
)

// An exception is for the commands that hold its text. Every other one must be streamgauge's, and succeed.
type exception struct {
	text      string
	treatment treatment
	reason    string
}

var manualExceptions = []exception{
	{"docker ", notRun, "it needs Docker; deploy_test.go checks the files"},
	{"go test ", notRun, "it is this suite, or a benchmark"},
	{".ci/run", notRun, "it runs this suite"},
	{".ci/matrix", notRun, "it installs and starts real engines and clients"},
	{"micromamba ", notRun, "it installs programs, as the engines' scripts do"},
	{"tools/bin/", notRun, "it fetches and converts a model, as the engines' scripts do"},
	{"tar -xzf llama", notRun, "it unpacks the converter, as the engines' scripts do"},
	{"streamgauge tune --dry-run", mustSucceed, "it starts nothing"},
	{"streamgauge tune ", notRun, "it starts a real engine; tune_test.go tunes the simulated one"},
	{"llama-server --model", notRun, "the simulated engine stands in for it"},
	{"curl -N ", notRun, "it needs the server of the step before, which has been stopped"},
	{"go install ./cmd/streamgauge", notRun, "it writes outside the test, whose program is built from the same package"},
	{"deploy/release", notRun, "it compiles for minutes"},
	{"sha256sum ", notRun, "it needs a release"},
	{"--find-max", dryRun, "a search raises the load until the engine is too slow"},
	{"first_output.p95=", failsACheck, "the test's store has too few requests for a p95"},
	{"support.yaml", failsACheck, "the simulated engine cannot answer a user's own questions"},
}

var (
	// invocation finds the program in a line, also behind variables, source or docker, and leaves out what is for the shell.
	invocation = regexp.MustCompile(`^(?:(?:\w+=\S+ )*|source +|docker compose exec \S+ )streamgauge( +[a-zA-Z-].*?)(?: +[#>|&].*)?$`)
	ownCommand = regexp.MustCompile(`^(\w+=\S+ )*streamgauge `)
	listenFlag = regexp.MustCompile(`--(listen|admin)[ =](\S+)`)
	// anyAddress is a URL's host, or a host with its port.
	anyAddress  = regexp.MustCompile(`(?:://)[^\s/]+|[\w.-]*:\d{4,5}\b`)
	addressFlag = regexp.MustCompile(`(?m)(?:--[\w-]*|^ *)(?:upstream|server|redis)(?:: | |=)(\S+)`)
	// readyLine is how a command that does not end by itself shows that it works.
	readyLine = map[string]string{
		"serve": `INF upstream .* serving`, "demo": ` ok .* > `, "sim": `url=http://([\d.:]+)\s`, "--follow": ` ok aider `,
	}
)

// commands are the lines of a block, with continued ones joined.
func (b fencedBlock) commands() (all []string) {
	for line := range strings.Lines(strings.ReplaceAll(b.text, "\\\n", " ")) {
		if line = strings.Join(strings.Fields(line), " "); line != "" && line[0] != '#' {
			all = append(all, strings.Replace(line, "go run ./cmd/streamgauge", "streamgauge", 1))
		}
	}
	return all
}

// A reader follows the manual in a folder that also holds the data directory.
type reader struct {
	dir       string
	variables []string
	// addresses maps the manual's to the test's, and ids does so for the ids of runs and requests.
	addresses map[string]string
	ids       []string
}

// newReader has the engines, traffic, runs and files that the manual's examples take for granted.
func newReader(t *testing.T) reader {
	r := reader{dir: t.TempDir(), addresses: map[string]string{"10.0.0.5:6379": miniredis.RunT(t).Addr()}}
	standIn := func(port string, handler http.Handler) {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		r.addresses["127.0.0.1:"+port] = server.Listener.Addr().String()
	}
	for port, kind := range map[string]string{
		"8000": sim.VLLM, "8001": sim.VLLM, "8080": sim.LlamaCpp, "8081": sim.LlamaCpp, "9000": sim.VLLM, "8880": sim.VLLM,
	} {
		standIn(port, must(sim.New(sim.Config{Engine: kind, Model: "qwen3", Window: 8 << 10, PrefillRate: 1e7, DecodeRate: 1e5, Audio: true})))
	}
	standIn("4318", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	engine, dataDir := r.addresses["127.0.0.1:8000"], filepath.Join(r.dir, "streamgauge")
	r.addresses["127.0.0.1:8401"] = strings.TrimPrefix(serve(t, "--upstream", engine).admin, "http://")

	s := must(store.Open(t.Context(), dataDir))
	writer, random := s.NewWriter(store.Retention{}, slog.New(slog.DiscardHandler)), rand.New(rand.NewPCG(1, 2))
	for id, age := range map[string]time.Duration{"k3j6x2abk3j6x2ab": time.Minute, "earlier": 3 * time.Hour} {
		record := testrecord.Streamed(random, id, time.Now().Add(-age))
		record.Model, record.Client = new("qwen3"), new("aider")
		writer.Add(record)
	}
	if writer.Close(); s.Close() != nil {
		t.Fatal("the store did not close")
	}

	measure := func(configuration string, args ...string) string {
		return result[replay.Run](t, dataDir, slices.Concat([]string{"replay"}, args, []string{"--upstream", engine, "--label", "configuration=" + configuration})...).ID
	}
	capacity, gates := []string{"capacity", "--concurrency", "1", "--requests", "2"}, []string{"gates", "--gates", "json"}
	older, newer := measure("old", capacity...), measure("new", capacity...)
	r.ids = []string{
		"RUN_ID", older, "RUN_A", older, "RUN_B", newer, "RUN_C", measure("third", capacity...),
		"OLD_CAPACITY", older, "NEW_CAPACITY", newer, "OLD_GATES", measure("old", gates...), "NEW_GATES", measure("new", gates...),
	}
	for name, content := range map[string][]byte{
		"baseline.json":  must(streamgauge(t, dataDir, "runs", "export", older).Output()),
		"trace.jsonl":    must(streamgauge(t, dataDir, "requests", "--since", "1h", "--format", "mooncake").Output()),
		"screening.json": []byte(deployed("internal/runs/runfile/testdata/screening.json")),
		"launch.toml":    []byte("model = \"qwen3\"\n"),
	} {
		r.save(t, name, content)
	}
	return r
}

func (r reader) save(t *testing.T, name string, content []byte) {
	if err := os.WriteFile(filepath.Join(r.dir, name), content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// localize puts in the test's addresses and ids. It stops at an address that has no stand-in.
func (r reader) localize(t *testing.T, text string) string {
	text = anyAddress.ReplaceAllStringFunc(listenFlag.ReplaceAllString(text, "--$1 0"), func(match string) string {
		address := strings.TrimPrefix(match, "://")
		if r.addresses[address] == "" {
			t.Fatalf("nothing stands in for %s in: %s", address, text)
		}
		return strings.Replace(match, address, r.addresses[address], 1)
	})
	for _, flag := range addressFlag.FindAllStringSubmatch(text, -1) {
		if !anyAddress.MatchString(flag[1]) {
			t.Fatalf("nothing stands in for %s in: %s", flag[1], text)
		}
	}
	return strings.NewReplacer(r.ids...).Replace(text)
}

// run gives a line to the shell. A command that does not end is interrupted
// once it works, or at the end of the page if the line ends in &.
func (r reader) run(t *testing.T, line string, how treatment) {
	line, _, _ = strings.Cut(line, " #")
	line, background := strings.CutSuffix(line, " &")
	words := strings.Fields(line)
	if slices.Contains(words, "sim") && !listenFlag.MatchString(line) {
		line += " --listen 0"
	} else if how == dryRun {
		line += " --dry-run"
	} else if slices.Contains(words, "top") {
		line += " --server 127.0.0.1:8401" // its default, which has a stand-in
	}
	log := must(os.CreateTemp(t.TempDir(), "log"))
	t.Cleanup(func() { _ = log.Close() })
	printed := func() string { return string(must(os.ReadFile(log.Name()))) }

	cmd := exec.Command("sh", "-c", "exec env "+r.localize(t, line))
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, log, log
	cmd.Env = append([]string{
		"PATH=" + r.dir + "/bin:/usr/bin:/bin", "HOME=" + r.dir, "XDG_DATA_HOME=" + r.dir, "TMPDIR=" + t.TempDir(),
		"STREAMGAUGE_LISTEN=0", "STREAMGAUGE_ADMIN=0",
	}, r.variables...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	finish := func() {
		err := <-ended
		if want := map[treatment]int{failsACheck: 1}[how]; cmd.ProcessState.ExitCode() != want {
			t.Errorf("%s\nended with %v, want exit code %d:\n%s", line, err, want, printed())
		}
	}

	at := slices.IndexFunc(words, func(word string) bool { return readyLine[word] != "" })
	if at < 0 {
		finish()
		return
	}
	var ready []string
	await(t, line, func() bool {
		ready = regexp.MustCompile(readyLine[words[at]]).FindStringSubmatch(printed())
		return ready != nil || len(ended) > 0
	})
	if ready == nil {
		t.Fatalf("%s\nended too soon:\n%s", line, printed())
	}
	stop := func() {
		_ = cmd.Process.Signal(syscall.SIGINT) // finish reports one that has died
		finish()
	}
	if listening := listenFlag.FindStringSubmatch(line); background && listening != nil && len(ready) > 1 {
		r.addresses[listening[2]] = ready[1]
		t.Cleanup(stop)
	} else {
		stop()
	}
}

// checkParses has the program read a command's name and flags, and do nothing.
func checkParses(t *testing.T, line string) {
	match := invocation.FindStringSubmatch(line)
	if match == nil {
		return
	}
	args := slices.DeleteFunc(must(shellquote.Split(match[1])), func(word string) bool { return word == "COMMAND" })
	help, err := streamgauge(t, t.TempDir(), withFlags(args, "--help")...).CombinedOutput()
	// A group of commands answers an unknown one with its own help.
	_, listed, isGroup := strings.Cut(string(help), "Available Commands:")
	if isGroup && len(args) > 1 && !strings.HasPrefix(args[1], "-") {
		err = errors.New("no such command among" + listed)
	}
	if err != nil {
		t.Errorf("%s\ndoes not parse: %v\n%s", line, err, help)
	}
}

func (r reader) follow(t *testing.T, page manualPage, used map[exception]bool) {
	for _, span := range codeSpan.FindAllStringSubmatch(page.prose, -1) {
		text := strings.Join(strings.Fields(span[1]), " ")
		checkParses(t, strings.NewReplacer("<(", " ", ")", "", `\|`, "|").Replace(text))
	}
	for _, block := range page.blocks {
		first, _, _ := strings.Cut(block.text, "\n")
		if name, named := strings.CutPrefix(first, "# "); named && block.language == "yaml" {
			r.save(t, name, []byte(r.localize(t, block.text)))
		}
		for _, line := range block.commands() {
			var e exception
			if at := slices.IndexFunc(manualExceptions, func(e exception) bool { return strings.Contains(line, e.text) }); at >= 0 {
				e = manualExceptions[at]
			}
			variable, exported := strings.CutPrefix(line, "export ")
			switch {
			case block.language != "sh":
				if ownCommand.MatchString(line) {
					t.Errorf("%s\nis in a block that is not marked sh", line)
				}
				continue
			case e.treatment == notRun:
				t.Logf("not run, as %s: %s", e.reason, line)
				checkParses(t, line)
			case exported:
				r.variables = append(r.variables, r.localize(t, variable))
			case ownCommand.MatchString(line):
				r.run(t, line, e.treatment)
			default:
				t.Errorf("%s\ncannot be run here: add it to manualExceptions, with the reason", line)
			}
			used[e] = true
		}
	}
}

func TestTheManualsCommandsWork(t *testing.T) {
	start, pages := newReader(t), readManual()
	used, followed := map[exception]bool{}, 0
	for _, page := range pages {
		t.Run(filepath.Base(page.path), func(t *testing.T) {
			r := start
			r.dir, r.addresses = t.TempDir(), maps.Clone(start.addresses)
			bin := filepath.Join(r.dir, "bin")
			err := errors.Join(os.CopyFS(r.dir, os.DirFS(start.dir)), os.Mkdir(bin, 0o700), os.Symlink(must(build()), filepath.Join(bin, "streamgauge")))
			if err != nil {
				t.Fatal(err)
			}
			r.follow(t, page, used)
			followed++
		})
	}
	for _, e := range manualExceptions {
		if followed == len(pages) && !used[e] {
			t.Errorf("no command holds %q any more: remove its exception", e.text)
		}
	}
}
