package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const scripts = "internal/test/e2e/testdata/engines/"

// An engine is a column of the table.
type engine struct {
	name, title   string
	pin           pin
	script, model string
	flags         []string
	// only is the one group of checks that suits it, if not all do.
	only string
}

// Agents set no temperature and Codex no length, so engines that can are told both.
var (
	llamaFlags = []string{"--temp", "0", "--predict", "256"}
	vllmFlags  = []string{"--override-generation-config", `{"temperature": 0, "max_new_tokens": 512}`}
	llamaPin   = pin{"llama.cpp", scripts + "common.sh"}
)

var engines = []engine{
	{
		name: "llama.cpp", title: "llama.cpp", pin: llamaPin,
		script: "start-llama-server", model: "smollm2", flags: llamaFlags,
	},
	{
		name: "llama.cpp-router", title: "llama.cpp router", pin: llamaPin,
		script: "start-llama-router", model: "smollm2", flags: llamaFlags,
	},
	{
		name: "llama.cpp-tools", title: "llama.cpp with tool calls", pin: llamaPin,
		script: "start-llama-server", model: "tiny", flags: llamaFlags,
		only: "libraries", // the scripted model calls one tool, which no agent has
	},
	{
		name: "vllm", title: "vLLM", pin: pin{"vllm", scripts + "vllm-cpu/requirements.txt"},
		script: "start-vllm", model: "smollm2", flags: append([]string{"--enable-per-request-metrics"}, vllmFlags...),
	},
	{
		name: "vllm-0.10", title: "vLLM", pin: pin{"vllm", scripts + "start-vllm-0.10"},
		script: "start-vllm-0.10", model: "smollm2", flags: vllmFlags,
	},
	{
		name: "sglang", title: "SGLang", pin: pin{"sglang", scripts + "sglang-cpu/requirements.txt"},
		script: "start-sglang", model: "smollm2",
	},
	{
		name: "ollama", title: "Ollama", pin: pin{"ollama", scripts + "start-ollama"},
		script: "start-ollama", model: "smollm2",
	},
}

func (e engine) names() []string { return []string{e.name} }

// start returns once the engine serves. The caller calls stop, also after an error.
func (e engine) start(ctx context.Context) (url string, stop func(), err error) {
	port, err := freePort()
	if err != nil {
		return "", func() {}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var output strings.Builder
	cmd := exec.CommandContext(ctx, scripts+e.script, append([]string{port}, e.flags...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "MODEL="+e.model), &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // so that it stops its own children
	cmd.WaitDelay = 30 * time.Second
	ended := make(chan struct{})
	var exit error
	go func() {
		exit = cmd.Run()
		close(ended)
	}()
	stop = func() {
		cancel()
		<-ended
	}

	url = "http://127.0.0.1:" + port
	deadline := time.After(30 * time.Minute) // the first start installs the engine and converts the model
	for !serves(url) {
		select {
		case <-ended:
			return "", stop, fmt.Errorf("%s\n%s ended before it served: %w", &output, e.script, exit)
		case <-deadline:
			cancel()
		case <-time.After(200 * time.Millisecond):
		}
	}
	return url, stop, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

func serves(url string) bool {
	client := http.Client{Timeout: 5 * time.Second}
	res, err := client.Get(url + "/v1/models")
	if err != nil {
		return false
	}
	defer res.Body.Close()
	return res.StatusCode == http.StatusOK
}
