package store

import (
	"context"
	"fmt"
	"time"
)

// The limits that tests must cross.
const (
	QueueSize    = queueSize
	BatchSize    = batchSize
	LockPatience = lockPatience
)

// SummarizeRollups is Summarize as it is for more records than it reads one by one.
func (s *Store) SummarizeRollups(ctx context.Context, f Filter, by string) (Summary, error) {
	return s.summarize(ctx, f, Grouping{By: by}, 0)
}

// SummarizeWithLimit is Summarize with another limit on exact summaries.
func SummarizeWithLimit(s *Store, ctx context.Context, f Filter, by string, limit int) (Summary, error) {
	return s.summarize(ctx, f, Grouping{By: by}, limit)
}

// SummarizeInWithLimit is the same for SummarizeIn.
var SummarizeInWithLimit = (*Store).summarize

// SeriesWithLimit is the same for Series.
var SeriesWithLimit = (*Store).series

// Migrations are the scripts that make each format.
var Migrations = migrations

// Prune applies retention as a writer would at the given time.
func (s *Store) Prune(ctx context.Context, keep Retention, now time.Time) (err error) {
	for done := false; !done && err == nil; {
		done, err = s.prune(ctx, keep, now)
	}
	return err
}

// LimitPages makes the disk look full beyond so many pages, or those in use.
func (s *Store) LimitPages(ctx context.Context, pages int) error {
	_, err := s.writes.ExecContext(ctx, fmt.Sprintf("PRAGMA max_page_count = %d", pages))
	return err
}

// OpenUnwritable is OpenReadOnly as it is where nothing can be written, which for root is nowhere.
var OpenUnwritable = openUnwritable
