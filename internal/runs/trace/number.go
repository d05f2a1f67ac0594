package trace

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	// ungrouped captures the decimals and the exponent.
	ungrouped = regexp.MustCompile(`^\+?\d+(?:[.,](\d*))?(?:[eE]([-+]?\d{1,2}))?$`)
	// Groups are of three digits, or of two before the last three, as in India.
	groupedWithPoint = regexp.MustCompile(`^[1-9]\d{0,2}(?:[,'’ ]\d{2,3})*[,'’ ]\d{3}(?:\.\d*)?$`)
	groupedWithComma = regexp.MustCompile(`^[1-9]\d{0,2}(?:[.'’ ]\d{3})+(?:,\d*)?$`)
	// ambiguous has a sign that may mark thousands or decimals.
	ambiguous = regexp.MustCompile(`^\+?[1-9]\d{0,2}[.,]\d{3}$`)

	fromPoint = strings.NewReplacer(",", "", "'", "", "’", "", " ", "")
	fromComma = strings.NewReplacer(".", "", "'", "", "’", "", " ", "", ",", ".")
	noSigns   = strings.NewReplacer(".", "", ",", "")

	errRounded   = errors.New("which a spreadsheet has rounded: format the column as plain numbers and save it again")
	errAmbiguous = errors.New("which may have thousands or decimals: save the column without thousands separators, " +
		"with commas between the cells and a decimal point")
)

// plainNumber respells a number for strconv, taking an ambiguous sign for decimals. It is empty if the cell is none.
func plainNumber(cell string) (string, error) {
	if match := ungrouped.FindStringSubmatch(cell); match != nil {
		exponent, _ := strconv.Atoi(match[2]) // 0 if there is none
		if exponent > len(match[1]) {
			return "", errRounded
		}
		return strings.Replace(cell, ",", ".", 1), nil
	}
	switch {
	case groupedWithPoint.MatchString(cell):
		return fromPoint.Replace(cell), nil
	case groupedWithComma.MatchString(cell):
		return fromComma.Replace(cell), nil
	}
	return "", nil
}

// A countColumn reads token counts. Since they are whole, 4,808 and 4.808 are
// taken for thousands, and the rest of the column must bear that out.
type countColumn struct {
	name      string
	unsure    error // about the first count that might have three decimals
	whole     bool  // a count has no decimals for sure
	ungrouped bool  // a count over 999 has no separator
}

func (c *countColumn) read(cell string, line int) (int, error) {
	if ambiguous.MatchString(cell) {
		if c.unsure == nil {
			problem := errors.New("which may have thousands or decimals: format the column as plain whole numbers")
			c.unsure = atLine(line, badValue(c.name, cell, problem))
		}
		c.whole = c.whole || !strings.HasSuffix(cell, "000")
		return parseCount(noSigns.Replace(cell))
	}
	plain, rounded := plainNumber(cell)
	count, err := parseCount(plain)
	if err != nil {
		return 0, badValue(c.name, cell, cmp.Or(rounded, err))
	}
	c.whole = c.whole || !strings.ContainsAny(cell, ".,")
	c.ungrouped = c.ungrouped || (count > 999 && strings.HasPrefix(cell, strconv.Itoa(count)))
	return count, nil
}

// doubt returns an error if the column does not show what its separators mean.
func (c *countColumn) doubt() error {
	if c.ungrouped || !c.whole {
		return c.unsure
	}
	return nil
}
