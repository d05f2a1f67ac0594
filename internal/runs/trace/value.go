package trace

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	// maxTokens is above any context window.
	maxTokens = 100_000_000
	// maxTime leaves room for times since 1970, and for the sum of two.
	maxTime = time.Duration(math.MaxInt64 / 2)
)

var (
	errCount = errors.New("not a whole number from 0 to 100,000,000: correct it, or delete the row")
	errTime  = errors.New("not a time from 0 up in the format's unit: correct it, or delete the row")
)

func parseCount(s string) (int, error) {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || n < 0 || n > maxTokens || n != math.Trunc(n) {
		return 0, errCount
	}
	return int(n), nil
}

// parseTime reads a number of units, to the microsecond.
func parseTime(s string, unit time.Duration) (time.Duration, error) {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(n) || n < 0 || n >= float64(maxTime/unit) {
		return 0, errTime
	}
	whole, fraction := math.Modf(n)
	return time.Duration(whole)*unit + time.Duration(fraction*float64(unit)).Round(time.Microsecond), nil
}

// A scalar is a JSON value as written, without quotes. It is empty for null.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if string(raw) != "null" {
		*s = scalar(strings.Trim(string(raw), `" `))
	}
	return nil
}

// fields reads the values of a row and keeps the first fault.
type fields struct{ err error }

func (f *fields) check(name string, value scalar, err error) {
	if f.err == nil && err != nil {
		f.err = badValue(name, string(value), err)
	}
}

func (f *fields) count(name string, value scalar) int {
	n, err := parseCount(string(value))
	f.check(name, value, err)
	return n
}

func (f *fields) time(name string, value scalar, unit time.Duration) time.Duration {
	d, err := parseTime(string(value), unit)
	f.check(name, value, err)
	return d
}

// A blockID is one of hash_ids: a small number, or a hash of 64 bits.
type blockID uint64

func (id *blockID) UnmarshalJSON(raw []byte) error {
	s := strings.TrimSuffix(strings.Trim(string(raw), `"`), ".0")
	if n, err := strconv.ParseUint(s, 10, 64); err == nil {
		*id = blockID(n)
	} else if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		*id = blockID(n)
	} else {
		return badValue("one of hash_ids", string(raw),
			errors.New("not a whole number of 64 bits: correct it, or delete the row"))
	}
	return nil
}
