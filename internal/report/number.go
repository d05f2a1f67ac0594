package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// unknown stands for what was not observed.
const unknown = "-"

// A unit writes a value to about three digits.
type unit func(float64) string

func (u unit) of(value *float64) string {
	if value == nil {
		return unknown
	}
	return u(*value)
}

func millis(ms float64) string {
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

func decimal(value float64) string {
	if value < 99.95 {
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return whole(value)
}

func whole(value float64) string { return humanize.Comma(int64(math.Round(value))) }

func count(n int) string { return humanize.Comma(int64(n)) }

// percent never rounds to none or all, which mean something else.
func percent(ratio float64) string {
	switch {
	case ratio > 0 && ratio < 0.001:
		return "<0.1%"
	case ratio > 0 && ratio < 0.01, ratio > 0.99 && ratio < 1:
		return fmt.Sprintf("%.1f%%", min(ratio*100, 99.9))
	}
	return fmt.Sprintf("%.0f%%", ratio*100)
}

func countOf(n *int) string {
	if n == nil {
		return unknown
	}
	return count(*n)
}

func textOf[S ~string](s *S) string {
	if s == nil {
		return unknown
	}
	return string(*s)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}

// detailed follows a value with those of its details that are known. Details
// are pairs of a format and a value.
func detailed(value string, details ...string) string {
	var known []string
	for i := 0; i < len(details); i += 2 {
		if details[i+1] != unknown {
			known = append(known, fmt.Sprintf(details[i], details[i+1]))
		}
	}
	if len(known) == 0 || value == unknown {
		return value
	}
	return value + " (" + strings.Join(known, ", ") + ")"
}
