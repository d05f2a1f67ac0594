package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/streamgauge/streamgauge/internal/store"
)

func addFilterFlags(flags *pflag.FlagSet) {
	flags.String("since", "", "only from this `TIME` on: 2h, 7d, today, 14:30 or 2026-03-01T14:30")
	flags.String("until", "", "only before this `TIME`")
	markFlagOnly(flags, "since", "until")
	addDimensionFlags(flags, "filter by ")
}

func addDimensionFlags(flags *pflag.FlagSet, usage string) {
	for _, d := range store.Dimensions() {
		flags.String(d.Name, "", usage+d.Help)
		markFlagOnly(flags, d.Name)
	}
}

func filterOf(flags *pflag.FlagSet) (store.Filter, error) {
	return store.ParseFilter(func(name string) string {
		value, _ := flags.GetString(name) // compare has no --since or --until
		return value
	}, time.Now())
}

func filters(f store.Filter) bool { return len(f.Equal) > 0 || !f.Since.IsZero() || !f.Until.IsZero() }

// sayEmpty explains a result without records.
func (a *app) sayEmpty(f store.Filter) {
	if filters(f) {
		a.page(a.stdout).Say("No request in %s matches the filters.", a.dataDir)
		return
	}
	a.page(a.stdout).Say("No requests yet in %s. Run `streamgauge serve --upstream URL` and point a client at it, "+
		"or give the server's --data-dir.", a.dataDir)
}

// readFiltered is read, once the ids in the filter are whole.
func (a *app) readFiltered(ctx context.Context, f store.Filter, use func(*store.Store) error) error {
	return a.read(ctx, func(s *store.Store) error {
		if err := s.CompleteIDs(ctx, f); err != nil {
			return err
		}
		defer a.sayIsolation(s)
		return use(s)
	})
}

func (a *app) sayIsolation(s *store.Store) {
	if problem := s.Isolation(); problem != "" {
		a.page(a.stderr).Isolation(problem)
	}
}
