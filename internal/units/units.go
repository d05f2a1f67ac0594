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
	daysPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?)([dw])(.*)$`)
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
	return int64(math.Round(n)), nil
}

// ParseDuration reads a Go duration that may begin with days or weeks: 90s, 7d, 1d12h.
func ParseDuration(s string) (time.Duration, error) {
	text := strings.TrimSpace(s)
	if match := daysPattern.FindStringSubmatch(text); match != nil {
		days, _ := strconv.ParseFloat(match[1], 64) // out of range gives Inf, which fails below
		if match[2] == "w" {
			days *= 7
		}
		text = strconv.FormatFloat(days*24, 'f', -1, 64) + "h" + match[3]
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration: write it like 500ms, 90s, 15m, 2h or 7d", s)
	}
	return d, nil
}

// ParseTime reads a duration before now, or a date and time. One without a zone
// is in now's zone.
func ParseTime(s string, now time.Time) (time.Time, error) {
	if d, err := ParseDuration(s); err == nil {
		return now.Add(-d), nil
	}
	text := strings.Replace(strings.TrimSpace(s), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: write it like 2h, 7d, 2026-03-01 or 2026-03-01T14:30", s)
}
