package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// table fits a table to the page. One that has key columns is cut in two if it is still too wide.
func (p Page) table(t Table) {
	var body [][]Value
	for _, row := range t.Rows {
		body = append(body, row.textValues())
	}
	rows := append(headerOf(t.Columns, columnWidths(body, len(t.Columns))), body...)
	widths, gap := fit(t.Columns, columnWidths(rows, len(t.Columns)))
	keys := len(where(t.Columns, func(c Column) bool { return c.key }))
	if cut := overflow(widths, gap); keys > 0 && cut > keys {
		p.table(t.withColumns(func(i int) bool { return i < cut }))
		p.blank()
		p.table(t.withColumns(func(i int) bool { return i < keys || i >= cut }))
		return
	}
	shortened := make([]map[string]string, len(widths))
	for i, width := range widths {
		shortened[i] = shortenColumn(rows, i, width)
	}
	for _, row := range rows {
		var line strings.Builder
		for i, v := range row {
			text := shortened[i][v.Text]
			padding := strings.Repeat(" ", widths[i]-runewidth.StringWidth(text))
			if t.Columns[i].Kind == numbers {
				line.WriteString(padding + p.paint(v.Tone, text))
			} else {
				line.WriteString(p.paint(v.Tone, text) + padding)
			}
			line.WriteString(strings.Repeat(" ", gap))
		}
		fmt.Fprintln(p.Out, strings.TrimRight(line.String(), " "))
	}
}

func columnWidths(rows [][]Value, columns int) []int {
	widths := make([]int, columns)
	for _, row := range rows {
		for i, v := range row {
			widths[i] = max(widths[i], runewidth.StringWidth(v.Text))
		}
	}
	return widths
}

// headerOf takes two lines if a title is wider than its values.
func headerOf(columns []Column, widths []int) [][]Value {
	var upper, lower []Value
	twoLines := false
	for i, c := range columns {
		first, second := splitTitle(strings.ToUpper(c.Title), widths[i])
		twoLines = twoLines || first != ""
		upper = append(upper, Value{Text: first, Tone: faint})
		lower = append(lower, Value{Text: second, Tone: faint})
	}
	if twoLines {
		return [][]Value{upper, lower}
	}
	return [][]Value{lower}
}

// splitTitle breaks a title that is too wide at the space that makes it narrowest.
func splitTitle(title string, width int) (first, second string) {
	second = title
	for i, r := range title {
		if r == ' ' && len(title) > width && max(i, len(title)-i-1) <= max(len(first), len(second)) {
			first, second = title[:i], title[i+1:]
		}
	}
	return first, second
}

// fit returns the columns' widths and the gap between them. It gives up the
// second space of the gap first, and then the ends of the longest names.
func fit(columns []Column, widths []int) (fitted []int, gap int) {
	const shortestName = 4
	if overflow(widths, 2) < 0 {
		return widths, 2
	}
	for overflow(widths, 1) >= 0 {
		widest := -1
		for i, c := range columns {
			if c.Kind == names && widths[i] > shortestName && (widest < 0 || widths[i] > widths[widest]) {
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

// shortenColumn gives each text its short form. Those that would be cut alike show where they differ.
func shortenColumn(rows [][]Value, column, width int) map[string]string {
	short := map[string]string{}
	for _, row := range rows {
		short[row[column].Text] = shorten(row[column].Text, width)
	}
	for _, alike := range groupBy(slices.Sorted(maps.Keys(short)), func(text string) string { return short[text] }) {
		if len(alike) == 1 {
			continue
		}
		first, last := []rune(alike[0]), []rune(alike[len(alike)-1])
		same := 0
		for same < min(len(first), len(last))-1 && first[same] == last[same] {
			same++
		}
		for _, text := range alike {
			own := string([]rune(text)[same:])
			if same > 0 {
				own = "…" + own
			}
			short[text] = runewidth.Truncate(own, width, "…")
		}
	}
	return short
}
