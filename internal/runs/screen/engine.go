// Package screen starts and stops the engines of a plan file's configurations,
// and remembers how far a screening got.
package screen

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input/secret"
	"github.com/streamgauge/streamgauge/internal/runs/planfile"
)

// stopPatience is how long an engine gets to free its GPU by itself.
var stopPatience = 30 * time.Second

// killPatience is how long killed processes get to go.
const killPatience = 10 * time.Second

// Engine is a configuration's process, with all that it starts.
type Engine struct {
	URL string

	cmd     *exec.Cmd
	output  *tail
	exited  chan struct{}
	exitErr error
	dismiss func()
}

// Start runs the command in dir and waits until the engine is healthy. On an
// error nothing is left running. Ending hurry cuts any wait for a stop short.
func Start(ctx, hurry context.Context, c planfile.Configuration, dir string) (*Engine, error) {
	e := &Engine{output: &tail{secrets: secretsOf(c)}, exited: make(chan struct{})}
	base, err := addressOf(ctx, c)
	if err != nil {
		return nil, err
	}
	e.URL = base.String()
	placed := words(c)
	for i := range placed {
		placed[i] = strings.ReplaceAll(placed[i], planfile.PortMark, base.Port())
	}
	variables, arguments := placed[:len(c.Env)], placed[len(c.Env):]
	e.cmd = exec.Command(arguments[0], arguments[1:]...)
	e.cmd.Dir = dir
	e.cmd.Env = append(e.cmd.Environ(), variables...)
	// Its workers may hold the pipe after it has gone.
	e.cmd.Stdout, e.cmd.Stderr, e.cmd.WaitDelay = e.output, e.output, time.Second
	isolate(e.cmd)
	if err := e.cmd.Start(); err != nil {
		// A whole command line may have been taken for the program's name.
		return nil, errors.New(secret.Hide(err.Error(), e.output.secrets))
	}
	e.dismiss = guard(e.cmd.Process)
	go func() {
		defer close(e.exited)
		if e.exitErr = e.cmd.Wait(); errors.Is(e.exitErr, exec.ErrWaitDelay) {
			e.exitErr = nil
		}
	}()
	if err := e.awaitHealth(ctx, c.StartupTimeout); err != nil {
		return nil, errors.Join(err, e.Stop(hurry))
	}
	return e, nil
}

// addressOf returns where the engine is to answer, and where nothing does yet.
func addressOf(ctx context.Context, c planfile.Configuration) (*url.URL, error) {
	if c.URL == "" {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		return &url.URL{Scheme: "http", Host: free.Addr().String()}, free.Close()
	}
	base, err := engine.ParseURL(c.URL)
	if err != nil {
		return nil, err
	}
	// An engine that is loading or busy holds its port without answering.
	dialer := net.Dialer{Timeout: 5 * time.Second}
	if taken, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(base.Hostname(), cmp.Or(base.Port(), base.Scheme))); err == nil {
		_ = taken.Close() // nothing was sent
		return nil, fmt.Errorf("something else already listens at %s: stop it, or it would be measured instead", base)
	}
	return base, ctx.Err()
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
func get(ctx context.Context, address string) (status int) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0
	}
	// This carries no key. The runs check the certificate, with --upstream-ca.
	res, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}).RoundTrip(req)
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	return res.StatusCode
}

func (e *Engine) ended() bool {
	select {
	case <-e.exited:
		return true
	default:
		return false
	}
}

// Died says how the engine ended by itself, and is nil if it runs on for so long.
func (e *Engine) Died(patience time.Duration) error {
	// Its port closes a moment before its end is known.
	select {
	case <-e.exited:
	case <-time.After(patience):
		return nil
	}
	return fmt.Errorf("the engine ended (%s)%s", e.cmd.ProcessState, e.output.quote())
}

// Stop asks the engine to end, and then kills whatever is left of it.
func (e *Engine) Stop(hurry context.Context) error {
	defer e.dismiss()
	if signalAll(e.cmd.Process, false); e.awaitEnd(hurry, stopPatience) {
		return nil
	}
	// The next engine needs the memory and the port that these hold.
	if signalAll(e.cmd.Process, true); !e.awaitEnd(context.WithoutCancel(hurry), killPatience) && !e.ended() {
		return fmt.Errorf("the engine could not be stopped: end process %d yourself", e.cmd.Process.Pid)
	}
	return nil
}

func (e *Engine) awaitEnd(ctx context.Context, patience time.Duration) bool {
	for deadline := time.Now().Add(patience); !e.ended() || workersLeft(e.cmd.Process); time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}
