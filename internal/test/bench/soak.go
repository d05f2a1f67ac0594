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

// A behaviour is how some clients and their engine behave.
type behaviour struct {
	name        string
	clients     int
	promptBytes int
	script      script
	pause       time.Duration
	after       func(events int) error
	want        meter.Outcome
}

var behaviours = []behaviour{
	{
		name: "ordinary", clients: 60, promptBytes: 8000, want: meter.OutcomeOK,
		script: script{Chunks: 50, Reasoning: 10, Gap: tokenGap, Uneven: true},
	},
	{name: "not streamed", clients: 2, promptBytes: 2000, want: meter.OutcomeOK, pause: 100 * time.Millisecond},
	{
		name: "large prompt", clients: 1, promptBytes: 2_000_000, want: meter.OutcomeOK,
		script: script{Chunks: 10, Gap: tokenGap}, pause: time.Second,
	},
	{
		// It is sent more than the sockets between can hold.
		name: "slow reader", clients: 4, promptBytes: 2000, want: meter.OutcomeOK,
		script: script{Chunks: 100, Padding: 128 << 10}, after: stallAtEveryTenth,
	},
	{
		name: "disconnect", clients: 10, promptBytes: 2000, want: meter.OutcomeClientAbort,
		script: script{Chunks: 10_000, Gap: tokenGap}, after: leaveAtRandom,
	},
	{
		name: "cut stream", clients: 5, promptBytes: 2000, want: meter.OutcomeTruncated,
		script: script{Chunks: 25, Gap: tokenGap, Cut: true},
	},
	{
		name: "8 MiB event", clients: 1, promptBytes: 2000, want: meter.OutcomeOK,
		script: script{Chunks: 1, Padding: 8 << 20}, pause: 3 * time.Second,
	},
	{
		name: "24 MiB event", clients: 1, promptBytes: 2000, want: meter.OutcomeOK,
		script: script{Chunks: 1, Padding: 24 << 20}, pause: 7 * time.Second,
	},
}

func stallAtEveryTenth(events int) error {
	if events%10 == 9 {
		time.Sleep(300 * time.Millisecond)
	}
	return nil
}

func leaveAtRandom(int) error {
	if rand.N(25) == 0 {
		return errLeft
	}
	return nil
}

// A soakRequest is one request of the soak, as its client saw it.
type soakRequest struct {
	behaviour    *behaviour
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
	// The records of an hour would pass the default size.
	proxy, err := b.startProxyTo(ctx, engine.address, engine.address, "--retention-size", "0")
	if err != nil {
		return err
	}
	defer proxy.stop()

	c := newClient(proxy.address)
	end := time.Now().Add(b.duration)
	var mu sync.Mutex
	var requests []soakRequest
	var outages []outage
	var vitals []vital
	group, running := errgroup.WithContext(ctx)
	for i := range behaviours {
		group.Go(func() error {
			return staggered(running, behaviours[i].clients, time.Second, func(ctx context.Context) error {
				for first := true; (first || time.Now().Before(end)) && ctx.Err() == nil; first = false {
					v := behaviours[i].send(ctx, c)
					mu.Lock()
					requests = append(requests, v)
					mu.Unlock()
				}
				return ctx.Err()
			})
		})
	}
	group.Go(func() error {
		every := max(b.duration/10, 2*time.Second)
		for time.Until(end) > every {
			wait(running, every)
			if running.Err() != nil {
				return nil //nolint:nilerr // whatever ended the soak reports it
			}
			from := time.Now()
			engine.stop()
			time.Sleep(500 * time.Millisecond)
			next, err := b.startEngine(running, engine.address)
			if err != nil {
				return err
			}
			engine = next
			outages = append(outages, outage{from, time.Now()})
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
	incomplete := proxy.awaitRecords(len(requests)) // which must not cost the figures of a long run
	records, err := proxy.storedRecords()
	if err != nil {
		return err
	}
	c.transport.CloseIdleConnections()
	return errors.Join(incomplete, b.judgeRequests(requests, records, outages), b.judgeVitals(ctx, proxy, vitals))
}

func wait(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func (h *behaviour) send(ctx context.Context, c client) soakRequest {
	settings := []string{streamed, streamedAsking}[rand.N(2)]
	if h.script.Chunks == 0 {
		settings = notStreamed
	}
	body := prompt(h.promptBytes, settings)
	r, err := c.send(ctx, body, h.script, h.after)
	if err == nil && settings == streamedAsking && r.request != crc32.ChecksumIEEE(body) {
		err = fmt.Errorf("%w: the engine got another body", errHarmed)
	}
	v := soakRequest{
		behaviour: h,
		id:        r.id,
		status:    r.status,
		began:     r.began,
		ended:     time.Now(),
		err:       err,
		done:      r.done,
	}
	if r.status != http.StatusOK {
		wait(ctx, 100*time.Millisecond)
	}
	wait(ctx, h.pause)
	return v
}

// rightOutcomes gives those that fit what the client saw. It is empty for a request that was harmed.
func (v soakRequest) rightOutcomes(outages []outage) []meter.Outcome {
	restarted := slices.ContainsFunc(outages, func(o outage) bool {
		return v.ended.After(o.from) && v.began.Before(o.to)
	})
	left := errors.Is(v.err, errLeft)
	switch {
	case errors.Is(v.err, errHarmed), v.err == nil && v.behaviour.want != meter.OutcomeOK:
	case v.err == nil, v.done && restarted: // the engine may die between its last event and the body's end
		return []meter.Outcome{meter.OutcomeOK}
	case left && restarted: // either end may have gone first
		return []meter.Outcome{meter.OutcomeClientAbort, meter.OutcomeTruncated}
	case left:
		return []meter.Outcome{meter.OutcomeClientAbort}
	case v.status == http.StatusOK && (restarted || v.behaviour.script.Cut):
		return []meter.Outcome{meter.OutcomeTruncated}
	case v.status == http.StatusBadGateway && restarted:
		return []meter.Outcome{meter.OutcomeUpstreamError}
	}
	return nil
}

func (b *bench) judgeRequests(
	requests []soakRequest, records map[string]*meter.Record, outages []outage,
) (first error) {
	outcomes := map[string]map[meter.Outcome]int{}
	harmed := 0
	misjudged := 0
	for _, v := range requests {
		right := v.rightOutcomes(outages)
		record := cmp.Or(records[v.id], &meter.Record{Outcome: "no record"})
		delete(records, v.id) // so that no two requests can share one
		if outcomes[v.behaviour.name] == nil {
			outcomes[v.behaviour.name] = map[meter.Outcome]int{}
		}
		outcomes[v.behaviour.name][record.Outcome]++
		if len(right) == 0 {
			harmed++
			first = cmp.Or(first, fmt.Errorf("a request (%s) was harmed: status %d, %w", v.behaviour.name, v.status,
				v.err))
		} else if !slices.Contains(right, record.Outcome) {
			misjudged++
			first = cmp.Or(first, fmt.Errorf("a request (%s) is %s, not %s", v.behaviour.name, record.Outcome, right))
		}
	}
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	for _, h := range behaviours {
		fmt.Fprint(table, h.name, "\t")
		for _, outcome := range slices.Sorted(maps.Keys(outcomes[h.name])) {
			fmt.Fprintf(table, "%d %s  ", outcomes[h.name][outcome], outcome)
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "%d requests and %d engine restarts in %s: %d harmed, %d with no record or a wrong outcome.\n\n",
		len(requests), len(outages), b.duration, harmed, misjudged)
	return errors.Join(first, table.Flush())
}
