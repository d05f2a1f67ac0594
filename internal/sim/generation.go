package sim

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// A generation is one accepted request.
type generation struct {
	api          api
	req          *request
	fault        Fault
	envelope     envelope // what every event of the reply repeats
	prompt       string
	promptTokens []uint32
	memory       string  // what is recalled of the prompt
	city         string  // of its call, if that is about the weather
	tokens       []token // the whole reply
	finishReason string

	// The rest is filled in as it runs.
	cachedTokens int
	decoded      int
	arrived      time.Time
	prefillStart time.Time
	prefillEnd   time.Time
	decodeEnd    time.Time
}

func (e *Engine) accept(x exchange, a api) (*generation, *refusal) {
	req, refused := e.parse(x.body)
	if refused != nil {
		return nil, refused
	}
	prompt, refused := e.render(req, a)
	if refused != nil {
		return nil, refused
	}
	g := &generation{api: a, req: req, fault: x.fault, prompt: prompt, promptTokens: tokenize(prompt)}
	if refused := e.dialect.admit(req, len(g.promptTokens)); refused != nil {
		return nil, refused
	}
	switch {
	case req.Choices > 1:
		return nil, e.dialect.refuse(http.StatusBadRequest, "the simulated engine gives one choice: leave out 'n'")
	case g.fault == faultHTTPError:
		return nil, e.dialect.refuse(http.StatusInternalServerError, simulatedFailure)
	case g.fault == faultEchoError:
		return nil, e.dialect.refuse(http.StatusBadRequest, fmt.Sprintf("cannot process the prompt '%s'", prompt))
	}
	g.memory, g.city = e.memoryOf(g), e.beginCall(g)
	g.tokens, g.finishReason = e.compose(g)
	g.envelope = e.newEnvelope(g)
	g.arrived = time.Now()
	return g, nil
}

// run takes g through the queue, prefill and decoding, and fails only if the
// client leaves. It emits every chunk but the last, which it returns with the
// slot already free and the cache filled: a client that sees a reply end can
// rely on both.
func (e *Engine) run(ctx context.Context, g *generation, emit func(output) error) (last output, err error) {
	err = e.slots.hold(ctx, len(g.promptTokens), func() error {
		if g.fault == faultHang {
			<-ctx.Done()
			return ctx.Err()
		}
		origin, err := e.prefill(ctx, g)
		if err != nil {
			return err
		}
		defer e.cacheOutput(g)
		last, err = e.decode(ctx, g, origin, emit)
		g.decodeEnd = time.Now()
		return err
	})
	return last, err
}

// prefill returns the decode time at which the first token is ready.
func (e *Engine) prefill(ctx context.Context, g *generation) (origin time.Duration, err error) {
	var chain []uint64
	if !e.config.NoCache {
		chain = e.cache.chain(g.req.CacheSalt, g.promptTokens)
	}
	work := func() error {
		g.prefillStart = time.Now()
		start, _ := e.clock.now()
		if g.req.wantsCache() {
			g.cachedTokens = e.cache.lookup(chain, len(g.promptTokens))
		}
		span := timeFor(len(g.promptTokens)-g.cachedTokens, e.config.PrefillRate)
		if e.config.PrefillStalls {
			e.clock.stall(span)
			defer e.clock.stall(0)
		}
		if err := e.clock.awaitPrefill(ctx, start+span); err != nil {
			return err
		}
		e.cache.store(chain)
		g.prefillEnd = time.Now()
		_, origin = e.clock.now()
		return nil
	}
	if e.config.PrefillStalls {
		err = e.compute.hold(ctx, len(g.promptTokens), work)
	} else {
		err = work()
	}
	return origin, err
}

// decode releases each chunk when its last token is ready.
func (e *Engine) decode(
	ctx context.Context, g *generation, origin time.Duration, emit func(output) error,
) (output, error) {
	first := min(1, len(g.tokens))
	chunks := slices.AppendSeq([][]token{g.tokens[:first]}, slices.Chunk(g.tokens[first:], e.config.TokensPerChunk))
	faultAt := min(chunksBeforeFault, len(chunks)/2)
	if g.fault == faultStreamError || g.fault == faultCut {
		chunks = chunks[:max(faultAt, 1)]
	}
	var ready output
	due := origin
	for i, chunk := range chunks {
		if i > 0 {
			if err := emit(ready); err != nil {
				return output{}, err
			}
		}
		previous := due
		due = origin + timeFor(max(g.decoded+len(chunk)-1, 0), e.config.DecodeRate)
		if g.fault == faultStall && i == faultAt {
			delay := max(0, previous+stallGap-due)
			origin, due = origin+delay, due+delay
		}
		if err := e.clock.awaitDecode(ctx, due); err != nil {
			return output{}, err
		}
		g.decoded += len(chunk)
		ready = join(chunk)
	}
	return ready, nil
}

// cacheOutput extends the cached prompt by what was decoded.
func (e *Engine) cacheOutput(g *generation) {
	if e.config.NoCache {
		return
	}
	out := join(g.tokens[:g.decoded])
	reply := message{Content: content{text: out.content}, Reasoning: out.reasoning, ToolCalls: g.toolCalls(out)}
	text := renderMessage(reply)
	e.cache.store(e.cache.chain(g.req.CacheSalt, slices.Concat(g.promptTokens, tokenize(text))))
}
