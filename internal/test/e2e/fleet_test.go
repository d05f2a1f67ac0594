//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
)

func replicaArgs(redis, engine string) []string {
	return []string{"--upstream", "gpu=" + engine, "--redis", redis, "--fingerprint-key", "shared", "--quiet"}
}

func replicas(t *testing.T, n int, args ...string) (all []*server) {
	for range n {
		all = append(all, serve(t, args...))
	}
	return all
}

func (s *server) fleet() fleet.Status { return ask[fleet.Status](s, "fleet") }

func (s *server) awaitRedis(working bool) {
	s.t.Helper()
	await(s.t, fmt.Sprint("Redis to be working: ", working), func() bool {
		status := s.fleet()
		at := slices.IndexFunc(status.Replicas, func(r fleet.Replica) bool { return r.ID == status.Replica })
		return working == (status.Problem == nil) && (!working || status.Replicas[at].LastContact != nil)
	})
}

// load keeps two clients on each replica, and fails the test if a request is harmed.
type load struct {
	t       *testing.T
	stopped atomic.Bool
	clients sync.WaitGroup
	mu      sync.Mutex
	served  map[string]*server // by id
}

func startLoad(t *testing.T, all ...*server) *load {
	l := &load{t: t, served: map[string]*server{}}
	for _, s := range slices.Concat(all, all) {
		l.clients.Go(func() {
			for !l.stopped.Load() {
				res := post(s.baseURL+"/chat/completions", "Hello")
				body, err := io.ReadAll(res.Body)
				if res.Body.Close(); err != nil || !bytes.HasSuffix(body, []byte("[DONE]\n\n")) {
					t.Errorf("a stream was harmed: %v: %s", err, body)
					return
				}
				l.mu.Lock()
				l.served[res.Header.Get("X-Streamgauge-Id")] = s
				l.mu.Unlock()
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.clients.Wait()
}

func (l *load) ids() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.served))
}

// more waits until each replica has served more requests.
func (l *load) more(each int, all ...*server) {
	l.t.Helper()
	count := func(s *server) (n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, by := range l.served {
			if by == s {
				n++
			}
		}
		return n
	}
	for _, s := range all {
		before := count(s)
		await(l.t, "more requests", func() bool { return count(s) >= before+each || l.t.Failed() })
	}
}

func (s *server) storedIDs() (ids []string) {
	for _, r := range result[store.Page](s.t, s.dataDir, "requests", "--limit", "0").Requests {
		ids = append(ids, r.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

// checkAgree requires exactly these records on every replica, and one summary.
func checkAgree(t *testing.T, want []string, all ...*server) {
	t.Helper()
	var summaries []string
	for _, s := range all {
		await(t, "every record", func() bool { return ask[store.Summary](s, "summary").Requests >= len(want) })
		if got := s.storedIDs(); !slices.Equal(got, want) {
			t.Errorf("a replica has %d records, and not the %d that were served", len(got), len(want))
		}
		// The last digits of a mean depend on the order of its sum.
		summary := string(must(json.Marshal(ask[store.Summary](s, "summary?by=replica"))))
		summaries = append(summaries, regexp.MustCompile(`\d+\.\d+(e-\d+)?`).ReplaceAllStringFunc(summary, func(number string) string {
			return fmt.Sprintf("%.6g", must(strconv.ParseFloat(number, 64))*1.000000123)
		}))
	}
	if len(slices.Compact(summaries)) != 1 {
		t.Errorf("the summaries differ:\n%.2000s\n%.2000s", summaries[0], summaries[1])
	}
}

func TestThreeReplicasUnderLoadAgreeAndExportOnlyTheirOwn(t *testing.T) {
	for _, kind := range []string{"REDIS", "VALKEY"} {
		t.Run(kind, func(t *testing.T) {
			args := replicaArgs(newRedis(t, kind).start().address(), simulated(t))
			all := replicas(t, 3, args...)
			l := startLoad(t, all...)
			l.more(150, all...)
			l.stop()
			checkAgree(t, l.ids(), append(all, serve(t, args...))...)

			exported := 0
			for _, s := range all {
				own := result[store.Summary](t, all[0].dataDir, "summary", "--replica", s.fleet().Replica).Requests
				await(t, "the metrics of an idle fleet", func() bool {
					_, metrics := get(s.admin + "/metrics")
					counted := 0
					for _, series := range regexp.MustCompile(`(?m)^streamgauge_requests_total\{.*\} (\d+)`).FindAllSubmatch(metrics, -1) {
						counted += must(strconv.Atoi(string(series[1])))
					}
					return counted == own && bytes.Count(metrics, []byte("\nstreamgauge_fleet_last_contact_seconds{")) == 4 &&
						len(regexp.MustCompile(`(?m)^streamgauge_fleet_(lag|backlog)\{.*\} 0$`).FindAll(metrics, -1)) == 8
				})
				exported += own
			}
			is(t, "the requests in all metrics", &exported, len(l.ids()))
		})
	}
}

func TestRedisIsKilledUnderLoadAndComesBack(t *testing.T) {
	for name, settings := range map[string][]string{
		"with its data": {"appendonly yes", `save ""`}, "empty": {`save ""`}, "from a snapshot": {"save 1 1"},
	} {
		t.Run(name, func(t *testing.T) {
			redis := newRedis(t, "REDIS", settings...).start()
			args := replicaArgs(redis.address(), simulated(t))
			all := replicas(t, 3, args...)
			l := startLoad(t, all...)
			l.more(60, all...)
			all[0].record(all[1].chatAmong(l))
			if name == "from a snapshot" {
				redis.awaitLog("DB saved on disk")
				all[0].record(all[1].chatAmong(l))
			}
			// A frozen Redis answers nothing, so a request that waited for it would never end.
			must(0, redis.process.Process.Signal(syscall.SIGSTOP))
			l.more(20, all...)
			redis.kill()
			for _, s := range all {
				s.awaitRedis(false)
			}
			l.more(20, all...)
			redis.start()
			for _, s := range all {
				s.awaitRedis(true)
			}
			l.more(20, all...)
			l.stop()
			checkAgree(t, l.ids(), append(all, serve(t, args...))...)
			for _, s := range all {
				is(t, "times that the outage was logged", new(strings.Count(s.log(), "cannot share records")), 1)
			}
		})
	}
}

func (s *server) chatAmong(l *load) string {
	id := s.chat()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.served[id] = s
	return id
}

func TestAKilledReplicaPublishesWhatItHadStoredAndCatchesUp(t *testing.T) {
	args := replicaArgs(newRedis(t, "REDIS").start().address(), simulated(t))
	all := replicas(t, 3, args...)
	l, victim := startLoad(t, all[1:]...), all[0]
	id := victim.fleet().Replica
	var stored []string
	for range 100 {
		stored = append(stored, victim.chat())
	}
	await(t, "its records to be stored", func() bool { return victim.stats().Stored == 100 })
	var lastSecond []string
	for range 20 {
		lastSecond = append(lastSecond, victim.chat())
	}
	victim.signal(syscall.SIGKILL)
	l.more(50, all[1:]...)
	_, _ = victim.Process.Wait()
	kept := victim.storedIDs()
	stored = append(stored, slices.DeleteFunc(lastSecond, func(id string) bool { return !slices.Contains(kept, id) })...)

	all[0] = prepare(t, victim.dataDir, args...)
	all[0].start()
	is(t, "its id", new(all[0].fleet().Replica), id)
	l.more(20, all[1:]...)
	l.stop()
	checkAgree(t, slices.Sorted(slices.Values(append(l.ids(), stored...))), all...)
}

func TestAProxyServesWhileRedisIsDownAndSaysSoOnce(t *testing.T) {
	redis := newRedis(t, "REDIS")
	args := replicaArgs(redis.address(), simulated(t))
	s := serve(t, args...)
	var ids []string
	for backlog := range int64(4) { // each shows that another attempt has failed
		ids = append(ids, s.chat())
		await(t, "the backlog to grow", func() bool { return s.fleet().Replicas[0].Backlog == backlog+1 })
	}
	if log := s.log(); strings.Count(log, " Redis") != 1 || !strings.Contains(log, "connection refused") || strings.Contains(log, "redis: ") {
		t.Errorf("the log is:\n%s", log)
	}
	status, body := send(http.MethodPost, s.admin+"/api/v1/runs", shortPlan)
	if status != http.StatusServiceUnavailable || !strings.Contains(string(body), "needs Redis") {
		t.Errorf("a run without a lease: %d %s", status, body)
	}

	redis.start()
	s.awaitLog("sharing records through Redis")
	ids = append(ids, s.chat())
	s.terminate() // which publishes the last
	checkAgree(t, slices.Sorted(slices.Values(ids)), serve(t, args...))
}
