package proxy

import (
	"context"
	"time"
)

// Budget is the bytes that may still be buffered, and SetBudget changes that.
func (p *Proxy) Budget() int64 {
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	return p.budget.left
}

func (p *Proxy) SetBudget(bytes int64) {
	p.budget.mu.Lock()
	defer p.budget.mu.Unlock()
	p.budget.left = bytes
}

// SetDirect chooses the path, whatever the dialer and the system.
func (p *Proxy) SetDirect(direct bool) {
	p.pool = nil
	if direct {
		p.pool = poolLike(p.transport)
	}
}

// Learn waits until the proxy knows what its first engine is.
func (p *Proxy) Learn(ctx context.Context) {
	for u := p.upstreams[0]; !u.knowledge().answered && ctx.Err() == nil; {
		<-u.check(0)
	}
}

// Starve makes it seem that the process has just had no CPU for a time.
func (p *Proxy) Starve(d time.Duration) {
	w := p.watchdog
	w.pausedAt.Store(w.now() - int64(d))
	w.resumedAt.Store(w.now())
}
