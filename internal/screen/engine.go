// Package screen starts and stops the engines of a plan file's configurations,
// and remembers how far a screening got.
package screen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/planfile"
)

// stopPatience is how long an engine gets to free its GPU by itself.
const stopPatience = 30 * time.Second

// Engine is a configuration's process, with all that it starts.
type Engine struct {
	URL string

	cmd     *exec.Cmd
	output  *tail
	exited  chan struct{}
	exitErr error
}

// Start runs the command in dir and waits until the engine is healthy. On an
// error nothing is left running. Ending hurry cuts any wait for a stop short.
func Start(ctx, hurry context.Context, c planfile.Configuration, dir string) (*Engine, error) {
	e := &Engine{output: &tail{secrets: secretsOf(c)}, exited: make(chan struct{})}
	arguments, err := e.place(c)
	if err != nil {
		return nil, err
	}
	if status := get(ctx, e.URL+"/health"); status != 0 {
		return nil, fmt.Errorf("something else already answers at %s: stop it, or it would be measured instead", e.URL)
	}
	e.cmd = exec.Command(arguments[0], arguments[1:]...)
	e.cmd.Dir, e.cmd.Env = dir, os.Environ()
	for name, value := range c.Env {
		e.cmd.Env = append(e.cmd.Env, name+"="+value)
	}
	// Its workers may hold the pipe after it has gone.
	e.cmd.Stdout, e.cmd.Stderr, e.cmd.WaitDelay = e.output, e.output, time.Second
	if err := e.launch(); err != nil {
		return nil, err
	}
	if err := e.awaitHealth(ctx, c.StartupTimeout); err != nil {
		e.Stop(hurry)
		return nil, err
	}
	return e, nil
}

// place sets the URL, and returns the command with its port.
func (e *Engine) place(c planfile.Configuration) ([]string, error) {
	if c.URL != "" {
		base, err := engine.ParseURL(c.URL)
		if err != nil {
			return nil, err
		}
		e.URL = base.String()
		return c.Command, nil
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	e.URL = "http://" + free.Addr().String()
	var arguments []string
	for _, argument := range c.Command {
		arguments = append(arguments, strings.ReplaceAll(argument, planfile.PortMark, fmt.Sprint(free.Addr().(*net.TCPAddr).Port)))
	}
	return arguments, free.Close()
}

func (e *Engine) launch() error {
	isolate(e.cmd)
	started := make(chan error)
	go func() {
		// Linux ties a child's life to the thread that started it.
		runtime.LockOSThread()
		defer close(e.exited)
		err := e.cmd.Start()
		if started <- err; err == nil {
			e.exitErr = e.cmd.Wait()
		}
	}()
	return <-started
}

func (e *Engine) awaitHealth(ctx context.Context, timeout time.Duration) error {
	deadline := time.After(timeout)
	for {
		status := get(ctx, e.URL+"/health")
		if status == http.StatusNotFound { // Ollama has none
			status = get(ctx, e.URL+"/v1/models")
		}
		if status == http.StatusOK || status == http.StatusUnauthorized {
			return nil
		}
		select {
		case <-e.exited:
			ending := cmp.Or(e.exitErr, errors.New("exit status 0; it must stay in the foreground"))
			return fmt.Errorf("it ended before it was healthy (%w)%s", ending, e.output.quote())
		case <-deadline:
			return fmt.Errorf("it was not healthy at %s within %s; raise startup_timeout if it is just slow%s", e.URL, timeout, e.output.quote())
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// get returns 0 if nothing answers.
func get(ctx context.Context, url string) (status int) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0
	}
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	return res.StatusCode
}

// Stop asks the engine to end, and then kills whatever is left of it.
func (e *Engine) Stop(hurry context.Context) {
	hurry, cancel := context.WithTimeout(hurry, stopPatience)
	defer cancel()
	signalAll(e.cmd.Process, false)
	for anyLeft(e.cmd.Process, e.exited) && hurry.Err() == nil {
		time.Sleep(20 * time.Millisecond)
	}
	if anyLeft(e.cmd.Process, e.exited) {
		signalAll(e.cmd.Process, true)
	}
	<-e.exited
}
