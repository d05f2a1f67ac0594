package report

import "slices"

// Table is built a row at a time from values, each of which brings its column.
type Table struct {
	// Title tells apart the tables of one section.
	Title string `json:"title,omitempty"`
	// RowKind is what the rows' keys name, such as "cell".
	RowKind string   `json:"row_kind,omitempty"`
	Columns []Column `json:"columns"`
	Rows    []Row    `json:"rows"`

	// joiner is for values too long for columns of text, which then has a labelled line for each row.
	joiner string
}

// Column heads one value of each row.
type Column struct {
	Title   string     `json:"title"`
	Meaning string     `json:"meaning,omitempty"`
	Kind    ColumnKind `json:"kind,omitempty"`
	// Group is a title that neighbouring columns of a grid share.
	Group string `json:"group,omitempty"`

	// key names the row, so both halves repeat it when text cuts a table in two.
	key      bool
	optional bool
	pageOnly bool
}

// ColumnKind says how values are laid out.
type ColumnKind string

const (
	numbers ColumnKind = ""      // aligned right
	words   ColumnKind = "words" // aligned left
	names   ColumnKind = "names" // chosen by others, and shortened if the table is too wide
	prose   ColumnKind = "prose" // wrapped
)

// Row has a value for each column.
type Row struct {
	Key    string  `json:"key,omitempty"`
	Values []Value `json:"values"`
	// Continues hides the first value, which is that of the row above.
	Continues bool `json:"continues,omitempty"`

	pageOnly bool
}

// Value is one rounded figure or word. Its text is a dash where it is unknown.
type Value struct {
	Text  string `json:"text"`
	Aside string `json:"aside,omitempty"`
	Tone  Tone   `json:"tone,omitempty"`
	Mark  *Mark  `json:"mark,omitempty"`

	// Only a page shows the rest. Tip says what the value rests on, or why it is unknown.
	Tip    string `json:"tip,omitempty"`
	Badge  bool   `json:"badge,omitempty"`
	Strong bool   `json:"strong,omitempty"`
	// Details are folded away under DetailsTitle.
	DetailsTitle string   `json:"details_title,omitempty"`
	Details      []string `json:"details,omitempty"`
	// Share, from 0 to 1, is a bar in a table and a shade in a grid.
	Share *float64 `json:"share,omitempty"`
	Span  *Span    `json:"span,omitempty"`

	column Column
}

// Mark flags what observation contradicts, or could not confirm.
type Mark struct {
	Sign string `json:"sign"`
	Tone Tone   `json:"tone"`
	Tip  string `json:"tip"`
}

// Span draws a point and its interval on a line from -1 to 1, over a band that reaches as far to each side of 0.
type Span struct {
	At   *float64 `json:"at"`
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
	Band float64  `json:"band"`
}

func (c Column) of(text string) Value { return Value{Text: text, column: c} }

func (c Column) unknown(reason string) Value { return Value{Text: unknown, Tip: reason, column: c} }

func number(title, text string) Value { return Column{Title: title}.of(text) }
func word(title, text string) Value   { return Column{Title: title, Kind: words}.of(text) }
func name(title, text string) Value   { return Column{Title: title, Kind: names}.of(text) }

func (v Value) titled(title string) Value {
	v.column.Title = title
	return v
}

func (v Value) meaning(meaning string) Value {
	v.column.Meaning = meaning
	return v
}

func (v Value) key() Value {
	v.column.key = true
	return v
}

// optional lets [Table.pruned] drop the column if no row has a value in it.
func (v Value) optional() Value {
	v.column.optional = true
	return v
}

// pageOnly keeps the column out of text, which has less room.
func (v Value) pageOnly() Value {
	v.column.pageOnly = true
	return v
}

func (v Value) strong() Value {
	v.Strong = true
	return v
}

func (v Value) badge(tone Tone) Value {
	v.Badge, v.Tone = true, tone
	return v
}

// verified marks a known value unless its subject, such as "The size", was seen to be as meant.
func (v Value) verified(subject string, verified *bool) Value {
	switch {
	case v.Text == unknown:
	case verified == nil:
		v.Mark = &Mark{"?", doubt, subject + " " + markMeanings["?"]}
	case !*verified:
		v.Mark = &Mark{"!", bad, subject + " " + markMeanings["!"]}
	}
	return v
}

var markMeanings = map[string]string{"!": "is not what was meant.", "?": "could not be verified."}

func (v Value) tile(note string) Tile { return Tile{v.column.Title, v.column.Meaning, v, note} }

// add appends a row, and returns it until the next is added. Every row must have the same columns.
func (t *Table) add(values ...Value) *Row {
	if len(t.Rows) == 0 {
		for _, v := range values {
			t.Columns = append(t.Columns, v.column)
		}
	}
	t.Rows = append(t.Rows, Row{Values: values})
	return &t.Rows[len(t.Rows)-1]
}

func (t Table) isEmpty() bool { return len(t.Rows) == 0 }

// withColumns returns a copy with the columns that pass a test.
func (t Table) withColumns(keep func(i int) bool) Table {
	kept := t
	kept.Columns, kept.Rows = nil, slices.Clone(t.Rows)
	for r := range kept.Rows {
		kept.Rows[r].Values = nil
	}
	for i, column := range t.Columns {
		if !keep(i) {
			continue
		}
		kept.Columns = append(kept.Columns, column)
		for r, row := range t.Rows {
			kept.Rows[r].Values = append(kept.Rows[r].Values, row.Values[i])
		}
	}
	return kept
}

func (t Table) hasValuesIn(column int) bool {
	return slices.ContainsFunc(t.Rows, func(row Row) bool {
		v := row.Values[column]
		return v.Text != "" && v.Text != unknown || len(v.Details) > 0
	})
}

// pruned drops the optional columns that have no values.
func (t Table) pruned() Table {
	return t.withColumns(func(i int) bool { return !t.Columns[i].optional || t.hasValuesIn(i) })
}
