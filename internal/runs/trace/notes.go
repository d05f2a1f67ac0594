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
	warningKinds
)

func (w warning) text() (code, message string) {
	const original = ": use the file as it was published"
	const bursts = ", as a spreadsheet does, so requests arrive in bursts" + original
	switch w {
	case warnSkipped:
		return "trace_file_skipped", "files that are not traces were skipped"
	case warnFailedRows:
		return "trace_failed_rows", "failed requests, with 0 response tokens, were left out"
	case warnEstimated:
		return "trace_tokens_estimated",
			"a batch file has no token counts, so prompt sizes are estimated at 4 bytes a token"
	case warnBlockCount:
		return "trace_block_count",
			"the number of hash_ids does not fit the prompt at the format's block size, so shared prefixes may be wrong"
	case warnScope:
		return "trace_hash_scope", "hash_id_scope is global, but prefixes are shared only inside each conversation"
	case warnSeconds:
		return "trace_times_cut", "the times are cut to whole seconds" + bursts
	case warnMinutes:
		return "trace_times_cut", "the times are cut to whole minutes" + bursts
	default:
		return "trace_times_cut", "the times are a spreadsheet's day numbers, which may be rounded" + original
	}
}

// notes count each kind of warning and keep where it was first met.
type notes [warningKinds]struct {
	count int
	first string
}

func (n *notes) add(w warning, where string) {
	n[w].count++
	if n[w].count == 1 {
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
