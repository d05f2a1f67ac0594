package units_test

import (
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/input/units"
)

// Each target requires that what is read, written and read again is the same.

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"0", "32k", "1.5 GiB", "0.1k", "8192t", "9007199254740993"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, err := units.ParseSize(text)
		if err != nil {
			return
		}
		if again, err := units.ParseSize(units.FormatSize(int(n))); n < 0 || again != n || err != nil {
			t.Errorf("%q is %d, and then %d, %v", text, n, again, err)
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"0", "90s", "1.5w2d3h", "1d12", "106751d", "1d.5s", "1ns"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := units.ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := units.ParseDuration(units.FormatDuration(d)); d < 0 || again != d || err != nil {
			t.Errorf("%q is %v, and then %v, %v", text, d, again, err)
		}
	})
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"2h", "2026-03-01", "2026-03-01 14:30", "2026-03-01T14:30:00.5-08:00"} {
		f.Add(seed)
	}
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	f.Fuzz(func(t *testing.T, text string) {
		at, err := units.ParseTime(text, now)
		if _, offset := at.Zone(); err != nil || max(offset, -offset) >= 24*3600 { // Go reads such a zone, but cannot write it
			return
		}
		if again, err := units.ParseTime(at.Format(time.RFC3339Nano), now); !again.Equal(at) || err != nil {
			t.Errorf("%q is %v, and then %v, %v", text, at, again, err)
		}
	})
}
