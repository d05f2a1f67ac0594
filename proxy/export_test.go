package proxy

import "time"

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

// Starve makes it seem that the process has just had no CPU for a time.
func (p *Proxy) Starve(d time.Duration) {
	w := p.watchdog
	w.pausedAt.Store(w.now() - int64(d))
	w.resumedAt.Store(w.now())
}
