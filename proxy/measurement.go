package proxy

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// measurement is the measuring half of an exchange. It is zero on other routes.
type measurement struct {
	id      string
	meter   *meter.Meter // nil too once measuring has failed
	arrived time.Time    // when the request had come whole
	start   time.Time
	stamps
	cause    meter.ErrorClass
	refusal  string // the code of the proxy's own error, if it refused the request
	inFlight bool
	// added is the time for which the proxy itself held the request and the first chunk.
	added   time.Duration
	relayed bool

	onEnd     func(Conclusion)
	onChannel func(meter.Channel)
	onOutput  func(chunks int)
}

func (x *exchange) startMeasuring() {
	const idLength = 16 // 80 random bits
	x.id, x.inFlight = strings.ToLower(rand.Text()[:idLength]), true
	header := x.in.Header
	record := meter.Record{
		ID:             x.id,
		Upstream:       x.upstream.name,
		Client:         label(cmp.Or(header.Get(headerClient), product(header.Get("User-Agent")))),
		TraceID:        traceID(header),
		ConversationID: label(cmp.Or(conversationIn(header), x.request.Conversation)),
		Source:         meter.SourceLive,
		InFlight:       int(x.upstream.inFlight.Add(1)),
	}
	if record.ConversationID != nil {
		record.ConversationSource = new("header")
	}
	x.start = time.Now()
	if x.own == nil {
		x.upstream.liveBegun.Add(1)
	} else {
		record.Source, record.RunID = meter.SourceReplay, nilIfZero(x.own.runID)
		x.request.KeepReply = true
		if !x.own.due.IsZero() {
			record.RunnerWaitMS = new(float64(max(x.start.Sub(x.own.due), 0).Microseconds()) / 1000)
		}
	}
	if w := x.proxy.watchdog; w != nil {
		w.enter()
	}
	record.StartedAt = x.start.UTC().Truncate(time.Microsecond)
	x.proxy.hideInRecord(&record)
	x.request.Model = x.proxy.secrets.Distinctive().Hide(x.request.Model)
	x.observe(&record)
	x.meter = meter.New(record, x.request)
	x.startClock()
}

// startClock is called again just before the request is sent. The time until then is the
// proxy's, however long an observer or the want of a CPU makes it.
func (x *exchange) startClock() {
	x.start = time.Now()
	x.heardAt, x.readAt, x.added = x.start, x.start, x.start.Sub(x.arrived)
}

// leaveFlight runs as soon as the engine is done with the request, so that a
// client's next request does not count this one as still in flight.
func (x *exchange) leaveFlight() {
	if !x.inFlight {
		return
	}
	x.inFlight = false
	x.upstream.inFlight.Add(-1)
	if x.own == nil {
		x.upstream.liveEnded.Add(1)
	}
}

func (x *exchange) finishMeasuring() {
	x.leaveFlight()
	x.releaseEvent()
	if w := x.proxy.watchdog; w != nil {
		w.leave()
	}
	conclusion := Conclusion{Added: x.added}
	x.measure(func() {
		record := x.meter.Finish(meter.Ending{
			At:          max(x.heardAt.Sub(x.start), x.endedAt.Sub(x.start)),
			Cause:       x.cause,
			Starved:     x.starved,
			ReportsHits: x.upstream.reportsHits(x.request.API),
		})
		record.StartedAt, record.Clock = x.start.UTC().Truncate(time.Microsecond), x.clock()
		record.ErrorCode = cmp.Or(nilIfZero(x.refusal), record.ErrorCode)
		x.upstream.knowledge().describe(&record)
		reply := x.meter.Reply()
		x.proxy.hideInRecord(&record)
		x.proxy.hideInReply(&reply)
		if record.CachedTokens != nil && *record.CachedTokens > 0 {
			x.upstream.reportedHit(record.API)
		}
		if record.Outcome == meter.OutcomeTruncated && x.cause == meter.ClassConnectionLost {
			x.upstream.failed()
		}
		conclusion.Record, conclusion.Reply = &record, reply
		if x.own != nil {
			x.own.record, x.own.reply = &record, conclusion.Reply
		}
		if x.proxy.config.OnRecord != nil {
			x.proxy.config.OnRecord(record)
		}
	})
	if x.onEnd != nil {
		x.contain(func() { x.onEnd(conclusion) })
	}
}

// measure runs a step of measuring, if the exchange is measured.
func (x *exchange) measure(step func()) {
	if x.meter != nil && !x.contain(step) {
		x.meter = nil
	}
}

// contain reports whether a step ran to its end. A panic in it costs the
// measurement and never the request.
func (x *exchange) contain(step func()) (ended bool) {
	defer func() {
		if fault := recover(); fault != nil {
			// The panic's value could quote the response, so only its type is logged.
			lost := x.proxy.lost.Add(1)
			if powerOfTwo := lost&(lost-1) == 0; powerOfTwo {
				x.proxy.config.Logger.Error("a measurement was lost to a bug; please report it",
					"lost", lost, "panic", fmt.Sprintf("%T", fault), "stack", string(debug.Stack()))
			}
		}
	}()
	step()
	return true
}
