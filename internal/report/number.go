package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/streamgauge/streamgauge/internal/input/units"
)

// unknown stands for what was not observed.
const unknown = "-"

// Unit names a way to write a value, to about three digits. The dashboard's format.js has each under the same
// name, for the axes of charts and for live traffic.
type Unit string

const (
	asMillis  Unit = "millis"
	asDecimal Unit = "decimal"
	asWhole   Unit = "whole"
	asPercent Unit = "percent"
	asRate    Unit = "requestRate"
	// Only axes have these.
	asSize     Unit = "plannedSize"
	asDuration Unit = "duration"
)

func (u Unit) write(value float64) string {
	switch u {
	case asMillis:
		return millis(value)
	case asWhole:
		return whole(value)
	case asPercent:
		return percent(value)
	case asRate:
		return requestRate(value)
	default:
		return decimal(value)
	}
}

func (u Unit) of(value *float64) string {
	if value == nil {
		return unknown
	}
	return u.write(*value)
}

func millis(ms float64) string { return units.FormatMillis(ms) }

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

func requestRate(perSecond float64) string {
	if perSecond < 9.995 {
		return fmt.Sprintf("%.2f", perSecond)
	}
	return decimal(perSecond)
}

// signed writes a change, as a multiple once a percentage is hard to read.
func signed(change float64) string {
	switch {
	case change >= 999:
		return ">1000x"
	case change >= 9:
		return fmt.Sprintf("%.0fx", change+1)
	case math.Abs(change) < 0.0005:
		return "0.0%"
	case change >= 0.9995:
		return fmt.Sprintf("%+.0f%%", change*100)
	}
	return fmt.Sprintf("%+.1f%%", change*100)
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

// spaced writes a name of the API, such as not_run, as words.
func spaced[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

func capitalized(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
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
