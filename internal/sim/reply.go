package sim

import (
	"fmt"
	"net/http"
)

const simulatedFailure = "simulated engine failure"

func (e *Engine) generate(x exchange, a api) *refusal {
	g, refused := e.accept(x, a)
	if refused != nil {
		return refused
	}
	defer e.endCall(g)
	if !g.req.Stream {
		return e.replyWhole(x, g)
	}
	e.replyStreamed(x, g)
	return nil
}

func (e *Engine) replyWhole(x exchange, g *generation) *refusal {
	_, err := e.run(x.r.Context(), g, func(output) error { return nil })
	switch {
	case err != nil:
		return nil // the client has left
	case g.fault == faultCut:
		panic(http.ErrAbortHandler)
	case g.fault == faultStreamError:
		return e.dialect.refuse(http.StatusInternalServerError, simulatedFailure)
	}
	body := marshal(e.dialect.whole(g))
	if g.fault == faultNoDone {
		body = body[:len(body)/2]
	}
	x.write(http.StatusOK, x.jsonType, body)
	return nil
}

func (e *Engine) replyStreamed(x exchange, g *generation) {
	traits := e.dialect.traits()
	s := &stream{w: x.w}
	if g.api == chatAPI {
		s.role = g.roleChunk(traits.roleContent)
	}
	x.w.Header().Set("Content-Type", traits.streamType)
	if traits.earlyHeaders && g.fault != faultHang {
		_ = s.flush() // run notices a departed client
	}
	last, err := e.run(x.r.Context(), g, func(out output) error {
		s.add(g.chunk(out, ""))
		return s.flush()
	})
	if err != nil {
		return // the client has left
	}
	switch g.fault {
	case faultCut, faultNoDone:
		s.add(g.chunk(last, ""))
	case faultStreamError:
		s.add(g.chunk(last, ""), e.dialect.refuse(http.StatusInternalServerError, simulatedFailure).body)
		if traits.doneAfterError {
			s.addDone()
		}
	default:
		s.add(e.dialect.closing(g, last)...)
		s.addDone()
	}
	_ = s.flush() // nobody is left to tell
	if g.fault == faultCut {
		panic(http.ErrAbortHandler)
	}
}

// A stream writes server-sent events. A failed write shows in the next flush.
type stream struct {
	w    http.ResponseWriter
	role any // goes out before the first event
}

func (s *stream) add(events ...any) {
	if s.role != nil {
		events, s.role = append([]any{s.role}, events...), nil
	}
	for _, event := range events {
		fmt.Fprintf(s.w, "data: %s\n\n", marshal(event))
	}
}

func (s *stream) addDone() { fmt.Fprint(s.w, "data: [DONE]\n\n") }

func (s *stream) flush() error { return http.NewResponseController(s.w).Flush() }
