package trace

import (
	"fmt"

	"github.com/streamgauge/streamgauge/meter"
)

// A warning is a kind of thing that was left out or guessed.
type warning int

const (
	warnSkipped warning = iota
	warnFailedRows
	warnEstimated
	warnBlockCount
	warnScope
	warnSeconds
	warnMinutes
	warnDayNumbers
	warnSeparator
	warningKinds
)

func (w warning) text() (code, message string) {
	const original = ": use the file as it was published"
	text := [warningKinds][2]string{
		warnSkipped:    {"trace_file_skipped", "files that are not traces were skipped"},
		warnFailedRows: {"trace_failed_rows", "failed requests, with 0 response tokens, were left out"},
		warnEstimated:  {"trace_tokens_estimated", "a batch file has no token counts, so prompt sizes are estimated at 4 bytes a token"},
		warnBlockCount: {"trace_block_count", "the number of hash_ids does not fit the prompt at the format's block size, so shared prefixes may be wrong"},
		warnScope:      {"trace_hash_scope", "hash_id_scope is global, but prefixes are shared only inside each conversation"},
		warnSeconds:    {"trace_times_cut", "the times are cut to whole seconds, as a spreadsheet does, so requests arrive in bursts" + original},
		warnMinutes:    {"trace_times_cut", "the times are cut to whole minutes, as a spreadsheet does, so requests arrive in bursts" + original},
		warnDayNumbers: {"trace_times_cut", "the times are a spreadsheet's day numbers, which may be rounded" + original},
		warnSeparator:  {"trace_separator_guessed", "a time such as 1,234 or 1.234 has two readings, and the one that keeps the rows in order was taken"},
	}[w]
	return text[0], text[1]
}

// notes count each kind of warning and keep where it was first met.
type notes [warningKinds]struct {
	count int
	first string
}

func (n *notes) add(w warning, where string) {
	if n[w].count++; n[w].count == 1 {
		n[w].first = where
	}
}

func (n *notes) warnings() (all []meter.Warning) {
	for w, note := range n {
		if note.count == 0 {
			continue
		}
		where := note.first
		if note.count > 1 {
			where = fmt.Sprintf("%d in all; the first is %s", note.count, where)
		}
		code, message := warning(w).text()
		all = append(all, meter.Warning{Code: code, Message: fmt.Sprintf("%s (%s)", message, where)})
	}
	return all
}
