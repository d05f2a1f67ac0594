package proxy

import (
	"net/http"
	"net/url"
	"time"

	"github.com/streamgauge/streamgauge/meter"
)

// Observation is a measured request at the moment that it is forwarded.
type Observation struct {
	// Record has only who asked, and when. An observer may set its Client, TraceID and Replica.
	// StartedAt moves on by the observer's own time, to when the request is sent.
	Record  *meter.Record
	Request meter.Request
	// Header goes to the engine, so an observer may pass a trace on in it.
	Header http.Header
	// Body must not be changed. It is nil if it was too large to read.
	Body []byte
	// URL is the upstream's, and Engine its kind if that is known.
	URL    url.URL
	Engine string

	// OnEnd, if an observer sets it, is called once when the request has ended.
	OnEnd func(Conclusion)
	// OnChannel, if an observer sets it, is called when output begins or moves to another channel.
	OnChannel func(meter.Channel)
	// OnOutput, if an observer sets it, gets the number of output events so far after each read. It must be quick.
	OnOutput func(chunks int)
	// KeepReply, if an observer sets it, gives the conclusion the reply's text.
	KeepReply bool
	// KeepTail gives it only the last 256 bytes of the visible text.
	KeepTail bool
}

// Conclusion is how an observed request ended.
type Conclusion struct {
	// Record is nil if the measurement was lost. It must not be changed.
	Record *meter.Record
	Reply  meter.Reply
	// Added is how long the proxy itself held the request before forwarding it,
	// and the response's first bytes before passing them on.
	Added time.Duration
}

func (x *exchange) observe(record *meter.Record) {
	if x.proxy.config.Observe == nil {
		return
	}
	o := Observation{
		Record: record, Request: x.request, Header: x.in.Header,
		URL: *x.upstream.base, Engine: string(x.upstream.knowledge().Kind),
	}
	if !x.request.TooLarge {
		o.Body = x.body
	}
	x.contain(func() { x.proxy.config.Observe(x.in.Context(), &o) })
	x.onEnd, x.onChannel, x.request.KeepReply = o.OnEnd, o.OnChannel, x.request.KeepReply || o.KeepReply
	x.onOutput, x.request.KeepTail = o.OnOutput, o.KeepTail
}
