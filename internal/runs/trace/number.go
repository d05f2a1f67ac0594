package trace

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A notation is a way to write numbers.
type notation int

const (
	decimalPoint notation = iota
	decimalComma
)

var (
	// Groups are of three digits, or of two before the last three, as in India.
	numberPatterns = [...]*regexp.Regexp{
		decimalPoint: regexp.MustCompile(`^\+?(\d+|[1-9]\d{0,2}(?:[,'’\pZ]\d{2,3})*[,'’\pZ]\d{3})(?:\.(\d*))?(?:[eE]([-+]?\d{1,2}))?$`),
		decimalComma: regexp.MustCompile(`^\+?(\d+|[1-9]\d{0,2}(?:[.'’\pZ]\d{3})+)(?:,(\d*))?(?:[eE]([-+]?\d{1,2}))?$`),
	}
	errRounded = errors.New("which a spreadsheet has rounded: format the column as plain numbers and save it again")
)

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// plain rewrites a number for strconv. It is empty if the text is not one.
func (n notation) plain(s string) (string, error) {
	if allDigits(s) {
		return s, nil
	}
	m := numberPatterns[n].FindStringSubmatch(s)
	if m == nil {
		return "", nil
	}
	exponent, _ := strconv.Atoi(m[3]) // 0 if there is none
	if exponent > len(m[2]) {
		return "", errRounded
	}
	return columnKey(m[1]) + "." + m[2] + "e" + strconv.Itoa(exponent), nil
}

// A countColumn reads token counts. 4,808 and 4.808 are taken for thousands,
// and the rest of the column must bear that out.
type countColumn struct {
	name      string
	unsure    error // about the first count that might have three decimals
	whole     bool  // a count has no decimals for sure
	ungrouped bool  // a count over 999 has no separator
}

func (c *countColumn) read(cell string, line int) (int, error) {
	count, problem := -1, errCount
	for _, n := range []notation{decimalPoint, decimalComma} {
		plain, err := n.plain(cell)
		if err != nil {
			problem = err
		} else if value, err := parseCount(plain); err == nil {
			count = max(count, value)
		}
	}
	if count < 0 {
		return 0, badValue(c.name, cell, problem)
	}
	mark := strings.IndexAny(cell, ".,")
	twoWays := count > 999 && mark > 0 && mark <= 3 && len(cell) == mark+4 && allDigits(cell[mark+1:])
	if twoWays && c.unsure == nil {
		c.unsure = atLine(line, badValue(c.name, cell,
			errors.New("which may have thousands or decimals: format the column as plain whole numbers and save it again")))
	}
	c.whole = c.whole || mark < 0 || twoWays && count%1000 != 0
	c.ungrouped = c.ungrouped || count > 999 && len(cell) >= 4 && allDigits(cell[:4])
	return count, nil
}

// doubt returns an error if the column does not show what its separators mean.
func (c *countColumn) doubt() error {
	if c.ungrouped || !c.whole {
		return c.unsure
	}
	return nil
}

// time reads a number of units.
func (n notation) time(s string, unit time.Duration) (time.Duration, error) {
	plain, err := n.plain(s)
	if err != nil {
		return 0, err
	}
	return parseTime(plain, unit)
}
