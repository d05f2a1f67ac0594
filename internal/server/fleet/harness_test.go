package fleet_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/streamgauge/streamgauge/internal/runs"
	"github.com/streamgauge/streamgauge/internal/server/fleet"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// must unwraps a result whose failure is not what the test is about.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// replica is a fleet that moves only when the test steps it.
type replica struct {
	*fleet.Fleet
	runs.Library
	t           testing.TB
	store       *store.Store
	log         *strings.Builder
	made        int
	received    []*store.Row
	interrupted []string
}

func join(t testing.TB, redis *miniredis.Miniredis, id string, changes ...func(*fleet.Config)) *replica {
	s := must(store.Open(t.Context(), t.TempDir()))
	t.Cleanup(func() { check(s.Close()) })
	return rejoin(t, redis.Addr(), s, id, changes...)
}

// rejoin is a new process on a store.
func rejoin(t testing.TB, url string, s *store.Store, id string, changes ...func(*fleet.Config)) *replica {
	r := &replica{t: t, store: s, Library: runs.Library{Store: s}, log: &strings.Builder{}}
	config := fleet.Config{
		Server: must(fleet.ParseServer(url, "", nil)), Prefix: "sg:", MaxEntries: 10_000,
		Store: s, Replica: must(s.Join(t.Context(), id)), Log: slog.New(slog.NewTextHandler(r.log, nil)),
	}
	for _, change := range changes {
		change(&config)
	}
	r.Fleet = must(fleet.New(t.Context(), config))
	t.Cleanup(func() { check(r.Close()) })
	return r
}

func keeping(entries int64) func(*fleet.Config) {
	return func(c *fleet.Config) { c.MaxEntries = entries }
}

func record(id string, at time.Time) meter.Record {
	return meter.Record{ID: id, StartedAt: at, Upstream: "gpu", API: meter.APIChat, Source: meter.SourceLive, Outcome: meter.OutcomeOK, E2EMS: 100}
}

// serve stores n records, with ids like a1 and a2 and a second apart.
func (r *replica) serve(n int) {
	var records []meter.Record
	for range n {
		r.made++
		records = append(records, record(fmt.Sprint(r.Replica, r.made), noon.Add(time.Duration(r.made)*time.Second)))
	}
	check(r.store.Insert(r.t.Context(), records))
}

func (r *replica) step() (more bool, err error) {
	return r.Step(r.t.Context(), fleet.Hooks{
		Received:  func(rows []*store.Row) { r.received = append(r.received, rows...) },
		Interrupt: func(id string) { r.interrupted = append(r.interrupted, id) },
	})
}

// settle steps each replica until it has no more to do, for as many rounds as news needs.
func settle(all ...*replica) {
	for range 3 {
		for _, r := range all {
			for must(r.step()) {
			}
		}
	}
}

func (r *replica) ids() string {
	var ids []string
	for _, record := range must(r.store.List(r.t.Context(), store.Filter{Equal: map[string]string{"source": "all"}}, 100_000, "")).Requests {
		ids = append(ids, record.ID)
	}
	return strings.Join(slices.Sorted(slices.Values(ids)), " ")
}

func checkAllHave(t *testing.T, want string, all ...*replica) {
	t.Helper()
	for _, r := range all {
		if got := r.ids(); got != want {
			t.Errorf("%s has %q, want %q", r.Replica, got, want)
		}
	}
}

func (r *replica) checkSaid(times int, text string) {
	r.t.Helper()
	if got := strings.Count(r.log.String(), text); got != times {
		r.t.Errorf("%s said %q %d times, want %d:\n%s", r.Replica, text, got, times, r.log)
	}
}

func (r *replica) seen(id string) fleet.Replica {
	all := r.Status().Replicas
	return all[slices.IndexFunc(all, func(other fleet.Replica) bool { return other.ID == id })]
}

// saveRun stores the run "run" with one more record.
func (r *replica) saveRun(status replay.Status) {
	id := "run"
	r.made++
	made := record(fmt.Sprint(id, "-", r.made), noon)
	made.Source, made.RunID = meter.SourceReplay, &id
	check(r.Save(r.t.Context(), &replay.Run{Schema: replay.Schema, ID: id, Suite: replay.SuiteGates, Status: status, StartedAt: noon}, []meter.Record{made}))
}

func (r *replica) runs() string {
	var all []string
	for _, h := range must(r.List(r.t.Context())).Runs {
		all = append(all, fmt.Sprint(h.ID, " ", h.Status, " on ", *h.Replica))
	}
	return strings.Join(slices.Sorted(slices.Values(all)), ", ")
}
