package units_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/input/units"
)

// checkRefused checks that each input gives an error that quotes it and advises.
func checkRefused[T any](t *testing.T, parse func(string) (T, error), advice string, inputs ...string) {
	t.Helper()
	for _, input := range inputs {
		got, err := parse(input)
		if err == nil || !strings.Contains(err.Error(), strconv.Quote(input)) || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q gave %v, %v; want an error that quotes it and says %q", input, got, err, advice)
		}
	}
}

func TestParseSize(t *testing.T) {
	for input, want := range map[string]int64{
		"0": 0, "32768": 32768, "32k": 32768, "32K": 32768, " 32k\n": 32768, "512B": 512, "010": 10,
		"2M": 2 << 20, "2mb": 2 << 20, "1.5GiB": 3 << 29, "1.5 Gi": 3 << 29, "1t": 1 << 40,
		"0.1k": 102, "0.7k": 717, "2.0": 2,
	} {
		if got, err := units.ParseSize(input); got != want || err != nil {
			t.Errorf("%q gave %d, %v; want %d", input, got, err, want)
		}
	}
	checkRefused(t, units.ParseSize, "like 32768",
		"", " ", "k", "-1", "+1", "1e3", "0x10", "32,768", "1.k", "32kk", "32x", "32ib", "1P", "NaN", "３２")
	checkRefused(t, units.ParseSize, "too large", "9000000T", "9223372036854775808", strings.Repeat("9", 400))
	// Rounded, these would be 2, and the 0 that means no limit.
	checkRefused(t, units.ParseSize, "whole number", "1.5", "0.4", "0.0001k")
}

func TestParseDuration(t *testing.T) {
	const day = 24 * time.Hour
	for input, want := range map[string]time.Duration{
		"0": 0, "0d": 0, "500ms": 500 * time.Millisecond, " 90s ": 90 * time.Second, "1h30m": 90 * time.Minute,
		"7d": 7 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour, "2w": 14 * day, "1w1s": 7*day + time.Second,
		"0.1d": 144 * time.Minute, "0.7d": 1008 * time.Minute, "1.1w": 11088 * time.Minute, "1w2d3h": 9*day + 3*time.Hour,
	} {
		if got, err := units.ParseDuration(input); got != want || err != nil {
			t.Errorf("%q gave %v, %v; want %v", input, got, err, want)
		}
	}
	checkRefused(t, units.ParseDuration, "like 500ms",
		"", "5", "d", "-5m", "-1d", "1d-2h", "1d+2h", "1d5", "1d0", "12h1d", "1d1w", "7 d", "7days", "1y", "soon",
		"999999d", "106751d24h", strings.Repeat("9", 400)+"d")
}

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	parse := func(s string) (time.Time, error) { return units.ParseTime(s, now) }
	for input, want := range map[string]string{
		"0":                           "2026-03-10T10:00:00Z",
		"2h":                          "2026-03-10T08:00:00Z",
		"7d":                          "2026-03-03T10:00:00Z",
		"today":                       "2026-03-09T22:00:00Z",
		"Yesterday":                   "2026-03-08T22:00:00Z",
		"9:05":                        "2026-03-10T07:05:00Z",
		"21:21":                       "2026-03-09T19:21:00Z",
		"11:59:30":                    "2026-03-10T09:59:30Z",
		"2026-03-01":                  "2026-02-28T22:00:00Z",
		"2026-03-01T14:30":            "2026-03-01T12:30:00Z",
		" 2026-03-01 14:30:15 ":       "2026-03-01T12:30:15Z",
		"2026-03-01T14:30Z":           "2026-03-01T14:30:00Z",
		"2026-03-01T14:30-05:00":      "2026-03-01T19:30:00Z",
		"2026-03-01T14:30:15-05:00":   "2026-03-01T19:30:15Z",
		"2026-03-01T14:30:15.000123Z": "2026-03-01T14:30:15.000123Z",
	} {
		if got, err := parse(input); got.UTC().Format(time.RFC3339Nano) != want || err != nil {
			t.Errorf("%q gave %v, %v; want %s", input, got, err, want)
		}
	}
	checkRefused(t, parse, "like 2h",
		"", "tomorrow", "-2h", "2026", "24:30", "2026-02-30", "2026-03-01T25:00", "01/03/2026", "1772375400")
}

func TestATimeOfDayEndsAWindowAfterItsStart(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
	for since, want := range map[time.Duration]string{time.Hour: "10 13:00", 24 * time.Hour: "09 13:00"} {
		if got, err := units.ParseEnd("13:00", now.Add(-since), now); got.Format("02 15:04") != want || err != nil {
			t.Errorf("since %v it is %v, %v; want %s", since, got, err, want)
		}
	}
}
