package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/streamgauge/streamgauge/meter"
)

// A habit is how some clients and their engine behave.
type habit struct {
	name        string
	clients     int
	promptBytes int
	script      script
	pause       time.Duration
	after       func(events int) error
	want        meter.Outcome
}

var habits = []habit{
	{"ordinary", 60, 8000, script{Chunks: 50, Reasoning: 10, Gap: tokenGap, Uneven: true}, 0, nil, meter.OutcomeOK},
	{"not streamed", 2, 2000, script{}, 100 * time.Millisecond, nil, meter.OutcomeOK},
	{"large prompt", 1, 2_000_000, script{Chunks: 10, Gap: tokenGap}, time.Second, nil, meter.OutcomeOK},
	// It is sent more than the sockets between can hold.
	{"slow reader", 4, 2000, script{Chunks: 100, Padding: 128 << 10}, 0, func(events int) error {
		time.Sleep(time.Duration(events%10/9) * 300 * time.Millisecond)
		return nil
	}, meter.OutcomeOK},
	{"disconnect", 10, 2000, script{Chunks: 10_000, Gap: tokenGap}, 0, func(int) error {
		if rand.N(25) == 0 {
			return errLeft
		}
		return nil
	}, meter.OutcomeClientAbort},
	{"cut stream", 5, 2000, script{Chunks: 25, Gap: tokenGap, Cut: true}, 0, nil, meter.OutcomeTruncated},
	{"8 MiB event", 1, 2000, script{Chunks: 1, Padding: 8 << 20}, 3 * time.Second, nil, meter.OutcomeOK},
	{"24 MiB event", 1, 2000, script{Chunks: 1, Padding: 24 << 20}, 7 * time.Second, nil, meter.OutcomeOK},
}

// A visit is one request of the soak, as its client saw it.
type visit struct {
	habit        *habit
	id           string
	status       int
	began, ended time.Time
	err          error
	done         bool
}

type outage struct{ from, to time.Time }

func (b *bench) soak(ctx context.Context, _ []string) error {
	engine, err := b.startEngine(ctx, "")
	if err != nil {
		return err
	}
	defer func() { engine.stop() }()
	proxy, err := b.startProxy(ctx, engine.address)
	if err != nil {
		return err
	}
	defer proxy.stop()

	c, end := newClient(proxy.address), time.Now().Add(b.duration)
	var mu sync.Mutex
	var visits []visit
	var outages []outage
	var vitals []vital
	group, running := errgroup.WithContext(ctx)
	for i := range habits {
		group.Go(func() error {
			return staggered(running, habits[i].clients, time.Second, func(ctx context.Context) error {
				for first := true; (first || time.Now().Before(end)) && ctx.Err() == nil; first = false {
					v := habits[i].visit(ctx, c)
					mu.Lock()
					visits = append(visits, v)
					mu.Unlock()
				}
				return ctx.Err()
			})
		})
	}
	group.Go(func() error {
		for every := max(b.duration/10, 2*time.Second); time.Until(end) > every && wait(running, every); {
			from := time.Now()
			engine.stop()
			time.Sleep(500 * time.Millisecond)
			next, err := b.startEngine(running, engine.address)
			if err != nil {
				return err
			}
			engine, outages = next, append(outages, outage{from, time.Now()})
		}
		return nil
	})
	group.Go(func() (err error) {
		vitals, err = proxy.watch(running, b.duration)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	records, err := proxy.records(len(visits))
	if err != nil {
		return err
	}
	c.transport.CloseIdleConnections()
	return errors.Join(b.judgeVisits(visits, records, outages), b.judgeVitals(ctx, proxy, vitals))
}

func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (h *habit) visit(ctx context.Context, c client) visit {
	settings := []string{streamed, streamedAsking}[rand.N(2)]
	if h.script.Chunks == 0 {
		settings = notStreamed
	}
	body := prompt(h.promptBytes, settings)
	r, err := c.send(ctx, body, h.script, h.after)
	if err == nil && settings == streamedAsking && r.request != crc32.ChecksumIEEE(body) {
		err = fmt.Errorf("%w: the engine got another body", errHarmed)
	}
	v := visit{h, r.id, r.status, r.began, time.Now(), err, r.done}
	if r.status != http.StatusOK {
		wait(ctx, 100*time.Millisecond)
	}
	wait(ctx, h.pause)
	return v
}

// rightOutcomes gives those that fit what the client saw. It is empty for a request that was harmed.
func (v visit) rightOutcomes(outages []outage) []meter.Outcome {
	restarted := slices.ContainsFunc(outages, func(o outage) bool { return v.ended.After(o.from) && v.began.Before(o.to) })
	left := errors.Is(v.err, errLeft)
	switch {
	case errors.Is(v.err, errHarmed), v.err == nil && v.habit.want != meter.OutcomeOK:
	case v.err == nil, v.done && restarted: // the engine may die between its last event and the body's end
		return []meter.Outcome{meter.OutcomeOK}
	case left && restarted: // either end may have gone first
		return []meter.Outcome{meter.OutcomeClientAbort, meter.OutcomeTruncated}
	case left:
		return []meter.Outcome{meter.OutcomeClientAbort}
	case v.status == http.StatusOK && (restarted || v.habit.script.Cut):
		return []meter.Outcome{meter.OutcomeTruncated}
	case v.status == http.StatusBadGateway && restarted:
		return []meter.Outcome{meter.OutcomeUpstreamError}
	}
	return nil
}

func (b *bench) judgeVisits(visits []visit, records map[string]*meter.Record, outages []outage) (first error) {
	outcomes, harmed, misjudged := map[string]map[meter.Outcome]int{}, 0, 0
	for _, v := range visits {
		right, record := v.rightOutcomes(outages), cmp.Or(records[v.id], &meter.Record{Outcome: "no record"})
		delete(records, v.id) // so that no two requests can share one
		if outcomes[v.habit.name] == nil {
			outcomes[v.habit.name] = map[meter.Outcome]int{}
		}
		if outcomes[v.habit.name][record.Outcome]++; len(right) == 0 {
			harmed, first = harmed+1, cmp.Or(first, fmt.Errorf("a request (%s) was harmed: status %d, %w", v.habit.name, v.status, v.err))
		} else if !slices.Contains(right, record.Outcome) {
			misjudged, first = misjudged+1, cmp.Or(first, fmt.Errorf("a request (%s) is %s, not %s", v.habit.name, record.Outcome, right))
		}
	}
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	for _, h := range habits {
		fmt.Fprint(table, h.name, "\t")
		for _, outcome := range slices.Sorted(maps.Keys(outcomes[h.name])) {
			fmt.Fprintf(table, "%d %s  ", outcomes[h.name][outcome], outcome)
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "%d requests and %d engine restarts in %s: %d harmed, %d with no record or a wrong outcome.\n\n",
		len(visits), len(outages), b.duration, harmed, misjudged)
	return errors.Join(first, table.Flush())
}
