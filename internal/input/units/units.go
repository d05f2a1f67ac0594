// Package units reads sizes, durations and times as people type them.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	sizePattern = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$`)
	daysPattern = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)w)?(?:(\d+(?:\.\d+)?)d)?`)
)

// ParseSize reads a count of tokens or bytes: 32768, 32k or 1.5GiB. Every prefix
// is a power of 1024.
func ParseSize(s string) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.TrimSpace(s))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size: write it like 32768, 32k or 2G", s)
	}
	n, err := strconv.ParseFloat(match[1], 64)
	if prefix := strings.ToLower(match[2]); prefix != "" {
		n *= math.Pow(1024, float64(strings.Index("kmgt", prefix)+1))
	}
	if err != nil || n > 1<<53 {
		return 0, fmt.Errorf("%q is too large a size", s)
	}
	// A fraction must not round to 0, which often means no limit.
	if n != math.Trunc(n) && (match[2] == "" || n < 1) {
		return 0, fmt.Errorf("%q is not a whole number of tokens or bytes: write it like 1536 or 1.5k", s)
	}
	return int64(math.Round(n)), nil
}

// ParseDuration reads a Go duration that may begin with weeks and days: 90s, 7d, 1d12h.
func ParseDuration(s string) (time.Duration, error) {
	text := strings.TrimSpace(s)
	if match := daysPattern.FindStringSubmatch(text); match[0] != "" {
		// An absent number gives 0, and one out of range Inf, which fails below.
		weeks, _ := strconv.ParseFloat(match[1], 64)
		days, _ := strconv.ParseFloat(match[2], 64)
		text = fmt.Sprintf("%.0fms%s", (7*weeks+days)*24*3600*1000, text[len(match[0]):])
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration: write it like 500ms, 90s, 15m, 2h or 7d", s)
	}
	return d, nil
}

// ParseTime reads a duration before now, "today" or "yesterday" for the start of that day, a time
// of day for its latest occurrence, or a date and time. One without a zone is in now's zone.
func ParseTime(s string, now time.Time) (time.Time, error) {
	if d, err := ParseDuration(s); err == nil {
		return now.Add(-d), nil
	}
	text := strings.Replace(strings.TrimSpace(s), " ", "T", 1)
	if days, ok := map[string]int{"today": 0, "yesterday": -1}[strings.ToLower(text)]; ok {
		return onDay(now.AddDate(0, 0, days), time.Time{}), nil
	}
	if clock, ok := timeOfDay(text); ok && onDay(now, clock).After(now) {
		return onDay(now.AddDate(0, 0, -1), clock), nil
	} else if ok {
		return onDay(now, clock), nil
	}
	layouts := []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
	}
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: write it like 2h, 7d, today, 14:30 or 2026-03-01T14:30", s)
}

// ParseEnd is [ParseTime] for the end of a window. A time of day may be later today, if since needs that.
func ParseEnd(s string, since, now time.Time) (time.Time, error) {
	t, err := ParseTime(s, now)
	if clock, ok := timeOfDay(strings.TrimSpace(s)); ok && t.Before(since) {
		t = onDay(now, clock)
	}
	return t, err
}

func timeOfDay(text string) (time.Time, bool) {
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock, true
		}
	}
	return time.Time{}, false
}

func onDay(day, clock time.Time) time.Time {
	return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, day.Location())
}

// FormatSize writes a count of tokens as ParseSize reads it, with k where that is exact.
func FormatSize(n int) string {
	if n > 0 && n%1024 == 0 {
		return strconv.Itoa(n/1024) + "k"
	}
	return strconv.Itoa(n)
}

// FormatDuration writes whole days as such, and anything else with every unit.
func FormatDuration(d time.Duration) string {
	const day = 24 * time.Hour
	if d > 0 && d%day == 0 {
		return strconv.Itoa(int(d/day)) + "d"
	}
	return d.String()
}

// FormatMillis writes a measured time with two or three digits.
func FormatMillis(ms float64) string {
	switch size := math.Abs(ms); {
	case size < 9.95:
		return fmt.Sprintf("%.1fms", ms)
	case size < 999.5:
		return fmt.Sprintf("%.0fms", ms)
	case size < 9995:
		return fmt.Sprintf("%.2fs", ms/1000)
	case size < 99950:
		return fmt.Sprintf("%.1fs", ms/1000)
	}
	return fmt.Sprintf("%.0fs", ms/1000)
}
