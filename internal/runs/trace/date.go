package trace

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	timeOfDay = regexp.MustCompile(`(\d{1,2}:\d\d)(:\d\d(?:[.,]\d+)?)?\pZ*([AP]M)?\pZ*(?:Z|UTC|GMT)?([-+]\d\d(?::?\d\d)?)?`)
	dateWords = regexp.MustCompile(`\d+|[A-Z]{3,}`)
	weekday   = regexp.MustCompile(`^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*`)

	errDate   = errors.New("not a date and time: write it as 2024-05-10 09:30:00.25, or delete the row")
	errNoDate = errors.New("without its date, as a spreadsheet shows such times: use the file as it was published, or format the column as yyyy-mm-dd hh:mm:ss.000")
	errNoTime = errors.New("without a time of day: use the file as it was published, or format the column as yyyy-mm-dd hh:mm:ss.000")
	errYear   = errors.New("and its two-digit year may be the day: write the dates as 2024-02-01")
)

// dates reads the times of an Azure trace, however a spreadsheet spelled them.
type dates struct {
	dayNumbers bool
	shortYear  string // the first year of two digits
}

// parse returns the time since 1970, in UTC if it has no zone. The day comes
// first in the notation with a decimal comma.
func (d *dates) parse(s string, way notation) (time.Duration, error) {
	t, err := time.Parse(time.DateTime, s)
	if err != nil {
		t, err = time.Parse(time.DateTime+"Z07:00", s)
	}
	if err != nil {
		t, err = d.parseRespelled(strings.ToUpper(s), way)
	}
	if err != nil {
		return 0, err
	}
	since := t.Sub(time.Unix(0, 0))
	if since < 0 || since > maxTime {
		return 0, errDate
	}
	return since, nil
}

func (d *dates) parseRespelled(s string, way notation) (time.Time, error) {
	m := timeOfDay.FindStringSubmatch(s)
	if m == nil {
		if _, err := d.parseDay(s, way); err == nil {
			return time.Time{}, errNoTime
		}
		return d.parseNumber(s, way)
	}
	date := strings.TrimSpace(strings.Replace(s, m[0], " ", 1))
	if date == "" || date[0] == '.' || date[0] == ',' {
		return time.Time{}, errNoDate
	}
	midnight, err := d.parseDay(date, way)
	if err != nil {
		return time.Time{}, err
	}
	layout := "15:04:05"
	if m[3] != "" {
		layout = "3:04:05PM"
	}
	zone := (strings.ReplaceAll(cmp.Or(m[4], "+00"), ":", "") + "00")[:5]
	t, err := time.Parse(time.DateOnly+" "+layout+"-0700", midnight.Format(time.DateOnly)+" "+m[1]+cmp.Or(m[2], ":00")+m[3]+zone)
	if err != nil {
		return t, errDate
	}
	return t, nil
}

func (d *dates) parseDay(s string, way notation) (time.Time, error) {
	words := dateWords.FindAllString(weekday.ReplaceAllString(s, ""), 4)
	if len(words) != 3 {
		return time.Time{}, errDate
	}
	numeric := "1 2"
	if way == decimalComma || strings.Count(s, ".") >= 2 {
		numeric = "2 1"
	}
	layouts := []string{"2006 1 2", "2006 Jan 2"}
	for _, layout := range []string{numeric, "2 Jan", "Jan 2", "2 January", "January 2"} {
		layouts = append(layouts, layout+" 2006", layout+" 06")
	}
	for _, layout := range layouts {
		t, err := time.Parse(layout, strings.Join(words, " "))
		if err != nil {
			continue
		}
		if strings.HasSuffix(layout, " 06") {
			// Read so, 23-11-16 and 23-11-17 would be a year apart.
			if d.shortYear = cmp.Or(d.shortYear, words[2]); d.shortYear != words[2] {
				return t, errYear
			}
		}
		return t, nil
	}
	return time.Time{}, errDate
}

// parseNumber reads seconds since 1970, or a spreadsheet's days since 1900.
func (d *dates) parseNumber(s string, way notation) (time.Time, error) {
	const (
		dayOf1970 = 25569
		lastDay   = 50000
	)
	n, err := way.time(s, time.Second)
	switch {
	case err == nil && n >= 1e9*time.Second:
		return time.Unix(0, int64(n)), nil
	case err == nil && n > dayOf1970*time.Second && n < lastDay*time.Second && strings.IndexAny(s, ".,") == 5:
		d.dayNumbers = true
		days, err := way.time(s, day)
		return time.Unix(0, int64(days-dayOf1970*day)), err
	}
	return time.Time{}, errDate
}
