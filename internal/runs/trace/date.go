package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A date is one of each, in this order. time.Parse also takes a fraction after the seconds.
var (
	dayLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06",
		"1/2/2006", "2/1/2006", "1/2/06", "2/1/06", "1-2-2006", "2-1-2006",
		"2 Jan 2006", "2 Jan 06", "2-Jan-2006", "2-Jan-06", "Jan 2 2006", "Mon 2 Jan 2006", "Mon Jan 2 2006",
		"2 January 2006", "January 2 2006", "Monday 2 January 2006", "Monday January 2 2006",
	}
	clockLayouts = []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", " 3:04:05PM"}
	zoneLayouts  = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"}
)

const useOriginal = ": use the file as it was published, or format the column as yyyy-mm-dd hh:mm:ss.000"

var (
	errDate   = errors.New("not a date and time: write it as 2024-05-10 09:30:00.25, or delete the row")
	errNoDate = errors.New("without its date, as a spreadsheet shows such times" + useOriginal)
	errNoTime = errors.New("without a time of day" + useOriginal)
	errOrder  = errors.New("and the day or the month may come first: write the dates as 2024-02-01")
	errYear   = errors.New("and its two-digit year may be the day: write the dates as 2024-02-01")
)

// A dateColumn reads the dates of an Azure trace, which are all spelt like the first.
type dateColumn struct {
	first     string
	firstLine int
	// days are the layouts that fit every row so far. There are two while the day or the month may come first.
	days []string
	// layout is the whole one of the latest row, and start is the first row's time when read likewise.
	layout string
	start  time.Time
}

// read returns the time since the minute in which the first row lies. A date without a zone is in UTC.
func (c *dateColumn) read(cell string, line int) (time.Duration, error) {
	cell = strings.ToUpper(strings.ReplaceAll(cell, ", ", " "))
	if c.firstLine == 0 {
		c.first, c.firstLine = cell, line
		c.days = dayLayouts
	}
	t, err := time.Parse(c.layout, cell)
	if err != nil || c.layout == "" || c.orderMatters(t) {
		if err := c.narrow(cell); err != nil {
			return 0, err
		}
		t, c.layout = parseDate(c.days[0], cell)
	}
	switch {
	case c.orderMatters(t):
		return 0, errOrder
	case t.Year() != c.start.Year() && !strings.Contains(c.layout, "2006"):
		return 0, errYear // read so, 23/11/16 and 23/11/17 would be a year apart
	case t.Year() < 1970 || t.Year() > 2100:
		return 0, errDate
	}
	return t.Sub(c.start.Truncate(time.Minute)), nil
}

// orderMatters reports whether two layouts are left and would time a row differently. Within one day they agree.
func (c *dateColumn) orderMatters(t time.Time) bool {
	// May fits both the short and the long name of a month, which leaves no doubt.
	twoOrders := len(c.days) > 1 && !strings.Contains(c.layout, "Jan")
	return twoOrders && (t.YearDay() != c.start.YearDay() || t.Year() != c.start.Year())
}

// narrow keeps the layouts that also fit this cell.
func (c *dateColumn) narrow(cell string) error {
	c.days = daysFitting(c.days, cell)
	switch {
	case len(c.days) > 0:
		c.start, _ = parseDate(c.days[0], c.first)
		return nil
	case len(daysFitting(dayLayouts, cell)) > 0:
		return fmt.Errorf("in a row written unlike line %d: write all dates in one way", c.firstLine)
	case len(daysFitting(dayLayouts, cell+" 00:00")) > 0:
		return errNoTime
	case strings.Contains(cell, ":") && !strings.ContainsAny(cell, " T"):
		return errNoDate
	}
	return errDate
}

func daysFitting(days []string, cell string) []string {
	return slices.DeleteFunc(slices.Clone(days), func(day string) bool {
		_, layout := parseDate(day, cell)
		return layout == ""
	})
}

// parseDate also returns the whole layout, which is empty if none with that layout of the day fits.
func parseDate(day, cell string) (time.Time, string) {
	for _, clock := range clockLayouts {
		for _, zone := range zoneLayouts {
			if t, err := time.Parse(day+clock+zone, cell); err == nil {
				return t, day + clock + zone
			}
		}
	}
	return time.Time{}, ""
}
