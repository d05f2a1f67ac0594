package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// requestsOptions are the flags of the requests command.
type requestsOptions struct {
	filter store.Filter
	order  store.Order
	format format
	limit  int
	cursor string
	follow bool
}

func (a *app) requestsCommand() *cobra.Command {
	var o requestsOptions
	var sort, direction string
	cmd := &cobra.Command{
		Use:   "requests [ID]",
		Short: "List measured requests, newest first, or show one in full",
		Example: `  streamgauge requests --since 1h --outcome truncated
  streamgauge requests --since 1d --sort time_to_first_output_ms --limit 10
  streamgauge requests --follow
  streamgauge requests k3j6x2ab
  streamgauge requests --limit 0 --format csv > requests.csv`,
		Args: optionalRequestID,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			if o.filter, err = filterOf(cmd.Flags()); err != nil {
				return err
			}
			if o.order, err = store.ParseOrder(sort, direction); err != nil {
				return badInput(err)
			}
			switch {
			case o.order != (store.Order{}) && (o.follow || o.format == formatMooncake):
				return badInputf("--follow and --format mooncake go by time: leave out --sort and --order")
			case o.limit < 0:
				return badInputf("--limit is %d: give a number of requests, or 0 for all", o.limit)
			case len(args) == 1 && (o.follow || filters(o.filter) || o.format == formatMooncake):
				return badInputf("an id names one request: leave out the filters, --follow and --format mooncake, or the id")
			case len(args) == 1:
				return a.read(ctx, func(s *store.Store) error { return a.showRequest(ctx, s, args[0], o.format) })
			case o.format == formatMooncake && o.follow:
				return badInputf("a trace has an end: leave out --follow")
			case o.format == formatMooncake:
				if !cmd.Flags().Changed("limit") {
					o.limit = 0
				}
				return a.read(ctx, func(s *store.Store) error { return a.exportTrace(ctx, s, o.filter, o.limit) })
			case o.follow:
				return a.followRequests(ctx, o)
			}
			return a.read(ctx, func(s *store.Store) error { return a.listRequests(ctx, s, o) })
		},
	}
	flags := cmd.Flags()
	addFilterFlags(flags)
	addFormatFlag(flags, &o.format, formatJSONL, formatCSV, formatMooncake)
	flags.IntVarP(&o.limit, "limit", "n", 50, "list at most `N` requests; 0 lists all")
	flags.StringVar(&o.cursor, "cursor", "", "go on from the `NEXT` value of an earlier JSON page")
	flags.BoolVarP(&o.follow, "follow", "f", false, "print the latest requests, oldest first, and then each as it ends")
	flags.StringVar(&sort, "sort", "started_at", "sort by a `FIELD`")
	offer(flags, "sort", store.SortFields()...)
	flags.StringVar(&direction, "order", "desc", "the sort's `DIRECTION`")
	offer(flags, "order", "desc", "asc")
	markFlagOnly(flags, "limit", "cursor", "follow", "sort", "order")
	return cmd
}

func (a *app) showRequest(ctx context.Context, s *store.Store, id string, f format) error {
	r, err := s.Get(ctx, id)
	switch {
	case err != nil:
		return a.notFound(err, "requests")
	case f == formatText:
		a.page(a.stdout).Request(&r)
		return nil
	case f == formatJSON:
		return report.JSON(a.stdout, r)
	}
	return writeRows(f, a.stdout, []meter.Record{r})
}

// eachRequest reads a page at a time, and returns the cursor of what the limit left out.
func eachRequest(ctx context.Context, s *store.Store, o requestsOptions, take report.Rows[meter.Record]) (*string, error) {
	const pageSize = 1000
	next := &o.cursor
	for taken := 0; next != nil && (o.limit == 0 || taken < o.limit); {
		size := pageSize
		if o.limit > 0 {
			size = min(size, o.limit-taken)
		}
		page, err := s.ListIn(ctx, o.order, o.filter, size, *next)
		for i := 0; i < len(page.Requests) && err == nil; i++ {
			err = take(page.Requests[i])
		}
		if err != nil {
			return nil, err
		}
		next, taken = page.Next, taken+len(page.Requests)
	}
	return next, nil
}

func gatherRequests(ctx context.Context, s *store.Store, o requestsOptions) (page store.Page, err error) {
	all := []meter.Record{}
	page.Next, err = eachRequest(ctx, s, o, func(r meter.Record) error {
		all = append(all, r)
		return nil
	})
	page.Requests = all
	return page, err
}

func (a *app) listRequests(ctx context.Context, s *store.Store, o requestsOptions) error {
	var page store.Page
	var err error
	if o.format == formatText || o.format == formatJSON {
		page, err = gatherRequests(ctx, s, o)
	} else {
		var write report.Rows[meter.Record]
		if write, err = rowsIn[meter.Record](o.format, a.stdout); err == nil {
			page.Next, err = eachRequest(ctx, s, o, write)
		}
	}
	switch {
	case err != nil:
		return err
	case o.format == formatJSON:
		return report.JSON(a.stdout, page)
	case o.format == formatText && len(page.Requests) == 0:
		a.sayEmpty(o.filter)
	case o.format == formatText:
		a.page(a.stdout).Requests(page.Requests)
	}
	if page.Next != nil && o.order != (store.Order{}) {
		a.page(a.stderr).Say("These are the first %d. --limit 0 lists all.", o.limit)
	} else if page.Next != nil {
		a.page(a.stderr).Say("These are the newest %d. --limit 0 lists all.", o.limit)
	}
	return nil
}

// exportTrace writes recorded traffic as a Mooncake trace.
func (a *app) exportTrace(ctx context.Context, s *store.Store, f store.Filter, limit int) error {
	w, err := recorded.Trace(ctx, s, f, limit)
	if err != nil {
		return err
	}
	for _, warning := range w.Warnings {
		a.page(a.stderr).Say("%s", warning.Message)
	}
	return trace.WriteMooncake(a.stdout, w.Turns)
}
