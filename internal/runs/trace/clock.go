package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A clock reads the times of a table in two ways at once: month or day first
// for dates, and decimal point or comma for numbers. Rows rule readings out.
type clock struct {
	*header
	dates    dates
	readings [2]reading
	differ   error // about the first row at which the two schedules part
	doubtful int   // the line of that row
	sawComma bool
}

type reading struct {
	spans     []span
	ruledOut  int // the line that did so
	unordered bool
}

type span struct{ at, took time.Duration }

func (c *clock) add(at, took string, line int) error {
	c.sawComma = c.sawComma || strings.Contains(at, ",") || strings.Contains(took, ",")
	var problem error
	for way := range c.readings {
		r := &c.readings[way]
		if r.ruledOut > 0 {
			continue
		}
		s, err := c.parse(at, took, notation(way))
		if err != nil {
			if problem == nil {
				problem = err
			}
			*r = reading{ruledOut: line}
			continue
		}
		r.unordered = r.unordered || len(r.spans) > 0 && s.at < r.spans[len(r.spans)-1].at
		r.spans = append(r.spans, s)
	}
	a, b := &c.readings[0], &c.readings[1]
	if a.ruledOut > 0 && b.ruledOut > 0 {
		for way, r := range c.readings {
			if _, err := c.parse(at, took, notation(way)); err == nil {
				return badValue(c.names[colTime], at, fmt.Errorf("in a row written unlike line %d: write all dates and numbers in one way", r.ruledOut))
			}
		}
		return problem
	}
	if a.ruledOut == 0 && b.ruledOut == 0 && c.differ == nil && a.last() != b.last() {
		c.doubtful, c.differ = line, c.twoReadings(at, took, a.last().at != b.last().at)
	}
	return nil
}

// last returns the latest row, timed from the first.
func (r *reading) last() span {
	s := r.spans[len(r.spans)-1]
	return span{s.at - r.spans[0].at, s.took}
}

func (c *clock) twoReadings(at, took string, ofStart bool) error {
	errSeparator := errors.New("and the column's separator may mark thousands or decimals: save it without thousands separators and with a decimal point")
	switch {
	case !c.burstGPT:
		return badValue(c.names[colTime], at, errors.New("and no row shows whether the day or the month comes first: write the dates as 2024-02-01"))
	case ofStart:
		return badValue(c.names[colTime], at, errSeparator)
	}
	return badValue(c.names[colElapsed], took, errSeparator)
}

func (c *clock) parse(at, took string, way notation) (s span, err error) {
	if c.burstGPT {
		s.at, err = way.time(at, time.Second)
	} else {
		s.at, err = c.dates.parse(at, way)
	}
	if err != nil {
		return s, badValue(c.names[colTime], at, err)
	}
	if took != "" {
		if s.took, err = way.time(took, time.Second); err != nil {
			return s, badValue(c.names[colElapsed], took, err)
		}
	}
	return s, nil
}

// open returns the first reading that stands, and whether the other disputes it.
func (c *clock) open() (r *reading, disputed bool) {
	if c.readings[0].ruledOut > 0 {
		return &c.readings[1], false
	}
	return &c.readings[0], c.differ != nil && c.readings[1].ruledOut == 0
}

// enough reports whether the rest of the file can be left unread.
func (c *clock) enough(limit int) bool {
	r, disputed := c.open()
	return limit > 0 && !disputed && !r.unordered && len(r.spans)-lookAhead >= limit
}

// settle chooses a reading and gives the rows their times.
func (c *clock) settle(s *source, rows []row) error {
	r, disputed := c.open()
	switch other := &c.readings[1]; {
	case !disputed:
	case c.burstGPT && c.comma == ',' && !c.sawComma && !r.unordered:
		// Points between commas are the published form.
	case c.burstGPT && r.unordered != other.unordered:
		if r.unordered {
			r = other
		}
		s.note(warnSeparator, c.doubtful)
	default:
		return atLine(c.doubtful, c.differ)
	}
	for i, span := range r.spans {
		rows[i].at, rows[i].took = span.at, span.took
	}
	allWhole := func(unit time.Duration) bool {
		return !slices.ContainsFunc(r.spans, func(s span) bool { return s.at%unit != 0 })
	}
	switch {
	case c.burstGPT || len(rows) < 2:
	case allWhole(time.Minute):
		s.notes.add(warnMinutes, s.name)
	case allWhole(time.Second):
		s.notes.add(warnSeconds, s.name)
	case c.dates.dayNumbers:
		s.notes.add(warnDayNumbers, s.name)
	}
	return nil
}
