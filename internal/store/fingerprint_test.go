package store_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func TestFingerprintsComeBackWithTheirRecordsOldestFirst(t *testing.T) {
	dir := t.TempDir()
	w := open(t, dir).NewWriter(store.Retention{}, slog.New(slog.DiscardHandler))
	w.AddWithFingerprint(record("a", noon), []byte("1"))
	w.AddWithFingerprint(record("b", noon), []byte("2\x00\xff"))
	w.Add(record("without", noon))
	w.AddWithFingerprint(record("c", noon), []byte("3"))
	w.AddWithFingerprint(record("c", noon), []byte("again"))
	replayed := record("replayed", noon)
	replayed.Source = meter.SourceReplay
	w.Add(replayed)
	w.Close()
	for n, want := range map[int]string{100: "a=1 b=2\x00\xff c=3", 1: "c=3"} {
		var got []string
		check(t, openReadOnly(t, dir).Fingerprints(t.Context(), n, func(r meter.Record, fingerprint []byte) {
			got = append(got, r.ID+"="+string(fingerprint))
		}))
		if strings.Join(got, " ") != want {
			t.Errorf("the last %d: got %q, want %q", n, got, want)
		}
	}
}
