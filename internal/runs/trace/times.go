package trace

import (
	"strings"
	"time"
)

const day = 24 * time.Hour

// tableTimes reads the times of a table: seconds for BurstGPT, and for Azure dates or the numbers that stand for them.
type tableTimes struct {
	dates dateColumn
	// numbered says that an Azure table began with a number, and dayNumbers that some were a spreadsheet's.
	numbered, dayNumbers bool
	// decimalSign is empty until a time shows it.
	decimalSign string
	// assumed is about the first time whose point was taken for a decimal one before that.
	assumed error
}

// start reads the time at which a request began.
func (t *table) start(cell string, line int) (time.Duration, error) {
	if t.burstGPT {
		return t.seconds(colTime, cell, line)
	}
	if len(t.part.rows) == 0 {
		plain, err := plainNumber(cell)
		t.times.numbered = plain != "" || err != nil
	}
	var at time.Duration
	var err error
	if t.times.numbered {
		at, err = t.times.dateFromNumber(cell)
	} else {
		at, err = t.times.dates.read(cell, line)
	}
	if err != nil {
		return 0, badValue(t.names[colTime], cell, err)
	}
	return at, nil
}

// dateFromNumber reads seconds since 1970, or a spreadsheet's days since 1900.
func (t *tableTimes) dateFromNumber(cell string) (time.Duration, error) {
	const dayOf1970 = 25569 * day
	plain, err := plainNumber(cell)
	if err != nil {
		return 0, err
	}
	if since, err := parseTime(plain, time.Second); err == nil && since >= 1e9*time.Second {
		return since, nil
	}
	if since, err := parseTime(plain, day); err == nil && since > dayOf1970 && strings.Contains(plain, ".") {
		t.dayNumbers = true
		return since - dayOf1970, nil
	}
	return 0, errDate
}

// seconds reads 1.234 or 1,234 as an earlier time showed. Failing that, only
// the published form is read: a decimal point, with commas between the cells.
func (t *table) seconds(column int, cell string, line int) (time.Duration, error) {
	plain, err := plainNumber(cell)
	if err != nil {
		return 0, badValue(t.names[column], cell, err)
	}
	if strings.Contains(plain, ".") {
		at := strings.LastIndexAny(cell, ".,")
		sign := cell[at : at+1]
		switch {
		case !ambiguous.MatchString(cell):
			t.times.decimalSign = sign
		case t.times.decimalSign != "":
			if sign != t.times.decimalSign {
				plain = noSigns.Replace(cell)
			}
		case sign != "." || t.comma != ',':
			return 0, badValue(t.names[column], cell, errAmbiguous)
		case t.times.assumed == nil:
			t.times.assumed = atLine(line, badValue(t.names[column], cell, errAmbiguous))
		}
	}
	seconds, err := parseTime(plain, time.Second)
	if err != nil {
		return 0, badValue(t.names[column], cell, err)
	}
	return seconds, nil
}

// checkTimes refuses an assumption that later rows spoke against, and warns of what a spreadsheet has cut off.
func (t *table) checkTimes() error {
	doubtful := t.times.decimalSign == "," || (t.times.decimalSign == "" && t.part.unordered)
	if doubtful && t.times.assumed != nil {
		return t.times.assumed
	}
	switch {
	case t.burstGPT || len(t.part.rows) < 2:
	case t.part.startsAreWhole(time.Minute):
		t.notes.add(warnMinutes, t.name)
	case t.part.startsAreWhole(time.Second):
		t.notes.add(warnSeconds, t.name)
	case t.times.dayNumbers:
		t.notes.add(warnDayNumbers, t.name)
	}
	return nil
}
