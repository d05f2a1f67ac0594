package trace

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

const (
	// lookAhead is how many rows past the limit must be in order of time
	// before the rest of the file is taken to be.
	lookAhead = 1000
	// overlapSlack allows for WEKA and BurstGPT giving starts in whole seconds.
	overlapSlack = time.Second
)

// A row is one request as its file gives it.
type row struct {
	at, took       time.Duration // took is 0 if unknown
	prompt, output int
	body           json.RawMessage
	lastBlock      int
	// The row is the latest of its thread. It waits for the latest of that
	// thread, or else for that of the thread it stems from. 0 is no thread.
	thread, stem int
}

// A part is the rows that share a clock and block ids: a file, or a WEKA conversation.
type part struct {
	rows      []row
	unordered bool
	blocks    blocks
	threads   map[string]int
}

func (p *part) add(r row) {
	if n := len(p.rows); n > 0 && r.at < p.rows[n-1].at {
		p.unordered = true
	}
	p.rows = append(p.rows, r)
}

// enough reports whether the rest of the file can be left unread.
func (p *part) enough(limit int) bool {
	return limit > 0 && !p.unordered && len(p.rows)-lookAhead >= limit
}

func (p *part) startsAreWhole(unit time.Duration) bool {
	return !slices.ContainsFunc(p.rows, func(r row) bool { return r.at%unit != 0 })
}

// thread returns the number of a named thread, or 0 for no name.
func (p *part) thread(name string) int {
	if name == "" {
		return 0
	}
	if p.threads == nil {
		p.threads = map[string]int{}
	}
	if p.threads[name] == 0 {
		p.threads[name] = len(p.threads) + 1
	}
	return p.threads[name]
}

// take appends the turns of a part, which starts at 0.
func (r *reader) take(p *part) {
	rows := p.rows
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.at, b.at) })
	if r.limit > 0 {
		rows = rows[:min(r.limit, len(rows))]
	}
	first := len(r.turns)
	r.turns = slices.Grow(r.turns, len(rows))
	latest := map[int]int{}
	for _, row := range rows {
		number := len(r.turns) + 1
		turn := replay.Turn{PromptTokens: row.prompt, OutputTokens: row.output, At: row.at - rows[0].at, Body: row.body}
		turn.Base, turn.SharedTokens = p.blocks.share(row.lastBlock, number, row.prompt)
		turn.After = cmp.Or(latest[row.thread], latest[row.stem])
		for turn.After > 0 && rows[turn.After-1-first].overlaps(row) {
			turn.After = r.turns[turn.After-1].After
		}
		if row.thread != 0 {
			latest[row.thread] = number
		}
		r.turns = append(r.turns, turn)
	}
}

// overlaps reports whether the row was surely still running when a later one began.
func (r row) overlaps(later row) bool { return r.took-overlapSlack > later.at-r.at }

// interleave puts the turns of all parts in order of time and renumbers them.
func interleave(turns []replay.Turn, limit int) []replay.Turn {
	if limit <= 0 || limit > len(turns) {
		limit = len(turns)
	}
	if slices.IsSortedFunc(turns, func(a, b replay.Turn) int { return cmp.Compare(a.At, b.At) }) {
		return turns[:limit]
	}
	order := make([]int, len(turns))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(turns[a].At, turns[b].At) })
	sorted := make([]replay.Turn, limit)
	renumbered := make([]int, len(turns)+1)
	for i, old := range order[:limit] {
		turn := turns[old]
		turn.Base, turn.After = renumbered[turn.Base], renumbered[turn.After]
		sorted[i], renumbered[old+1] = turn, i+1
	}
	return sorted
}
