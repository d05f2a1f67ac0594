package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

// observe sends a live record through the explaining stage, and from there to
// every consumer. A run stores its own records.
func (s *Server) observe(ctx context.Context, o *proxy.Observation) {
	if s.fleet != nil {
		o.Record.Replica = &s.fleet.Replica
	}
	if o.Record.Source == meter.SourceLive {
		o.Record.Client = s.namer.Name(ctx, o.Header, o.Record.Client)
		ctx = context.Background() // or else a long stream would keep all that its request's has
	}
	s.exporter.Observe(ctx, o)
	defer s.watcher.Wake(o.Record.Upstream)
	defer s.inFlight.Observe(o) // last, so that a request leaves the list before its record is explained
	if o.Record.Source != meter.SourceLive {
		return
	}
	export := o.OnEnd
	var ticket *explain.Ticket
	if o.Request.API.Generates() {
		ticket = s.stage.Begin(o.Record, o.Body)
		o.KeepTail = true
	}
	o.OnEnd = func(c proxy.Conclusion) {
		consume := func(r meter.Record, fingerprint []byte) {
			s.writer.AddWithFingerprint(r, fingerprint)
			s.requestLog.add(r)
			export(proxy.Conclusion{Record: &r, Reply: c.Reply, Added: c.Added})
		}
		switch {
		case c.Record == nil:
			export(c)
		case ticket == nil:
			consume(*c.Record, nil)
		default:
			ticket.Replied(c.Reply.Tail)
			s.stage.End(ticket, *c.Record, consume)
		}
	}
}

func knownParts(r *meter.Record) map[string]float64 {
	parts := map[string]float64{}
	for _, spent := range explain.KnownParts(r) {
		parts[string(spent.Part)] = spent.MS
	}
	return parts
}

// startStage lets conversations go on where the last server left them.
func (s *Server) startStage(ctx context.Context) {
	const restored = 4096
	key, err := fingerprintKey(s.config.FingerprintKey, s.config.DataDir)
	if err != nil {
		s.log.Warn("conversations will not be followed across a restart", "error", err)
	}
	if s.fleet != nil {
		s.fleet.FingerprintKey = key
	}
	s.stage, s.namer = explain.NewStage(key), s.config.Clients.Namer(key)
	if err := s.store.Fingerprints(ctx, restored, s.stage.Restore); err != nil {
		s.log.Warn("earlier conversations could not be read", "error", err)
	}
}

// fingerprintKey is kept apart from the store, so that a copy of that alone
// cannot be tested against guessed prompts. It returns a key even with an error.
func fingerprintKey(given, dataDir string) ([]byte, error) {
	if given != "" {
		return []byte(given), nil
	}
	path, fresh := filepath.Join(dataDir, "fingerprint.key"), []byte(rand.Text())
	key, err := os.ReadFile(path)
	if len(key) > 0 {
		return key, nil
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = os.WriteFile(path, fresh, 0o600)
	}
	if err != nil {
		err = fmt.Errorf("keep the fingerprint key: %w", err)
	}
	return fresh, err
}
