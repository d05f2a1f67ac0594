package server

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/streamgauge/streamgauge/meter"
)

func TestALogThatNobodyReadsHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, stdout := io.Pipe()
		var messages strings.Builder
		log := startRequestLog(func(r *meter.Record) { fmt.Fprintln(stdout, r.ID) }, slog.New(slog.NewTextHandler(&messages, nil)))
		for range 5000 {
			log.add(meter.Record{Source: meter.SourceLive})
		}
		log.close()
		_ = unread.Close()
		synctest.Wait()
		if !strings.Contains(messages.String(), "read too slowly") {
			t.Errorf("it logged %q", &messages)
		}
	})
}

func TestTheFingerprintKeyIsGivenOrKeptOrElseNew(t *testing.T) {
	dir := t.TempDir()
	first, err := fingerprintKey("", dir)
	again, _ := fingerprintKey("", dir)
	given, _ := fingerprintKey("mine", dir)
	other, problem := fingerprintKey("", filepath.Join(dir, "absent"))
	if err != nil || len(first) < 16 || !bytes.Equal(first, again) || string(given) != "mine" || problem == nil || len(other) < 16 || bytes.Equal(first, other) {
		t.Errorf("got %q, %v; again %q; given %q; with no directory %q, %v", first, err, again, given, other, problem)
	}
}
