package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/internal/test/testrecord"
	"github.com/streamgauge/streamgauge/meter"
)

// served times some work on a fresh proxy with two upstreams, and then stops that.
func (s *strained) served(ctx context.Context, work func(*process) error, flags ...string) (cost, error) {
	proxy, err := s.startProxyTo(ctx, s.engine, s.engine, append(flags, "--upstream", "second="+s.engine)...)
	if err != nil {
		return cost{}, err
	}
	began, peak := time.Now(), watchPeak(proxy.cmd.Process.Pid)
	err = work(proxy)
	got := cost{time.Since(began), peak()}
	proxy.stop()
	return got, err
}

// watchPeak follows the most memory that a process has had, in MB. What wait4 reports would include its parent's.
func watchPeak(pid int) (end func() float64) {
	var peak uint64
	read := func() {
		if proc, err := procfs.NewProc(pid); err == nil {
			status, _ := proc.NewStatus() // it may have ended
			peak = max(peak, status.VmHWM)
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			read()
		}
	})
	return func() float64 {
		stop()
		watching.Wait()
		read()
		return float64(peak) / 1e6
	}
}

// command times one that is to end with a code, and to print some text.
func (s *strained) command(ctx context.Context, code int, says string, args ...string) (cost, error) {
	cmd, began := exec.CommandContext(ctx, s.program, args...), time.Now()
	var out strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = withoutSettings(), &out, &out
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	peak := watchPeak(cmd.Process.Pid)
	_ = cmd.Wait() // the exit code tells
	got := cost{time.Since(began), peak()}
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(out.String(), says) {
		return got, fmt.Errorf("exit code %d without %q: %.300s", cmd.ProcessState.ExitCode(), says, &out)
	}
	return got, nil
}

// stalledUploads is timed until an ordinary request has been served beside them, and SIGTERM has been obeyed.
func (s *strained) stalledUploads(ctx context.Context) (cost, error) {
	return s.served(ctx, func(p *process) error {
		for range 163 * s.times {
			conn, err := net.Dial("tcp", p.address)
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }() // the proxy has closed it by then
			fmt.Fprint(conn, "POST /v1/chat/completions HTTP/1.1\r\n",
				"Host: localhost\r\nContent-Length: 60000000\r\n\r\n{")
		}
		if _, err := newClient(p.address).send(ctx, prompt(300_000, streamed), script{Chunks: 1}, nil); err != nil {
			return err
		}
		err := p.cmd.Process.Signal(syscall.SIGTERM)
		<-p.ended
		return err
	})
}

func (s *strained) hugeEvent(ctx context.Context) (cost, error) {
	event := flood{Head: `data: {"a":"`, Piece: strings.Repeat("x", 100), Times: 4_000_000 * s.times}
	return s.beforeAnother(ctx, prompt(100, streamedAsking), script{Flood: event}, meter.OutcomeTruncated)
}

func (s *strained) manyChoices(ctx context.Context) (cost, error) {
	event := flood{`data: {"choices":[`, `{"text":"ab"},`, "{}]}\n\ndata: [DONE]\n\n", 1_000_000 * s.times}
	return s.beforeAnother(ctx, prompt(100, streamedAsking), script{Flood: event}, meter.OutcomeOK)
}

func (s *strained) deepRequest(ctx context.Context) (cost, error) {
	levels := 1_000_000 * s.times
	body := `{"messages":[{"content":` + strings.Repeat("[", levels) + strings.Repeat("]", levels) + `}]}`
	return s.beforeAnother(ctx, []byte(body), script{}, meter.OutcomeOK)
}

// beforeAnother is timed until the record of an ordinary request after it can be read.
func (s *strained) beforeAnother(ctx context.Context, body []byte, answer script, want meter.Outcome) (cost, error) {
	return s.served(ctx, func(p *process) error {
		c := newClient(p.address)
		first, err := c.send(ctx, body, answer, nil)
		if err != nil {
			return err
		}
		second, err := c.send(ctx, prompt(100, notStreamed), script{}, nil)
		if err != nil {
			return err
		}
		var r meter.Record
		for _, id := range []string{second.id, first.id} {
			for p.ask("requests/"+id, &r) != nil && ctx.Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
		}
		if r.Outcome != want {
			return fmt.Errorf("its outcome is %s", r.Outcome)
		}
		return nil
	})
}

func (s *strained) endlessReply(ctx context.Context) (cost, error) {
	return s.command(ctx, 3, "obeys max_tokens", "replay", "capacity", "--model", "bench",
		"--upstream", s.engine+endlessPath, "--data-dir", filepath.Join(s.dir, "replay"))
}

const weekRecords = 1_000_000

// busyWeek has 50,000 conversations of four clients. At ten times it has 500,000,
// and every tenth record has one of 50,000 further names of a client and a model.
func (s *strained) busyWeek(ctx context.Context) (dir string, err error) {
	const week, kinds, batch = 7*24*time.Hour - time.Hour, 5003, 2000
	if s.week != "" {
		return s.week, nil
	}
	dir = filepath.Join(s.dir, fmt.Sprint("week-", s.times))
	st, err := store.Open(ctx, dir)
	if err != nil {
		return "", err
	}
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-week)
	pool, records := make([]meter.Record, kinds), make([]meter.Record, batch)
	for i := range pool {
		pool[i] = testrecord.Streamed(random, "", start)
	}
	for i := 0; i < weekRecords && err == nil; i++ {
		r := pool[i%kinds]
		r.ID, r.StartedAt = strconv.FormatUint(random.Uint64(), 36), start.Add(week/weekRecords*time.Duration(i))
		// Ten conversations go on at a time.
		r.ConversationID = new(fmt.Sprintf("%x", uint64(i/(200/s.times)*10+i%10)*0x9e3779b97f4a7c15))
		r.Client = new(fmt.Sprint("client-", random.IntN(4)))
		if s.times > 1 && i%10 == 0 {
			r.Client, r.Model = new(fmt.Sprint("client-", i/20)), new(fmt.Sprint("model-", i/20))
		}
		records[i%batch] = r
		if i%batch == batch-1 {
			err = st.Insert(ctx, records)
		}
	}
	s.week = dir
	return dir, errors.Join(err, st.Close())
}

func (s *strained) readWeek(ctx context.Context, args ...string) (cost, error) {
	dir, err := s.busyWeek(ctx)
	if err != nil {
		return cost{}, err
	}
	says := fmt.Sprintf(`"requests": %d,`, weekRecords)
	return s.command(ctx, 0, says, append(args, "--since", "7d", "--format", "json", "--data-dir", dir)...)
}

func (s *strained) summaryByConversation(ctx context.Context) (cost, error) {
	return s.readWeek(ctx, "summary", "--by", "conversation")
}

func (s *strained) explainWeek(ctx context.Context) (cost, error) { return s.readWeek(ctx, "explain") }

func (s *strained) forecastWeek(ctx context.Context) (cost, error) {
	dir, err := s.busyWeek(ctx)
	if err != nil {
		return cost{}, err
	}
	return s.command(ctx, 0, "What if", "forecast", "--since", "7d", "--data-dir", dir)
}

func (s *strained) askOfWeek(ctx context.Context, route string) (cost, error) {
	dir, err := s.busyWeek(ctx)
	if err != nil {
		return cost{}, err
	}
	return s.served(ctx, func(p *process) error {
		var answer struct{}
		for p.ask("status", &answer) != nil && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		return p.ask(route, &answer)
	}, "--data-dir", dir, "--retention-size", "0")
}

func (s *strained) servedSummary(ctx context.Context) (cost, error) {
	return s.askOfWeek(ctx, "summary?by=conversation")
}

func (s *strained) servedOverview(ctx context.Context) (cost, error) {
	return s.askOfWeek(ctx, "overview?since=7d&source=all")
}
