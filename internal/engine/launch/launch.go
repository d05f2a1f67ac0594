// Package launch starts an engine, waits until it answers, and stops it with all that it started.
package launch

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
)

// stopPatience is how long an engine gets to free its GPU by itself.
var stopPatience = 30 * time.Second

// killPatience is how long killed processes get to go.
const killPatience = 10 * time.Second

// PortMark stands for a free port in a command or its variables.
const PortMark = "{port}"

// Command is how an engine is started.
type Command struct {
	// Args are a program and its arguments. No shell reads them.
	Args []string
	Env  map[string]string
	Dir  string
	// URL is where it will answer. Empty means a free port, in place of [PortMark].
	URL            string
	StartupTimeout time.Duration
}

// Process is a running engine, with all that it starts.
type Process struct {
	URL string

	cmd     *exec.Cmd
	output  *tail
	exited  chan struct{}
	exitErr error
	dismiss func()
}

// Start runs the command and waits until the engine is healthy. On an
// error nothing is left running. Ending force cuts any wait for a stop short.
func Start(ctx, force context.Context, c Command) (*Process, error) {
	p := &Process{output: &tail{secrets: c.Secrets()}, exited: make(chan struct{})}
	base, err := addressOf(ctx, c)
	if err != nil {
		return nil, err
	}
	p.URL = base.String()
	placed := words(c)
	for i := range placed {
		placed[i] = strings.ReplaceAll(placed[i], PortMark, base.Port())
	}
	variables, arguments := placed[:len(c.Env)], placed[len(c.Env):]
	p.cmd = exec.Command(arguments[0], arguments[1:]...)
	p.cmd.Dir = c.Dir
	p.cmd.Env = append(p.cmd.Environ(), variables...)
	// Its workers may hold the pipe after it has gone.
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = p.output, p.output, time.Second
	isolate(p.cmd)
	if err := p.cmd.Start(); err != nil {
		// A whole command line may have been taken for the program's name.
		return nil, errors.New(secret.Hide(err.Error(), p.output.secrets))
	}
	p.dismiss = guard(p.cmd.Process)
	go func() {
		defer close(p.exited)
		if err := p.cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			p.exitErr = err
		}
	}()
	if err := p.awaitHealth(ctx, c.StartupTimeout); err != nil {
		return nil, errors.Join(err, p.Stop(force))
	}
	return p, nil
}

// addressOf returns where the engine is to answer, and where nothing does yet.
func addressOf(ctx context.Context, c Command) (*url.URL, error) {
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
	address := net.JoinHostPort(base.Hostname(), cmp.Or(base.Port(), base.Scheme))
	if taken, err := dialer.DialContext(ctx, "tcp", address); err == nil {
		_ = taken.Close() // nothing was sent
		return nil, fmt.Errorf("something else already listens at %s: stop it, or it would be measured instead", base)
	}
	return base, ctx.Err()
}

func (p *Process) awaitHealth(ctx context.Context, timeout time.Duration) error {
	deadline := time.After(timeout)
	for {
		status := get(ctx, p.URL+"/health")
		if status == http.StatusNotFound { // Ollama has none
			status = get(ctx, p.URL+"/v1/models")
		}
		if status == http.StatusOK || status == http.StatusUnauthorized {
			return nil
		}
		select {
		case <-p.exited:
			ending := cmp.Or(p.exitErr, errors.New("exit status 0; it must stay in the foreground"))
			return fmt.Errorf("it ended before it was healthy (%w)%s", ending, p.output.quote())
		case <-deadline:
			return fmt.Errorf("it was not healthy at %s within %s; raise startup_timeout if it is just slow%s",
				p.URL, timeout, p.output.quote())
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
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	res, err := transport.RoundTrip(req)
	if err != nil {
		return 0
	}
	defer res.Body.Close()
	return res.StatusCode
}

func (p *Process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Died says how the engine ended by itself, and is nil if it runs on for so long.
func (p *Process) Died(patience time.Duration) error {
	// Its port closes a moment before its end is known.
	select {
	case <-p.exited:
	case <-time.After(patience):
		return nil
	}
	return fmt.Errorf("the engine ended (%s)%s", p.cmd.ProcessState, p.output.quote())
}

// Stop asks the engine to end, and then kills whatever is left of it.
func (p *Process) Stop(force context.Context) error {
	defer p.dismiss()
	signalAll(p.cmd.Process, false)
	if p.awaitEnd(force, stopPatience) {
		return nil
	}
	// The next engine needs the memory and the port that these hold.
	signalAll(p.cmd.Process, true)
	if !p.awaitEnd(context.WithoutCancel(force), killPatience) && !p.ended() {
		return fmt.Errorf("the engine could not be stopped: end process %d yourself", p.cmd.Process.Pid)
	}
	return nil
}

func (p *Process) awaitEnd(ctx context.Context, patience time.Duration) bool {
	deadline := time.Now().Add(patience)
	for !p.ended() || workersLeft(p.cmd.Process) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(20 * time.Millisecond)
	}
	return true
}
