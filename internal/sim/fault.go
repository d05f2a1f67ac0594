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
