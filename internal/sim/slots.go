package sim

import (
	"context"
	"slices"
	"sync"
)

// slots hands out a fixed number of places in order of arrival.
type slots struct {
	mu       sync.Mutex
	held     []*claim // by slot; nil when free
	queue    []*claim
	finished int
	aborted  int
}

// A claim is one request's slot or place in the queue.
type claim struct {
	promptTokens int
	granted      chan struct{}
}

func newSlots(n int) *slots { return &slots{held: make([]*claim, n)} }

// hold waits for a slot and runs work in it. The request counts as aborted if
// ctx ends the wait or work fails.
func (s *slots) hold(ctx context.Context, promptTokens int, work func() error) (err error) {
	c := &claim{promptTokens: promptTokens, granted: make(chan struct{})}
	s.enter(c)
	defer func() { s.leave(c, err != nil) }()
	select {
	case <-c.granted:
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *slots) enter(c *claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, c)
	s.grant()
}

func (s *slots) leave(c *claim, aborted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if aborted {
		s.aborted++
	} else {
		s.finished++
	}
	if slot := slices.Index(s.held, c); slot >= 0 {
		s.held[slot] = nil
		s.grant()
		return
	}
	s.queue = slices.DeleteFunc(s.queue, func(other *claim) bool { return other == c })
}

// grant gives a free slot to the head of the queue. The caller holds the lock.
func (s *slots) grant() {
	if free := slices.Index(s.held, nil); free >= 0 && len(s.queue) > 0 {
		s.held[free], s.queue = s.queue[0], s.queue[1:]
		close(s.held[free].granted)
	}
}

func (s *slots) stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := Stats{Waiting: len(s.queue), Finished: s.finished, Aborted: s.aborted}
	for _, c := range s.held {
		if c != nil {
			stats.Running++
		}
	}
	return stats
}

// promptTokens returns the size of the prompt in each slot, 0 where it is free.
func (s *slots) promptTokens() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	tokens := make([]int, len(s.held))
	for slot, c := range s.held {
		if c != nil {
			tokens[slot] = c.promptTokens
		}
	}
	return tokens
}
