//go:build unix

package e2e

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/goccy/go-yaml"
	"github.com/tidwall/gjson"
)

// deployed reads a file by its path from the repository's root.
func deployed(path string) string { return string(must(os.ReadFile("../../../" + path))) }

// document parses a JSON or YAML file, and returns its first document.
func document(t *testing.T, path string) (first gjson.Result) {
	t.Helper()
	for _, text := range slices.Backward(strings.Split(deployed(path), "\n---\n")) {
		asJSON, err := []byte(text), error(nil)
		if filepath.Ext(path) != ".json" {
			asJSON, err = yaml.YAMLToJSON(asJSON)
		}
		if first = gjson.ParseBytes(asJSON); err != nil || !gjson.ValidBytes(asJSON) || !first.IsObject() {
			t.Fatalf("%s does not parse: %v", path, err)
		}
	}
	return first
}

// some keeps a loop over a list that is not there from passing.
func some(t *testing.T, list gjson.Result) []gjson.Result {
	t.Helper()
	if len(list.Array()) == 0 {
		t.Fatal("the list is empty")
	}
	return list.Array()
}

// words has a line for each item of a list.
func words(list gjson.Result) string {
	var all []string
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return strings.Join(all, "\n")
}

// rewrite takes pairs of what the text must hold and its replacement.
func rewrite(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("no %q in:\n%s", pair[0], text)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}

// exactly prepares the program with only these arguments and variables, one on each line.
func exactly(t *testing.T, args, variables string) *server {
	s := prepare(t, "")
	s.Args, s.Env = append(s.Args[:1], strings.Split(args, "\n")...), strings.Split(variables, "\n")
	return s
}

func wantStatus(t *testing.T, want int, url, host, token string) {
	t.Helper()
	if status, body := getWith(url, host, token); status != want {
		t.Errorf("%s as %q: %d, want %d: %.200s", url, host, status, want, body)
	}
}

// imageVariables are the Dockerfile's, one on each line.
func imageVariables() string {
	return strings.ReplaceAll(regexp.MustCompile(`(?m)^ENV (.+)`).FindStringSubmatch(deployed("deploy/Dockerfile"))[1], " ", "\n")
}

func TestTheComposeFilesCommandsWorkTogether(t *testing.T) {
	services, secrets := document(t, "docker-compose.yml").Get("services"), t.TempDir()
	var tokens []string
	for range 2 {
		args := strings.Split(rewrite(t, words(services.Get("init.command")), "/secrets", secrets, "$$", "$"), "\n")
		succeed(t, exec.Command(args[0], args[1:]...))
		tokens = append(tokens, string(must(os.ReadFile(filepath.Join(secrets, "admin-token")))))
	}
	if !regexp.MustCompile(`^[0-9a-f]{48}$`).MatchString(tokens[0]) || tokens[1] != tokens[0] {
		t.Fatalf("two starts made the tokens %q", tokens)
	}

	_, engine := startProgram(t, exactly(t, rewrite(t, words(services.Get("sim.command")), ":8402", "127.0.0.1:0"), imageVariables()).Cmd, `url=(\S+)\n`)
	wantStatus(t, http.StatusOK, rewrite(t, services.Get("sim.healthcheck.test.@reverse.0").Str, "http://127.0.0.1:8402", engine), "", "")

	var exported sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { exported.Store(r.URL.Path, true) }))
	t.Cleanup(collector.Close)
	variables := imageVariables()
	for name, value := range services.Get("streamgauge.environment").Map() {
		variables += "\n" + name + "=" + regexp.MustCompile(`\$\{\w+:-(.*)\}`).ReplaceAllString(value.Str, "$1")
	}
	variables = rewrite(t, variables, "=:8400", "=127.0.0.1:0", "=:8401", "=127.0.0.1:0", "http://sim:8402", engine,
		"http://collector:4318", collector.URL, "=/secrets", "="+secrets, "redis:6379", miniredis.RunT(t).Addr())
	s := exactly(t, words(services.Get("streamgauge.command")), rewrite(t, variables, "=/data", "="+t.TempDir()))
	second := exactly(t, words(services.Get("streamgauge-2.command")), rewrite(t, variables, "=/data", "="+t.TempDir()))
	s.start()
	second.start()
	id := s.chat()
	other := document(t, "deploy/prometheus/prometheus.yml").Get("scrape_configs.0.static_configs.0.targets.1").Str
	await(t, "the record on the second replica", func() bool {
		status, _ := getWith(second.admin+"/api/v1/requests/"+id, other, tokens[0])
		return status == http.StatusOK
	})
	is(t, "a warning about the key", new(strings.Contains(second.log(), "--fingerprint-key")), false)
	target := document(t, "deploy/prometheus/prometheus.yml").Get("scrape_configs.0.static_configs.0.targets.0").Str
	wantStatus(t, http.StatusOK, s.admin+"/metrics", target, tokens[0])
	wantStatus(t, http.StatusUnauthorized, s.admin+"/metrics", target, "")
	wantStatus(t, http.StatusForbidden, s.baseURL+"/models", "other.example", "")
	wantStatus(t, http.StatusOK, s.admin+regexp.MustCompile(`HEALTHCHECK.*127.0.0.1:8401(.*)"`).FindStringSubmatch(deployed("deploy/Dockerfile"))[1], "", "")

	// As the manual has it, inside the proxy's container.
	succeed(t, exactly(t, strings.ReplaceAll("replay capacity --contexts 256 --concurrency 1 --requests 1 --output-tokens 8 --server "+s.admin, " ", "\n"), variables).Cmd)
	s.terminate()
	_, traces := exported.Load("/v1/traces")
	if _, metrics := exported.Load("/v1/metrics"); !traces || metrics {
		t.Errorf("traces were sent: %v; metrics, which this Collector has no pipeline for: %v", traces, metrics)
	}
}

func TestTheComposeFileWarnsOfAnEngineThatAContainerMayNotReach(t *testing.T) {
	step := document(t, "docker-compose.yml").Get("services.init")
	is(t, "what it is told", new(step.Get("environment.UPSTREAM").Str), "${STREAMGAUGE_UPSTREAM:-}")
	for upstream, want := range map[string]struct{ otherName, otherListener bool }{
		"":                                 {},
		"http://gpu-host:8000":             {},
		"http://10.127.0.1:8000":           {},
		"http://host.docker.internal:8000": {otherListener: true},
		"127.0.0.1:8000":                   {true, true},
		"gpu=http://localhost":             {true, true},
		"http://[::1]:8000/v1":             {true, true},
	} {
		args := strings.Split(rewrite(t, words(step.Get("command")), "/secrets", t.TempDir(), "$$", "$"), "\n")
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = append(os.Environ(), "UPSTREAM="+upstream)
		said := succeed(t, cmd)
		is(t, upstream+": advice on the name", new(strings.Contains(said, "use host.docker.internal")), want.otherName)
		is(t, upstream+": advice on the listener", new(strings.Contains(said, "--host 172.17.0.1")), want.otherListener)
	}
}

func TestDockerComposeAcceptsTheFileAndOneVariableChoosesTheEngine(t *testing.T) {
	program := fromEnvironment(t, "DOCKER_COMPOSE")
	for given, want := range map[string]string{"": "simulated=http://sim:8402", "http://host.docker.internal:8000": "http://host.docker.internal:8000"} {
		cmd := exec.Command(program, "--file", "../../../docker-compose.yml", "--env-file", os.DevNull, "config", "--format", "json")
		cmd.Env = []string{"HOME=" + t.TempDir(), "STREAMGAUGE_UPSTREAM=" + given}
		out := succeed(t, cmd)
		is(t, "only JSON and no warning", new(gjson.Valid(out)), true)
		is(t, "the upstream", new(gjson.Get(out, "services.streamgauge.environment.STREAMGAUGE_UPSTREAM").Str), want)
		is(t, "the second replica's", new(gjson.Get(out, "services.streamgauge-2.environment.STREAMGAUGE_UPSTREAM").Str), want)
		is(t, "its volume", new(gjson.Get(out, "services.streamgauge-2.volumes.0.source").Str), "data-2")
	}
}

func TestDeployedFilesParsePinImagesAndPublishOnLoopback(t *testing.T) {
	text := deployed("docker-compose.yml")
	must(0, fs.WalkDir(os.DirFS("../../.."), "deploy", func(path string, entry fs.DirEntry, err error) error {
		if slices.Contains([]string{".json", ".yml", ".yaml"}, filepath.Ext(path)) {
			document(t, path)
		}
		if err == nil && !entry.IsDir() {
			text += deployed(path)
		}
		return err
	}))
	images := regexp.MustCompile(`(?m)^(?: +image:|FROM(?: --\S+)?) (\S+)`).FindAllStringSubmatch(text, -1)
	is(t, "images were found", new(len(images) > 0), true)
	for _, image := range images {
		if !regexp.MustCompile(`:v?\d+\.\d+\.\d+|^streamgauge:local$`).MatchString(image[1]) {
			t.Errorf("%s is not pinned", image[1])
		}
	}
	services := document(t, "docker-compose.yml").Get("services.@values")
	for _, port := range some(t, services.Get("#.ports|@flatten")) {
		if !strings.HasPrefix(port.Str, "127.0.0.1:") {
			t.Errorf("%s is published beyond loopback", port)
		}
	}
	for _, volume := range some(t, services.Get(`#.volumes|@flatten|#(%"./*")#`)) {
		source, _, _ := strings.Cut(volume.Str, ":")
		if _, err := os.Stat("../../../" + source); err != nil {
			t.Error(err)
		}
	}
}

func TestTheImagesBuildContextHasEveryPackage(t *testing.T) {
	const module = "github.com/streamgauge/streamgauge/"
	for path := range strings.FieldsSeq(succeed(t, exec.Command("go", "list", "-buildvcs=false", "-deps", "../../../cmd/streamgauge"))) {
		top, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
		if strings.HasPrefix(path, module) && !strings.Contains(deployed(".dockerignore"), "\n!"+top+"\n") {
			t.Errorf(".dockerignore leaves out %s", path)
		}
	}
}

func TestTheCollectorsConfigurationIsValid(t *testing.T) {
	succeed(t, exec.Command(fromEnvironment(t, "COLLECTOR"), "validate", "--config", "../../../deploy/collector.yaml"))
}

func TestTheSidecarsArgumentsAndProbesWork(t *testing.T) {
	container := document(t, "deploy/kubernetes/sidecar.yaml").Get(`spec.template.spec.containers.#(name=="streamgauge")`)
	variables := imageVariables() + "\nOTEL_EXPORTER_PROMETHEUS_PORT=0"
	for _, variable := range some(t, container.Get("env")) {
		variables += "\n" + variable.Get("name").Str + "=" + variable.Get("value").Str + variable.Get("valueFrom.secretKeyRef.key").Str
	}
	s := exactly(t, rewrite(t, words(container.Get("args")), "127.0.0.1:8000", simulated(t), ":8400", "127.0.0.1:0", ":8401", "127.0.0.1:0"),
		rewrite(t, variables, "0.0.0.0", "127.0.0.1", "=/data", "="+t.TempDir()))
	s.start()
	s.chat()
	ports := map[string]string{"http": strings.TrimSuffix(s.baseURL, "/v1"), "admin": s.admin}
	for _, probe := range some(t, container.Get("[livenessProbe.httpGet,readinessProbe.httpGet]")) {
		wantStatus(t, http.StatusOK, ports[probe.Get("port").Str]+probe.Get("path").Str, "", "")
	}
	wantStatus(t, http.StatusOK, s.awaitLog(`metrics_url":"(.+?)"`), "", "")
	wantStatus(t, http.StatusUnauthorized, s.admin+"/metrics", "", "")
}

func TestTheSystemdUnit(t *testing.T) {
	unit := rewrite(t, deployed("deploy/systemd/streamgauge.service"), "/usr/local/bin/streamgauge", must(build()), "/var/lib/streamgauge", t.TempDir())
	s := exactly(t, strings.ReplaceAll(regexp.MustCompile(`(?m)^ExecStart=\S+ (.+)`).FindStringSubmatch(unit)[1], " ", "\n"),
		"STREAMGAUGE_LISTEN=127.0.0.1:0\nSTREAMGAUGE_ADMIN=127.0.0.1:0\nSTREAMGAUGE_UPSTREAM="+simulated(t))
	s.start()
	s.record(s.chat())
	t.Run("verify", func(t *testing.T) {
		if _, err := exec.LookPath("systemd-analyze"); err != nil {
			t.Skip("there is no systemd-analyze")
		}
		// A misspelt key is only a warning.
		if out := succeed(t, exec.Command("systemd-analyze", "verify", writeFile(t, "streamgauge.service", unit))); strings.Contains(out, "streamgauge.service") {
			t.Error(out)
		}
	})
}
