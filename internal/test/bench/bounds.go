package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"
	"time"
)

// cost is the time that something took, and the most memory that its process has had.
type cost struct {
	took       time.Duration
	residentMB float64
}

// A strain is one large input. Its size is a multiple of the usual one.
type strain struct {
	name string
	// seconds caps its time at the usual size, and at ten times that.
	seconds [2]float64
	try     func(*strained, context.Context) (cost, error)
}

// strained is what the strains of one size share.
type strained struct {
	*bench
	engine string
	times  int
	week   string // the data directory of a busy week, once it has been made
}

// mostMB caps the memory of every strain, at either size.
const mostMB = 200

var strains = []strain{
	{"uploads", [2]float64{5, 5}, (*strained).stalledUploads},
	{"event", [2]float64{6, 60}, (*strained).hugeEvent},
	{"choices", [2]float64{2, 5}, (*strained).manyChoices},
	{"nesting", [2]float64{2, 2}, (*strained).deepRequest},
	{"endless", [2]float64{2, 2}, (*strained).endlessReply},
	{"summary", [2]float64{2, 5}, (*strained).summaryByConversation},
	{"summary-api", [2]float64{2, 5}, (*strained).servedSummary},
	{"overview", [2]float64{2, 20}, (*strained).servedOverview},
	{"explain", [2]float64{120, 120}, (*strained).explainWeek},
	{"forecast", [2]float64{10, 20}, (*strained).forecastWeek},
}

func (b *bench) bounds(ctx context.Context, chosen []string) (failure error) {
	for _, name := range chosen {
		if !slices.ContainsFunc(strains, func(s strain) bool { return s.name == name }) {
			return fmt.Errorf("there is no case %q; docs/limits.md has them", name)
		}
	}
	engine, err := b.startEngine(ctx, "")
	if err != nil {
		return err
	}
	defer engine.stop()
	sizes := []*strained{{bench: b, engine: engine.address, times: 1}, {bench: b, engine: engine.address, times: 10}}
	table := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Case\tUsual size\tTen times\tCaps")
	for _, s := range strains {
		if len(chosen) > 0 && !slices.Contains(chosen, s.name) {
			continue
		}
		fmt.Fprint(table, s.name)
		for i, size := range sizes {
			got, err := s.try(size, ctx)
			if err == nil && (got.took.Seconds() > s.seconds[i] || got.residentMB > mostMB) {
				err = errors.New("over its cap")
			}
			if err != nil {
				failure = errors.Join(failure, fmt.Errorf("%s at %d times: %w", s.name, size.times, err))
			}
			fmt.Fprint(table, "\t", got)
		}
		fmt.Fprintf(table, "\t%v s and %v s, %d MB\n", s.seconds[0], s.seconds[1], mostMB)
	}
	return errors.Join(failure, table.Flush())
}

func (c cost) String() string { return fmt.Sprintf("%.2f s, %.0f MB", c.took.Seconds(), c.residentMB) }
