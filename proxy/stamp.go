package proxy

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/internal/transport/socket"
)

// The clocks that a record can have.
const clockKernel, clockProcess = "kernel", "process"

// leastPause is how late a read must be for the process to count as having had no CPU.
const leastPause = time.Millisecond

// slowWrite is the write from which the meter warns of a slow reader.
const slowWrite = 100 * time.Millisecond

// stamps is what an exchange knows of when its upstream was heard.
type stamps struct {
	// heardAt is when the last bytes arrived, and readAt when they were read.
	heardAt, readAt time.Time
	// endedAt is zero unless the exchange ended later than that.
	endedAt time.Time
	// byKernel and byProcess count the reads by their clock.
	byKernel, byProcess int
	// writtenAt is when the client had taken the last bytes.
	writtenAt time.Time
	// outputsBefore counts the output events from before heardAt.
	outputsBefore int
	// waited says that its bytes may have lain in the socket, and waitedLong that it may have been for 20 ms.
	waited, waitedLong bool
	starved            bool // a time may be wrong for want of CPU
}

// pauses notes when some read was last found to be late. Others may have waited too, and yet
// look prompt, since only the last of their bytes have a stamp.
type pauses struct{ last atomic.Pointer[time.Time] }

func (p *pauses) reach(now time.Time, late time.Duration) bool {
	if late >= leastPause {
		p.last.Store(new(now))
		return true
	}
	last := p.last.Load()
	return last != nil && now.Sub(*last) < leastPause
}

// stamp notes that bytes have just been read from the upstream.
func (x *exchange) stamp() {
	if x.meter == nil {
		return
	}
	stamp, now, w := socket.StampOf(x.conn), time.Now(), x.proxy.watchdog
	measuring := !x.meter.Done()
	held := measuring && w.heldRead(x.readAt, now)
	x.starved = x.starved || (measuring && x.byKernel+x.byProcess == 0 && w.heldRequest(x.start))
	blocked := x.writtenAt.Sub(x.readAt) >= slowWrite
	x.readAt = now
	if !stamp.Kernel {
		x.byProcess++
		x.heardAt, x.starved = now, x.starved || held
		return
	}
	x.byKernel++
	if stamp.At.After(x.heardAt) {
		late := now.Sub(stamp.At)
		if blocked { // the record has the warning of a slow reader, and a pause within that is the watchdog's to see
			late = min(late, now.Sub(x.writtenAt))
		}
		x.heardAt, x.outputsBefore = stamp.At, x.outputs()
		x.waitedLong = held || late >= starvedAfter
		// Time spent on this one's client is no pause of the others.
		x.waited = x.proxy.pauses.reach(now, min(late, now.Sub(x.writtenAt))) || late >= leastPause || held
	}
}

func (x *exchange) outputs() int {
	events, _ := x.meter.Output()
	return events
}

// judgeStamp is for when the meter has had the bytes. Events that waited in the socket together all have
// the time of the last. Engines send a token together with events of no output, so only a long wait counts there.
func (x *exchange) judgeStamp(p []byte) {
	if !x.waited {
		return
	}
	outputs := x.outputs() - x.outputsBefore
	x.starved = x.starved || outputs > 1 || (outputs == 1 && x.waitedLong && holdsSeveralEvents(p))
}

func holdsSeveralEvents(p []byte) bool {
	p = bytes.TrimSpace(p)
	return bytes.Contains(p, []byte("\n\n")) || bytes.Contains(p, []byte("\n\r\n")) || bytes.Contains(p, []byte("\n{"))
}

// clock is nil if no response came.
func (s *stamps) clock() *string {
	switch {
	case s.byProcess > 0:
		return new(clockProcess)
	case s.byKernel > 0:
		return new(clockKernel)
	}
	return nil
}
