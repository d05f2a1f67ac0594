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
	cap  cost
	try  func(*strained, context.Context) (cost, error)
}

// strained is what the strains of one size share.
type strained struct {
	*bench
	engine string
	times  int
	week   string // the data directory of a busy week, once it has been made
}

var strains = []strain{
	{"uploads", cost{5 * time.Second, 200}, (*strained).stalledUploads},
	{"event", cost{time.Minute, 200}, (*strained).hugeEvent},
	{"choices", cost{2 * time.Second, 200}, (*strained).manyChoices},
	{"nesting", cost{2 * time.Second, 200}, (*strained).deepRequest},
	{"endless", cost{2 * time.Second, 200}, (*strained).endlessReply},
	{"summary", cost{2 * time.Second, 200}, (*strained).summaryByConversation},
	{"summary-api", cost{2 * time.Second, 200}, (*strained).servedSummary},
	{"overview", cost{15 * time.Second, 200}, (*strained).servedOverview},
	{"explain", cost{2 * time.Minute, 200}, (*strained).explainWeek},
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
	fmt.Fprintln(table, "Case\tUsual size\tTen times\tCap")
	for _, s := range strains {
		if len(chosen) > 0 && !slices.Contains(chosen, s.name) {
			continue
		}
		fmt.Fprint(table, s.name)
		for _, size := range sizes {
			got, err := s.try(size, ctx)
			if err == nil && (got.took > s.cap.took || got.residentMB > s.cap.residentMB) {
				err = errors.New("over its cap")
			}
			if err != nil {
				failure = errors.Join(failure, fmt.Errorf("%s at %d times: %w", s.name, size.times, err))
			}
			fmt.Fprint(table, "\t", got)
		}
		fmt.Fprintln(table, "\t"+s.cap.String())
	}
	return errors.Join(failure, table.Flush())
}

func (c cost) String() string { return fmt.Sprintf("%.2f s, %.0f MB", c.took.Seconds(), c.residentMB) }
