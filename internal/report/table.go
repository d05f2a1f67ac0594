package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// A column's title may have two lines.
type column struct {
	title string
	kind  columnKind
}

type columnKind int

const (
	number columnKind = iota // aligned right
	word                     // aligned left
	name                     // aligned left, and shortened if the table is too wide
)

type cell struct {
	text string
	tone tone
}

type table struct {
	columns []column
	rows    [][]cell
	// keys is how many columns name a row. With any, a table too wide is cut in two.
	keys int
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i] = cell{text: text}
	}
	return row
}

func (t *table) add(row ...cell) {
	for i := range row {
		row[i].text = Printable(row[i].text)
	}
	t.rows = append(t.rows, row)
}

func (t *table) header() [][]cell {
	var upper, lower []cell
	twoLines := false
	for _, c := range t.columns {
		first, second, split := strings.Cut(c.title, "\n")
		if !split {
			first, second = "", first
		}
		twoLines = twoLines || split
		upper, lower = append(upper, cell{first, faint}), append(lower, cell{second, faint})
	}
	if twoLines {
		return [][]cell{upper, lower}
	}
	return [][]cell{lower}
}

// fit returns the columns' widths and the gap between them. It gives up the
// second space of the gap first, and then the ends of the longest names.
func (t *table) fit(rows [][]cell) (widths []int, gap int) {
	const shortestName = 4
	widths = make([]int, len(t.columns))
	total := 0
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], runewidth.StringWidth(row[i].text))
		}
		total += widths[i]
	}
	gaps := len(widths) - 1
	if total+2*gaps <= pageWidth {
		return widths, 2
	}
	for ; total+gaps > pageWidth; total-- {
		widest := -1
		for i, c := range t.columns {
			if c.kind == name && widths[i] > shortestName && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths, 1
}

// overflow returns the first column that ends beyond the page, or -1.
func overflow(widths []int, gap int) int {
	end := -gap
	return slices.IndexFunc(widths, func(width int) bool {
		end += gap + width
		return end > pageWidth
	})
}

func (t *table) without(from, to int) table {
	rest := table{columns: slices.Delete(slices.Clone(t.columns), from, to), keys: t.keys}
	for _, row := range t.rows {
		rest.rows = append(rest.rows, slices.Delete(slices.Clone(row), from, to))
	}
	return rest
}

// known leaves out the columns in which nothing was observed.
func (t *table) known() table {
	rest := *t
	for i := len(t.columns) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(t.rows, func(row []cell) bool { return row[i].text != unknown }) {
			rest = rest.without(i, i+1)
			if i < t.keys {
				rest.keys--
			}
		}
	}
	return rest
}

func (p Page) table(t table) {
	if p.markdown {
		p.markdownTable(t)
		return
	}
	rows := append(t.header(), t.rows...)
	widths, gap := t.fit(rows)
	if cut := overflow(widths, gap); t.keys > 0 && cut > t.keys {
		p.table(t.without(cut, len(widths)))
		p.blank()
		p.table(t.without(t.keys, cut))
		return
	}
	for _, row := range rows {
		var line strings.Builder
		for i, c := range row {
			text := shorten(c.text, widths[i])
			padding := strings.Repeat(" ", widths[i]-runewidth.StringWidth(text))
			if t.columns[i].kind == number {
				line.WriteString(padding + p.paint(c.tone, text))
			} else {
				line.WriteString(p.paint(c.tone, text) + padding)
			}
			line.WriteString(strings.Repeat(" ", gap))
		}
		fmt.Fprintln(p.Out, strings.TrimRight(line.String(), " "))
	}
}

// shorten drops a model's publisher and then its middle, since the end often tells it apart.
func shorten(text string, width int) string {
	if runewidth.StringWidth(text) > width {
		text = text[strings.LastIndex(strings.TrimRight(text, "/"), "/")+1:]
	}
	full := runewidth.StringWidth(text)
	if full <= width {
		return text
	}
	head := runewidth.Truncate(text, width*2/3, "") + "…"
	return head + runewidth.TruncateLeft(text, full-(width-runewidth.StringWidth(head)), "")
}
