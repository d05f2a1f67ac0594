// Package sim is an inference engine whose every figure is known beforehand.
// It speaks as vLLM or llama.cpp does, and runs no model.
//
// For a lone request, token k (from 0) is ready at
//
//	uncached prompt tokens / PrefillRate + k / DecodeRate
//
// and the reply ends with its last token. Under testing/synctest these times
// are exact, provided that New is called inside the bubble.
//
// The answer is filler, unless the prompt holds these phrases. The last
// occurrence of each counts, and the answers follow each other in this order:
//
//	Begin your reply with MARKER and a space.
//	What is the passphrase?
//	write the word "WORD" exactly N times
//
// The question must be in the last user message, and is answered from "The
// passphrase is VALUE." anywhere in the conversation. A request with tools gets
// a call to the first one, unless its last message is a tool result.
//
// It also works out the answers to the questions of replay's gates, and follows
// a response_format schema.
package sim

import (
	"cmp"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Engine is an http.Handler, safe for concurrent use. It owns no goroutine and
// needs no closing.
type Engine struct {
	config  Config
	dialect dialect
	routes  map[string]route // by method and path
	clock   *clock
	slots   *slots
	compute *slots // the single place to prefill, under PrefillStalls
	cache   *prefixCache
	serial  atomic.Uint64
	// switchedOff counts requests for no reasoning, under flaky_switch.
	switchedOff atomic.Uint64

	mu         sync.Mutex
	fault      Fault
	lastMarker string
	calling    int    // calls in flight, under crossed_calls
	firstCity  string // of the call that began them
}

// Stats counts generations. A refused request is in none of the counts.
type Stats struct {
	Running  int // in a slot
	Waiting  int // queued for a slot
	Finished int // ended by the engine, even if by a fault
	Aborted  int // ended because the client left
}

// New returns an idle engine with an empty cache.
func New(config Config) (*Engine, error) {
	config = config.withDefaults()
	if err := config.validate(); err != nil {
		return nil, err
	}
	e := &Engine{
		config:  config,
		clock:   newClock(),
		slots:   newSlots(config.Slots),
		compute: newSlots(1),
		cache:   newPrefixCache(config.CacheTokens, config.BlockTokens),
		fault:   config.Fault,
	}
	e.dialect = vllm{e}
	if config.Engine == LlamaCpp {
		e.dialect = llamaCpp{e}
	}
	e.routes = e.dialect.routes()
	e.routes["POST /v1/chat/completions"] = func(x exchange) *refusal { return e.generate(x, chatAPI) }
	e.routes["POST /v1/completions"] = func(x exchange) *refusal { return e.generate(x, completionsAPI) }
	e.routes["POST /v1/audio/transcriptions"] = e.serveTranscription
	if config.Audio {
		e.routes["POST /v1/audio/speech"] = e.serveSpeech
	}
	if config.NoTokenizer {
		delete(e.routes, "POST /tokenize")
		delete(e.routes, "POST /apply-template")
	}
	return e, nil
}

// Stats returns the counts at one instant. A generation counts as finished
// before its client can see it end.
func (e *Engine) Stats() Stats { return e.slots.stats() }

// SetFault replaces Config.Fault for requests that arrive from now on. An
// unknown fault makes each of them a 400 that lists the valid ones.
func (e *Engine) SetFault(fault Fault) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.fault = fault
}

// Pause stops all prefill and decoding for d from now, and returns at once. It
// never shortens a pause in progress.
func (e *Engine) Pause(d time.Duration) { e.clock.pause(d) }

func (e *Engine) faultFor(r *http.Request) Fault {
	e.mu.Lock()
	defer e.mu.Unlock()
	return cmp.Or(Fault(r.Header.Get(faultHeader)), e.fault)
}

// swapMarker records a request's marker and returns the one before it.
func (e *Engine) swapMarker(marker string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	previous := e.lastMarker
	e.lastMarker = cmp.Or(marker, previous)
	return previous
}
