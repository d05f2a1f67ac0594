package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// A process is an engine or a proxy that is listening.
type process struct {
	cmd     *exec.Cmd
	ended   chan struct{}
	address string
	// These are streamgauge's.
	admin, dataDir string
	// gateway marks one that writes each event anew, and cannot carry many streams.
	gateway bool
	key     string // if it wants one
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (b *bench) start(ctx context.Context, cmd *exec.Cmd, address string) (*process, error) {
	log, err := os.CreateTemp(b.dir, "log")
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // the process has its own
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w: install it, or give its path with its flag", err)
	}
	p := &process{cmd: cmd, address: address, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // stop ends it by a signal
		close(p.ended)
	}()
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			return p, conn.Close()
		}
		select {
		case <-p.ended:
			said, _ := os.ReadFile(log.Name())
			return nil, fmt.Errorf("%s ended: %s", cmd.Path, said)
		case <-ctx.Done():
			p.stop()
			return nil, ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (p *process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGKILL) // it may have ended
	<-p.ended
}

// startEngine takes a new address unless it is given one.
func (b *bench) startEngine(ctx context.Context, address string) (*process, error) {
	self, err := os.Executable()
	if err == nil && address == "" {
		address, err = freeAddress()
	}
	if err != nil {
		return nil, err
	}
	return b.start(ctx, exec.Command(self, "engine", address), address)
}

func (b *bench) startProxy(ctx context.Context, engine string) (*process, error) {
	return b.startProxyTo(ctx, engine, engine)
}

// startProxyTo has the store, explain, the log, metrics, spans and --ask-usage on.
func (b *bench) startProxyTo(ctx context.Context, engine, collector string, flags ...string) (*process, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	admin, err := freeAddress()
	if err != nil {
		return nil, err
	}
	name := rand.Text()
	cmd := exec.Command(b.program, "serve", "--upstream", engine, "--listen", address, "--admin", admin, "--ask-usage",
		"--data-dir", filepath.Join(b.dir, name), "--redis", b.redis, "--redis-prefix", "streamgauge-bench:"+name+":")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Env = append(withoutSettings(), "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+collector)
	p, err := b.start(ctx, cmd, address)
	if err == nil {
		p.admin, p.dataDir = "http://"+admin, filepath.Join(b.dir, name)
	}
	return p, err
}

// withoutSettings is the environment, less what would change the program's behaviour.
func withoutSettings() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "STREAMGAUGE_") || strings.HasPrefix(variable, "OTEL_")
	})
}

// footprint is what a process has used and holds.
type footprint struct {
	cpu         time.Duration // user and system
	residentKiB float64
	descriptors int
}

func (p *process) footprint() (f footprint, err error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return f, fmt.Errorf("this needs Linux's /proc: %w", err)
	}
	stat, err := proc.Stat()
	if err == nil {
		f.descriptors, err = proc.FileDescriptorsLen()
	}
	f.cpu = time.Duration(stat.CPUTime() * float64(time.Second))
	f.residentKiB = float64(stat.ResidentMemory()) / 1024
	return f, err
}
