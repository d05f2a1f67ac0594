package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// numberOf gives an entry's place in the stream, from 1. It is 0 for no entry.
func numberOf(entry string) int64 {
	number, _, _ := strings.Cut(entry, "-")
	n, _ := strconv.ParseInt(number, 10, 64)
	return n
}

// follow stores one batch of the other replicas' records.
func (f *Fleet) follow(ctx context.Context) (more bool, err error) {
	// The last entry that was read is read again, to see that this is still the same stream.
	p, read := f.position, numberOf(f.position.Entry)
	pipe := f.redis.TxPipeline()
	epoch := pipe.HGet(ctx, f.key("log"), "epoch")
	batch := pipe.XRangeN(ctx, f.key("records"), fmt.Sprint(read, "-0"), "+", int64(f.batch)+1)
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return false, err
	}
	if batch.Err() != nil {
		return false, batch.Err()
	}
	entries := batch.Val()
	p.Epoch = epoch.Val()
	if read > 0 {
		emptied := p.Epoch != f.position.Epoch || len(entries) == 0
		if emptied || (numberOf(entries[0].ID) == read && entries[0].ID != p.Entry) {
			err := f.startOver(ctx, p)
			return err == nil, err
		}
		if entries[0].ID == p.Entry {
			entries = entries[1:]
		}
	}
	if len(entries) == 0 {
		return false, nil
	}

	rows, skipped := f.readEntries(entries, &p)
	var gap *store.Gap
	if missed := numberOf(entries[0].ID) - max(read, f.readBefore) - 1; missed > 0 {
		gap = f.gapBefore(rows, missed)
	}
	added, err := f.Store.Receive(ctx, rows, p, gap)
	if err != nil {
		return false, err
	}
	if gap != nil {
		f.warnSeldom("gap", fmt.Sprintf("this replica lacks up to %d records from before %s, "+
			"which left the stream before it could read them; "+
			"a larger --redis-max-entries keeps more, and /api/v1/fleet lists every gap",
			gap.Records, gap.Until.Local().Format(time.DateTime)))
	}
	f.noteSkipped("an entry of the stream", skipped)
	f.position, f.readBefore = p, 0
	if len(added) > 0 && f.hooks.Received != nil {
		f.hooks.Received(added)
	}
	return len(entries) >= f.batch, nil
}

// startOver is for a stream that was emptied or went back to an earlier state. What is read twice is stored once.
func (f *Fleet) startOver(ctx context.Context, p store.Position) error {
	p.Entry = ""
	_, err := f.Store.Receive(ctx, nil, p, nil)
	if err != nil {
		return err
	}
	f.readBefore = 0
	if p.Epoch == f.position.Epoch {
		f.readBefore = numberOf(f.position.Entry)
	}
	f.position = p
	return nil
}

// readEntries moves the position past the entries, and gives the reason for the last that it skipped.
func (f *Fleet) readEntries(entries []redis.XMessage, p *store.Position) (rows []store.Row, skipped error) {
	for i, entry := range entries {
		p.Entry = entry.ID
		// Its own entries need no reading, but the last gives the position its time.
		if entry.Values["process"] == f.process && i < len(entries)-1 {
			continue
		}
		row, err := readEntry(entry)
		if err != nil {
			p.Skipped, skipped = p.Skipped+1, err
			continue
		}
		p.EntryAt = row.Record.StartedAt
		if entry.Values["process"] != f.process {
			rows = append(rows, row)
		}
	}
	return rows, skipped
}

func readEntry(entry redis.XMessage) (row store.Row, err error) {
	field := func(name string) string {
		value, _ := entry.Values[name].(string)
		return value
	}
	if field("format") != format {
		return row, unknownFormat(field("format"))
	}
	row.JSON = []byte(field("record"))
	if field("fingerprint") != "" {
		row.Fingerprint = []byte(field("fingerprint"))
	}
	if json.Unmarshal(row.JSON, &row.Record) != nil || !sound(&row.Record) || !addsUp(gjson.Parse(field("record"))) {
		return row, errors.New("it holds no record")
	}
	return row, nil
}

func unknownFormat(given string) error {
	return fmt.Errorf("it has format %.20q and this release reads %q; upgrade this replica", given, format)
}

// sound rules out what could not be found again, or would spoil a rollup.
func sound(r *meter.Record) bool {
	if gaps := r.ChunkGapMS; gaps != nil {
		var counted float64
		for _, pair := range gaps.Histogram {
			counted += float64(int(pair[1]))
			if pair[1] < 0 {
				return false
			}
		}
		if counted != float64(gaps.N) || gaps.N > math.MaxInt32 {
			return false
		}
	}
	return r.ID != "" && (r.Source == meter.SourceLive || r.Source == meter.SourceReplay)
}

// addsUp rules out numbers whose sum in a rollup could be infinite, and so could not be stored.
func addsUp(value gjson.Result) (ok bool) {
	const largest = 1e30
	ok = math.Abs(value.Num) <= largest
	if value.Type == gjson.JSON {
		value.ForEach(func(_, inner gjson.Result) bool {
			ok = addsUp(inner)
			return ok
		})
	}
	return ok
}

// gapBefore does not date a gap's end by what was published late: an imported run, or a backlog from before the gap.
func (f *Fleet) gapBefore(rows []store.Row, missed int64) *store.Gap {
	gap := &store.Gap{Until: time.Now().UTC(), Records: missed}
	for _, row := range rows {
		if row.Record.Source == meter.SourceLive && row.Record.StartedAt.After(f.position.EntryAt) {
			gap.Until = row.Record.StartedAt
			break
		}
	}
	if since := f.position.EntryAt; !since.IsZero() && since.Before(gap.Until) {
		gap.Since = &since
	}
	return gap
}

// noteSkipped logs the first of a process's reasons to skip something.
func (f *Fleet) noteSkipped(what string, reason error) {
	if reason != nil {
		f.warnOnce("skipped", "skipped "+what+", since "+reason.Error()+". Any more are counted in /api/v1/fleet")
	}
}
