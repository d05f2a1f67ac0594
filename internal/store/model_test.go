package store_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// model is what a store should hold.
type model struct {
	records []meter.Record // in order of arrival
	runs    []string
}

func (m *model) has(r meter.Record) bool {
	return slices.ContainsFunc(m.records, func(held meter.Record) bool { return held.ID == r.ID })
}

func (m *model) add(records []meter.Record) {
	for _, r := range records {
		if !m.has(r) {
			m.records = append(m.records, r)
		}
	}
}

func (m *model) selected(f store.Filter) []meter.Record {
	return slices.DeleteFunc(slices.Clone(m.records), func(r meter.Record) bool { return !f.Admits(&r) })
}

// sorted puts unknown values last, and equal ones in order of arrival.
func sorted(records []meter.Record, field, direction string) []meter.Record {
	key := func(r meter.Record) float64 {
		switch {
		case field == "started_at":
			return float64(r.StartedAt.UnixMicro())
		case r.PromptTokens != nil:
			return float64(*r.PromptTokens)
		case direction == "asc":
			return math.Inf(1)
		}
		return math.Inf(-1)
	}
	slices.SortStableFunc(records, func(a, b meter.Record) int { return cmp.Compare(key(a), key(b)) })
	if direction == "desc" {
		slices.Reverse(records)
	}
	return records
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// batch has few ids, times and values, so that they collide.
func batch(random *rand.Rand, run string) (records []meter.Record) {
	for _, id := range random.Perm(120)[:1+random.IntN(8)] {
		r := record(fmt.Sprint("r", id), moment(random.IntN))
		if run != "" {
			r = replayed(r.ID, r.StartedAt, run)
		}
		r.Model, r.PromptTokens = pick(random, nil, new("qwen")), pick(random, nil, new(0), new(10), new(2000))
		r.Outcome, r.E2EMS = pick(random, meter.OutcomeOK, meter.OutcomeOK, meter.OutcomeTruncated), 1+1000*random.Float64()
		records = append(records, r)
	}
	return records
}

// change does one random thing to both.
func (m *model) change(t *testing.T, random *rand.Rand, s *store.Store) {
	run := store.Run{ID: pick(random, "a", "b", "c"), StartedAt: noon, SavedAt: noon}
	save := func(records []meter.Record) {
		m.add(records)
		m.runs = slices.Compact(slices.Sorted(slices.Values(append(m.runs, run.ID))))
	}
	switch records := batch(random, run.ID); random.IntN(10) {
	case 0:
		check(t, s.SaveRun(t.Context(), run, records))
		save(records)
	case 1:
		taken := slices.Contains(m.runs, run.ID) || slices.ContainsFunc(records, m.has)
		if err := s.AddRun(t.Context(), run, records); errors.Is(err, store.ErrTaken) != taken {
			t.Fatalf("adding run %s gives %v", run.ID, err)
		} else if !taken {
			save(records)
		}
	case 2:
		check(t, s.RemoveRun(t.Context(), run.ID))
		m.runs = slices.DeleteFunc(m.runs, func(id string) bool { return id == run.ID })
		m.records = slices.DeleteFunc(m.records, func(r meter.Record) bool { return r.RunID != nil && *r.RunID == run.ID })
	case 3:
		cutoff := moment(random.IntN).Add(-time.Hour)
		check(t, s.Prune(t.Context(), store.Retention{Age: time.Hour}, cutoff.Add(time.Hour)))
		m.records = slices.DeleteFunc(m.records, func(r meter.Record) bool { return r.Source == meter.SourceLive && r.StartedAt.Before(cutoff) })
	default:
		records = batch(random, "")
		insert(t, s, records...)
		m.add(records)
	}
}

// compare asks both one random question of each kind.
func (m *model) compare(t *testing.T, random *rand.Rand, s *store.Store) {
	f := pick(random, store.Filter{}, everything, where("model", "qwen"), where("outcome", "ok"), where("run", "a"))
	f.Since, f.Until = pick(random, time.Time{}, moment(random.IntN)), pick(random, time.Time{}, moment(random.IntN).Add(time.Hour))

	field, direction, limit := pick(random, "started_at", "prompt_tokens"), pick(random, "asc", "desc"), 1+random.IntN(12)
	var listed []meter.Record
	for next := new(""); next != nil && len(listed) <= len(m.records); {
		page := must(s.ListIn(t.Context(), must(store.ParseOrder(field, direction)), f, limit, *next))
		listed, next = append(listed, page.Requests...), page.Next
	}
	if got, want := ids(listed), ids(sorted(m.selected(f), field, direction)); got != want {
		t.Fatalf("%+v by %s %s lists\n%s, want\n%s", f, field, direction, got, want)
	}

	var tally meter.Tally
	for _, r := range m.selected(f) {
		tally.Add(&r)
	}
	checkAgreement(t, query{filter: f}, must(s.Summarize(t.Context(), f, "")).Summary, tally.Summary())
	checkAgreement(t, query{filter: f}, must(s.SummarizeRollups(t.Context(), f, "")).Summary, tally.Summary())

	var runs []string
	for _, run := range must(s.Runs(t.Context())) {
		runs = append(runs, run.ID)
	}
	if slices.Sort(runs); !slices.Equal(runs, m.runs) {
		t.Fatalf("the runs are %v, want %v", runs, m.runs)
	}
}

func TestTheStoreAgreesWithAModelAfterAnyChanges(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, dir, m := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), &model{}
			for range 3 { // it is opened anew each time
				s := must(store.Open(t.Context(), dir))
				for range 20 {
					m.change(t, random, s)
					m.compare(t, random, s)
				}
				check(t, s.Close())
			}
		})
	}
}
