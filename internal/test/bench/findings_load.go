package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
)

// A load is the traffic that causes a finding. The sizes suit a small model on one core.
type load struct {
	proxy, engine, model string
	// mended has the clients do as the finding told them.
	mended bool
	sent   atomic.Int64
}

func (l *load) chat(ctx context.Context, tokens int, messages ...engine.Message) error {
	l.sent.Add(1)
	_, err := chat(ctx, l.proxy, l.model, tokens, messages...)
	return err
}

func (l *load) generate(ctx context.Context, sentences, tokens int) error {
	return l.chat(ctx, tokens, newQuestion(sentences))
}

func times(n int, do func(i int) error) (err error) {
	for i := 0; i < n && err == nil; i++ {
		err = do(i)
	}
	return err
}

// alone shows the engine's speed when it has one request.
func (l *load) alone(ctx context.Context) error {
	return times(3, func(int) error { return l.generate(ctx, 60, 24) })
}

func (l *load) atOnce(ctx context.Context, requests, tokens int) error {
	return staggered(ctx, requests, 0, func(ctx context.Context) error { return l.generate(ctx, 1, tokens) })
}

func (l *load) few(ctx context.Context) error  { return l.atOnce(ctx, 2, 300) }
func (l *load) many(ctx context.Context) error { return l.atOnce(ctx, 24, 48) }

func (l *load) longPrompts(ctx context.Context) error {
	var streamErr error
	var stream sync.WaitGroup
	stream.Go(func() { streamErr = l.generate(ctx, 1, 400) })
	wait(ctx, time.Second)
	err := l.generate(ctx, 200, 4)
	stream.Wait()
	return errors.Join(err, streamErr)
}

// A talk is a conversation whose replies the client makes up.
type talk struct {
	system string
	turns  []engine.Message
}

func newTalk() *talk { return &talk{system: newQuestion(130).Content} }

func (l *load) turn(ctx context.Context, t *talk, lead, note string) error {
	t.turns = append(t.turns, engine.Message{Role: "user", Content: "Go on." + note})
	err := l.chat(ctx, 8, append([]engine.Message{{Role: "system", Content: lead + t.system}}, t.turns...)...)
	t.turns = append(t.turns, engine.Message{Role: "assistant", Content: "The harbour is calm."})
	return err
}

func (l *load) conversations(ctx context.Context) error {
	talks := []*talk{newTalk(), newTalk()}
	return times(6, func(i int) error { return l.turn(ctx, talks[i%2], "", "") })
}

func (l *load) stampedConversation(ctx context.Context) error {
	t := newTalk()
	return times(4, func(int) error {
		stamp := " It is " + time.Now().Format(time.StampMilli) + ". "
		if l.mended {
			return l.turn(ctx, t, "", stamp)
		}
		return l.turn(ctx, t, stamp, "")
	})
}

func (l *load) seldom(ctx context.Context) error {
	return times(3, func(int) error {
		wait(ctx, 15*time.Second)
		return l.generate(ctx, 1, 8)
	})
}

// unguessable has every common word followed by others than the model would choose.
func (l *load) unguessable(ctx context.Context) error {
	words := strings.Fields("the of and a to in is you that it was for on are as with I , . The be this have or by not")
	return times(3, func(int) error {
		var text strings.Builder
		for range 300 {
			text.WriteString(" " + words[rand.N(len(words))])
		}
		return l.chat(ctx, 50, engine.Message{Role: "user", Content: text.String() + "\nNow tell a story."})
	})
}

func (l *load) besideAnother(ctx context.Context) error {
	outside, stop := context.WithCancel(ctx)
	var another sync.WaitGroup
	defer another.Wait()
	defer stop()
	another.Go(func() {
		for !l.mended && outside.Err() == nil {
			_, _ = chat(outside, l.engine, l.model, 150, newQuestion(1)) // the last is cut
		}
	})
	return times(3, func(int) error {
		wait(ctx, 500*time.Millisecond)
		return l.generate(ctx, 1, 16)
	})
}
