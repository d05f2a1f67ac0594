package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Fault names a way to misbehave. The empty Fault is none. A request may choose
// its own with the X-Sim-Fault header.
//
//	http_error    status 500
//	loading       status 503 on every route, as llama.cpp while it loads
//	stream_error  an in-band error after four chunks; 500 when not streamed
//	cut           the connection dies after four chunks
//	no_done       every token, then a clean end without finish reason, usage or
//	              [DONE]; half of the body when not streamed
//	stall         a gap of 2 s after four chunks
//	hang          takes a slot and sends nothing until the client leaves
//	echo_error    status 400, with the prompt in the message
//	crossed       begins with the marker of the last request that had one
//	miscount      repeats a word once less than asked
//
// In a reply of under eight chunks, "after four chunks" means half way.
//
// These leave the wire sound, and each fails one of replay's gates:
//
//	wrong_code      writes a function with two numbers swapped
//	prose           writes a sentence where JSON is asked for
//	schema_ignored  writes JSON of its own, whatever the response_format
//	no_call         answers in words where it should call a tool
//	bad_arguments   drops the closing brace of a streamed call's arguments
//	call_stops      ends a call with the finish reason stop
//	crossed_calls   gives calls that overlap the first one's city
//	result_ignored  does not use a tool's result
//	no_history      recalls only the last user message
//	lost_middle     recalls nothing from 42% to 58% of the way into a prompt
//	flaky_switch    reasons in every second request that turns thinking off
//	blind           takes images and sees nothing
//	deaf            transcribes other words
//	mute            speaks a file without samples
//	wrong_answers   gets the diagnostic questions and capitals wrong
type Fault string

const (
	faultHTTPError   Fault = "http_error"
	faultLoading     Fault = "loading"
	faultStreamError Fault = "stream_error"
	faultCut         Fault = "cut"
	faultNoDone      Fault = "no_done"
	faultStall       Fault = "stall"
	faultHang        Fault = "hang"
	faultEchoError   Fault = "echo_error"
	faultCrossed     Fault = "crossed"
	faultMiscount    Fault = "miscount"

	faultWrongCode     Fault = "wrong_code"
	faultProse         Fault = "prose"
	faultSchemaIgnored Fault = "schema_ignored"
	faultNoCall        Fault = "no_call"
	faultBadArguments  Fault = "bad_arguments"
	faultCallStops     Fault = "call_stops"
	faultCrossedCalls  Fault = "crossed_calls"
	faultResultIgnored Fault = "result_ignored"
	faultNoHistory     Fault = "no_history"
	faultLostMiddle    Fault = "lost_middle"
	faultFlakySwitch   Fault = "flaky_switch"
	faultBlind         Fault = "blind"
	faultDeaf          Fault = "deaf"
	faultMute          Fault = "mute"
	faultWrongAnswers  Fault = "wrong_answers"
)

const (
	faultHeader       = "X-Sim-Fault"
	chunksBeforeFault = 4
	stallGap          = 2 * time.Second
)

// Faults lists every fault.
func Faults() []Fault {
	return []Fault{
		faultHTTPError, faultLoading, faultStreamError, faultCut, faultNoDone,
		faultStall, faultHang, faultEchoError, faultCrossed, faultMiscount,
		faultWrongCode, faultProse, faultSchemaIgnored, faultNoCall, faultBadArguments,
		faultCallStops, faultCrossedCalls, faultResultIgnored, faultNoHistory, faultLostMiddle,
		faultFlakySwitch, faultBlind, faultDeaf, faultMute, faultWrongAnswers,
	}
}

func (f Fault) validate() error {
	if f == "" || slices.Contains(Faults(), f) {
		return nil
	}
	var names []string
	for _, known := range Faults() {
		names = append(names, string(known))
	}
	return fmt.Errorf("unknown fault %q: use one of %s", f, strings.Join(names, ", "))
}
