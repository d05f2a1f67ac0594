package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// requestsOptions are the flags of the requests command.
type requestsOptions struct {
	recorded.Listing
	format format
	follow bool
}

func (a *app) requestsCommand() *cobra.Command {
	var o requestsOptions
	var sort, direction, cause, finding string
	cmd := &cobra.Command{
		Use:   "requests [ID]",
		Short: "List measured requests, newest first, or show one in full",
		Example: `  streamgauge requests --since 1h --outcome truncated
  streamgauge requests --since 1d --sort first_output --limit 10
  streamgauge requests --since today --cause queue --sort lost
  streamgauge requests --follow
  streamgauge requests k3j6x2ab
  streamgauge requests --limit 0 --format csv > requests.csv`,
		Args: optionalRequestID,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			parsed, err := recorded.ParseListing(sort, direction, cause, finding)
			if err != nil {
				return err
			}
			o.Order, o.Selection = parsed.Order, parsed.Selection
			o.Filter, err = filterOf(cmd.Flags())
			if err != nil {
				return err
			}
			switch {
			case o.Selects() && (o.follow || o.format == formatMooncake || len(args) == 1):
				return input.Mistakef("--cause, --finding and --sort lost go through a whole window: " +
					"leave out --follow, --format mooncake and the id")
			case o.Order != (store.Order{}) && (o.follow || o.format == formatMooncake):
				return input.Mistakef("--follow and --format mooncake go by time: leave out --sort and --order")
			case o.Limit < 0:
				return input.Mistakef("--limit is %d: give a number of requests, or 0 for all", o.Limit)
			case len(args) == 1 && (o.follow || filters(o.Filter) || o.format == formatMooncake):
				return input.Mistakef("an id names one request: " +
					"leave out the filters, --follow and --format mooncake, or the id")
			case len(args) == 1:
				return a.read(ctx, func(s *store.Store) error { return a.showRequest(ctx, s, args[0], o.format) })
			case o.format == formatMooncake && o.follow:
				return input.Mistakef("a trace has an end: leave out --follow")
			case o.format == formatMooncake:
				if !cmd.Flags().Changed("limit") {
					o.Limit = 0
				}
				return a.read(ctx, func(s *store.Store) error { return a.exportTrace(ctx, s, o.Filter, o.Limit) })
			case o.follow:
				return a.followRequests(ctx, o)
			}
			return a.readFiltered(ctx, o.Filter, func(s *store.Store) error { return a.listRequests(ctx, s, o) })
		},
	}
	flags := cmd.Flags()
	addFilterFlags(flags)
	addFormatFlag(flags, &o.format, formatJSONL, formatCSV, formatMooncake)
	flags.IntVarP(&o.Limit, "limit", "n", 50, "list at most `N` requests; 0 lists all")
	flags.StringVar(&o.Cursor, "cursor", "", "go on from the `NEXT` value of an earlier JSON page")
	flags.BoolVarP(&o.follow, "follow", "f", false, "print the latest requests, oldest first, and then each as it ends")
	flags.StringVar(&cause, "cause", "", "only those that lost time to a `CAUSE`, in the last day by default")
	offer(flags, "cause", recorded.CauseNames()...)
	flags.StringVar(&finding, "finding", "", "only those behind the finding of this `ID`, which explain gives")
	flags.StringVar(&sort, "sort", "started_at", "sort by a `FIELD`")
	offer(flags, "sort", recorded.SortFields()...)
	flags.StringVar(&direction, "order", "desc", "the sort's `DIRECTION`")
	offer(flags, "order", "desc", "asc")
	markFlagOnly(flags, "limit", "cursor", "follow", "sort", "order", "cause", "finding")
	return cmd
}

func (a *app) showRequest(ctx context.Context, s *store.Store, id string, f format) error {
	r, err := s.Get(ctx, id)
	switch {
	case err != nil:
		return a.requestNotFound(err)
	case f == formatText:
		a.page(a.stdout).Request(&r)
		return nil
	case f == formatJSON:
		return report.JSON(a.stdout, r)
	}
	return writeRows(f, a.stdout, []meter.Record{r})
}

// listRequests writes as it reads, so that a list may have any length.
func (a *app) listRequests(ctx context.Context, s *store.Store, o requestsOptions) error {
	var end store.Page
	var err error
	var selected *recorded.Selected
	if o.Selects() {
		if selected, err = o.Select(ctx, s); err != nil {
			return err
		}
	}
	switch o.format {
	case formatJSON:
		page := report.StartRequestsJSON(a.stdout)
		if end, err = o.Each(ctx, s, page.Add); err != nil {
			return err
		}
		return page.End(end)
	case formatText:
		end, err = a.tabulateRequests(ctx, s, o.Listing, selected)
	default:
		var write report.Rows[meter.Record]
		if write, err = rowsIn[meter.Record](o.format, a.stdout); err == nil {
			end, err = o.Each(ctx, s, write)
		}
	}
	if end.Next != nil && (o.Order != (store.Order{}) || o.Selects()) {
		a.page(a.stderr).Say("These are the first %d. --limit 0 lists all.", o.Limit)
	} else if end.Next != nil {
		a.page(a.stderr).Say("These are the newest %d. --limit 0 lists all.", o.Limit)
	}
	return err
}

func (a *app) tabulateRequests(
	ctx context.Context, s *store.Store, l recorded.Listing, selected *recorded.Selected,
) (store.Page, error) {
	found, page := false, a.page(a.stdout)
	end, err := l.Pages(ctx, s, func(records []meter.Record) error {
		found = true
		if selected != nil {
			page.LostRequests(records, selected.Lost)
		} else {
			page.Requests(records)
		}
		return nil
	})
	if err == nil && selected != nil {
		page.Selected(*selected)
	} else if err == nil && !found {
		a.sayEmpty(l.Filter)
	}
	return end, err
}

func (a *app) followRequests(ctx context.Context, o requestsOptions) (err error) {
	page := a.page(a.stdout)
	var first string
	write := report.Rows[meter.Record](func(r meter.Record) error {
		first = cmp.Or(first, r.Upstream)
		page.SeveralUpstreams = page.SeveralUpstreams || r.Upstream != first
		page.Line(&r)
		return nil
	})
	switch o.format {
	case formatJSON:
		return input.Mistakef("--follow has no end, so it cannot be one JSON document: use --format jsonl")
	case formatJSONL, formatCSV:
		write, err = rowsIn[meter.Record](o.format, a.stdout)
		if err != nil {
			return err
		}
	}
	waiting := func() { a.page(a.stderr).Say("Waiting for a server to start on %s.", a.dataDir) }
	recorded.AwaitStore(ctx, a.dataDir, waiting)
	err = a.readFiltered(ctx, o.Filter, func(s *store.Store) error {
		a.sayIsolation(s)
		return o.Follow(ctx, s, write)
	})
	if ctx.Err() != nil {
		err = nil // this is how following ends
	}
	return err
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
