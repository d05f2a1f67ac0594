package sim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

const maxBodyBytes = 64 << 20

// A dialect is all that differs between the engines on the wire.
type dialect interface {
	traits() traits
	// routes returns every route but the two that generate.
	routes() map[string]route

	authorize(r *http.Request) *refusal
	// admit applies the engine's own checks, and clears the fields it does not know.
	admit(req *request, promptTokens int) *refusal
	refuse(status int, message string) *refusal
	badJSON(err error) *refusal
	notFound() *refusal
	noTranscription() *refusal

	// closing returns the events from the last output up to, not including, [DONE].
	closing(g *generation, last output) []any
	// whole returns the body of a reply that is not streamed.
	whole(g *generation) any
}

// traits are the differences between dialects that need no code.
type traits struct {
	server         string
	jsonType       string
	streamType     string
	completionsID  string // prefix of an id on /v1/completions
	fingerprint    string
	roleContent    *string // content of the role chunk
	earlyHeaders   bool    // a stream's headers precede the queue, not the first token
	doneAfterError bool
	keepsReasoning bool // the template renders the reasoning of earlier turns
	mediaStatus    int  // answer to a content part that is not text
}

// A route either writes a response or returns a refusal.
type route func(exchange) *refusal

// A refusal is an error response.
type refusal struct {
	status int
	body   any
}

type exchange struct {
	w        http.ResponseWriter
	r        *http.Request
	body     []byte
	fault    Fault
	jsonType string
}

// ServeHTTP answers as the configured engine would.
func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	traits := e.dialect.traits()
	w.Header().Set("Server", traits.server)
	x := exchange{w: w, r: r, fault: e.faultFor(r), jsonType: traits.jsonType}
	if refused := e.dispatch(x); refused != nil {
		x.write(refused.status, x.jsonType, marshal(refused.body))
	}
}

func (e *Engine) dispatch(x exchange) *refusal {
	// net/http notices a departed client only once the body has been read.
	var err error
	x.body, err = io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, maxBodyBytes))
	if err != nil {
		return e.dialect.refuse(http.StatusBadRequest, "reading the request: "+err.Error())
	}
	if err := x.fault.validate(); err != nil {
		return e.dialect.refuse(http.StatusBadRequest, err.Error())
	}
	if x.fault == faultLoading {
		return llamaCppRefusal(http.StatusServiceUnavailable, "unavailable_error", "Loading model")
	}
	if e.config.APIKey != "" {
		if refused := e.dialect.authorize(x.r); refused != nil {
			return refused
		}
	}
	serve, ok := e.routes[x.r.Method+" "+x.r.URL.Path]
	if !ok {
		return e.dialect.notFound()
	}
	return serve(x)
}

func (x exchange) write(status int, contentType string, body []byte) {
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body) // nobody is left to tell
}

func (x exchange) writeJSON(body any) { x.write(http.StatusOK, x.jsonType, marshal(body)) }

// jsonRoute serves whatever body returns at the time.
func jsonRoute(body func() any) route {
	return func(x exchange) *refusal {
		x.writeJSON(body())
		return nil
	}
}

// marshal leaves angle brackets unescaped, as the engines do.
func marshal(v any) []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(fmt.Errorf("sim: encoding %T: %w", v, err))
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// A gauge is one Prometheus sample.
type gauge struct {
	name, labels, help string
	value              float64
}

func (x exchange) writeGauges(gauges ...gauge) {
	var b bytes.Buffer
	for _, g := range gauges {
		fmt.Fprintf(&b, "# HELP %[1]s %[2]s\n# TYPE %[1]s gauge\n%[1]s%[3]s %[4]v\n", g.name, g.help, g.labels, g.value)
	}
	x.write(http.StatusOK, "text/plain; version=0.0.4", b.Bytes())
}
