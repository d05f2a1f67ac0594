package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/runs/trace"
	"github.com/streamgauge/streamgauge/internal/sim/stagger"
)

// A conversation is live traffic to forecast from. The sizes suit a small model on one core.
type conversation struct {
	at     time.Duration
	system string
	turns  []question
}

// A question adds so many words, asks for so many tokens, and then pauses.
type question struct {
	words, tokens int
	pause         time.Duration
}

// A workload gives conversations that last about so long.
type workload struct {
	name string
	make func(length time.Duration) ([]conversation, error)
	// otherSlots is the number that it is also forecast for.
	otherSlots int
}

var workloads = []workload{{"chat", chats, 1}, {"agents", agents, 2}, {"trace", azureTrace, 3}}

// arrivalGap is the mean time between a made-up workload's requests.
const arrivalGap = 2400 * time.Millisecond

const systemWords = 200

func between[N int | time.Duration](least, most N) N { return least + rand.N(most-least) }

// chats are many short conversations that share nothing.
func chats(length time.Duration) (all []conversation, _ error) {
	const turns = 3
	for range length / arrivalGap / turns {
		c := conversation{at: rand.N(length * 9 / 10)}
		for range turns {
			c.turns = append(c.turns, question{between(20, 80), between(6, 16), between(2*time.Second, 7*time.Second)})
		}
		all = append(all, c)
	}
	return all, nil
}

// agents are a few long conversations with one system prompt.
func agents(length time.Duration) (all []conversation, _ error) {
	const n, cycle = 5, 5 * arrivalGap
	system := prose(systemWords)
	for i := range time.Duration(n) {
		c := conversation{at: i * cycle / 3, system: system}
		for range length / cycle {
			c.turns = append(c.turns, question{between(15, 45), between(4, 10), between(cycle/3, cycle*4/3)})
		}
		all = append(all, c)
	}
	return all, nil
}

// azureTrace has the arrivals of Azure's conversation trace, slowed, and a twentieth of its sizes.
func azureTrace(length time.Duration) (all []conversation, _ error) {
	folder := os.Getenv("STREAMGAUGE_TEST_TRACES")
	if folder == "" {
		return nil, errors.New("set STREAMGAUGE_TEST_TRACES to the folder that holds azure_2023_conv.csv")
	}
	const rows = 141
	w, err := trace.Read([]string{filepath.Join(folder, "azure_2023_conv.csv")}, rows)
	if err != nil {
		return nil, err
	}
	turns := w.Turns[len(w.Turns)/2:] // it begins with a lull
	slower := float64(length) / float64(turns[len(turns)-1].At-turns[0].At)
	for _, t := range turns {
		all = append(all, conversation{
			at:    time.Duration(slower * float64(t.At-turns[0].At)),
			turns: []question{{words: t.PromptTokens/20 + 1, tokens: t.OutputTokens/20 + 2}},
		})
	}
	return all, nil
}

// withCopy doubles the load with other users, who share no text with the first.
func withCopy(all []conversation) []conversation {
	var cycle stagger.Cycle
	for _, c := range all {
		cycle.Start(c.at)
		for _, t := range c.turns[1:] {
			cycle.Follow(t.pause)
		}
	}
	both, system, phase := slices.Clone(all), prose(systemWords), rand.Float64()
	for _, c := range all {
		c.at = cycle.Shift(c.at, time.Minute, phase)
		if c.system != "" {
			c.system = system
		}
		both = append(both, c)
	}
	return both
}

// prose has so many words, of a token each.
func prose(n int) string {
	vocabulary := strings.Fields("the ship left port with grain and salt while men on deck watched rain fall over town")
	text := make([]string, n)
	for i := range text {
		text[i] = vocabulary[rand.N(len(vocabulary))]
	}
	return strings.Join(text, " ")
}

// converse sends back a fixed reply in place of the model's, as a replay could not reuse the model's either.
func converse(ctx context.Context, address, model string, all []conversation) (requests int, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	for i, c := range all {
		requests += len(c.turns)
		group.Go(func() error {
			var history []engine.Message
			if c.system != "" {
				history = append(history, engine.Message{Role: "system", Content: c.system})
			}
			pause := c.at
			for _, t := range c.turns {
				wait(ctx, pause)
				history = append(history, engine.Message{Role: "user", Content: prose(t.words)})
				if _, err := chatIn(ctx, fmt.Sprint("c", i), address, model, t.tokens, history); err != nil {
					return err
				}
				history, pause = append(history, engine.Message{Role: "assistant", Content: "Noted."}), t.pause
			}
			return nil
		})
	}
	return requests, group.Wait()
}
