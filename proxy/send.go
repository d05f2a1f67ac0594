package proxy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// Call is a request that streamgauge itself makes.
type Call struct {
	// Upstream is an upstream's name. Empty means the first.
	Upstream string
	// Path is a measured route, such as "/v1/chat/completions".
	Path string
	// Body is JSON, unless ContentType says otherwise.
	Body        []byte
	ContentType string
	// Response, if set, gets the response's body.
	Response io.Writer
	// RunID and ConversationID go into the record, if set.
	RunID, ConversationID string
	// Due is when a schedule wanted the call made. If set, the record has the wait.
	Due time.Time
	// OnOutput, if set, is called whenever more output has come. It must not block.
	OnOutput func()
}

// ownCall marks a request as streamgauge's own. It travels as a context value,
// which no outside client can set.
type ownCall struct {
	upstream *upstream
	runID    string
	due      time.Time
	onOutput func()
	cut      context.CancelCauseFunc

	events  int
	record  *meter.Record
	reply   meter.Reply
	refusal string
}

type ownCallKey struct{}

// heard follows the output, and cuts one that its budget cannot hold. Neither an event nor a
// byte is a token, so it takes too many of both, or more text than any tokens could make.
func (c *ownCall) heard(m *meter.Meter, maxTokens *int) (cut error) {
	const spareTokens, usualBytes, mostBytes = 64, 8, 256 // of a token
	events, bytes := m.Output()
	if events != c.events && c.onOutput != nil {
		c.onOutput()
	}
	c.events = events
	if maxTokens == nil {
		return nil
	}
	tokens := *maxTokens + spareTokens
	if (events > tokens && bytes/usualBytes > tokens) || bytes/mostBytes > tokens {
		c.cut(engine.ErrOverrun)
		return engine.ErrOverrun
	}
	return nil
}

// Send passes a call through the same handler as a client's request, with the
// upstream's key, and returns when the response has ended. A failed request is
// not an error: the record's outcome and the reply's Error describe it. A streamed
// reply that goes on far past the call's max_tokens is cut.
func (p *Proxy) Send(ctx context.Context, call Call) (meter.Record, meter.Reply, error) {
	u, err := p.find(call.Upstream)
	if err != nil {
		return meter.Record{}, meter.Reply{}, err
	}
	// APIFor cleans a path, so "/other?/../v1/completions" would pass for a route.
	if _, measured := meter.APIFor(call.Path); !measured || call.Path != path.Clean(call.Path) {
		return meter.Record{}, meter.Reply{}, fmt.Errorf("%q is not a measured route", call.Path)
	}
	ctx, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	own := &ownCall{upstream: u, runID: call.RunID, due: call.Due, onOutput: call.OnOutput, cut: cut}
	ctx = context.WithValue(ctx, ownCallKey{}, own)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, call.Path, bytes.NewReader(call.Body))
	if err != nil {
		return meter.Record{}, meter.Reply{}, err
	}
	req.Header.Set("Content-Type", cmp.Or(call.ContentType, "application/json"))
	req.Header.Set(headerConversation, call.ConversationID)
	u.identifyAsOurs(req.Header)

	p.serveOwn(ownClient{cmp.Or(call.Response, io.Discard), http.Header{}}, req)
	if own.record == nil {
		return meter.Record{}, meter.Reply{}, fmt.Errorf("the measurement of %s was lost", call.Path)
	}
	own.reply.Error = cmp.Or(own.reply.Error, own.refusal)
	return *own.record, own.reply, nil
}

// serveOwn does for an in-process request what a server would do.
func (p *Proxy) serveOwn(client ownClient, req *http.Request) {
	defer func() {
		if fault := recover(); fault != nil && fault != http.ErrAbortHandler { //nolint:errorlint // a panic value
			panic(fault)
		}
	}()
	p.ServeHTTP(client, req)
}

func (p *Proxy) find(name string) (*upstream, error) {
	if name == "" {
		return p.upstreams[0], nil
	}
	if u := p.named(name); u != nil {
		return u, nil
	}
	return nil, p.unknownUpstream(name)
}

// ownClient takes the response to an in-process request.
type ownClient struct {
	io.Writer
	header http.Header
}

func (c ownClient) Header() http.Header { return c.header }
func (ownClient) WriteHeader(int)       {}
