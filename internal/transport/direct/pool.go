// Package direct is the relay's own plain HTTP/1.1. A request is written and answered on its caller's
// goroutine, and a stream can be taken from net/http, to cost one read and one write for each chunk.
// Heads are still parsed by net/http.
package direct

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/streamgauge/streamgauge/internal/transport/socket"
)

// Pool keeps idle connections to engines. It is safe for concurrent use.
type Pool struct {
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// MostIdle is for each address.
	MostIdle    int
	IdleTimeout time.Duration

	mu   sync.Mutex
	idle map[string][]idleConn // oldest first
	// sweeper is nil while none is idle.
	sweeper *time.Timer
}

type idleConn struct {
	net.Conn
	since time.Time
}

func (p *Pool) get(ctx context.Context, address string) (conn net.Conn, reused bool, err error) {
	for conn := p.newest(address); conn != nil; conn = p.newest(address) {
		if !socket.Stale(conn) {
			return conn, true, nil
		}
		_ = conn.Close() // the engine has
	}
	conn, err = p.Dial(ctx, "tcp", address)
	return conn, false, err
}

func (p *Pool) newest(address string) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[address]
	last := len(idle) - 1
	if last < 0 || time.Since(idle[last].since) >= p.IdleTimeout {
		return nil
	}
	conn := idle[last].Conn
	p.idle[address] = slices.Delete(idle, last, last+1)
	return conn
}

func (p *Pool) put(address string, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle[address]) >= p.MostIdle {
		_ = conn.Close() // nothing is owed on it
		return
	}
	if p.idle == nil {
		p.idle = map[string][]idleConn{}
	}
	p.idle[address] = append(p.idle[address], idleConn{conn, time.Now()})
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(p.IdleTimeout, func() { p.closeIdleFor(p.IdleTimeout) })
	}
}

// CloseIdle closes every idle connection.
func (p *Pool) CloseIdle() { p.closeIdleFor(0) }

func (p *Pool) closeIdleFor(least time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for address, idle := range p.idle {
		p.idle[address] = slices.DeleteFunc(idle, func(c idleConn) bool {
			old := time.Since(c.since) >= least
			if old {
				_ = c.Close() // nothing is owed on it
			}
			return old
		})
		if len(p.idle[address]) == 0 {
			delete(p.idle, address)
		}
	}
	switch {
	case p.sweeper == nil:
	case len(p.idle) > 0:
		p.sweeper.Reset(p.IdleTimeout / 2)
	default:
		p.sweeper.Stop()
		p.sweeper = nil
	}
}
