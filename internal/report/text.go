package report

import (
	"cmp"
	"slices"
	"strings"
)

// A textWriter is the terminal or Markdown.
type textWriter interface {
	blank()
	title(text string)
	fact(Line)
	item(Line)
	paragraph(Line)
	command(text string)
	table(Table)
}

// writeSections writes as much of some sections as text can show.
func writeSections(w textWriter, all []Section) {
	first := true
	for _, s := range all {
		s.Tables = textTables(s.Tables)
		if s.only == onPage || s.only != inText && !s.hasText() {
			continue
		}
		if !first {
			w.blank()
		}
		first = false
		writeSection(w, s)
	}
}

func writeSection(w textWriter, s Section) {
	if s.Title != "" {
		w.title(s.Title)
	}
	if v := s.Verdict; v != nil {
		w.paragraph(Line{Text: "Verdict on " + v.Candidate.Name + ": " + string(v.Word), Tone: v.Tone})
		w.paragraph(Line{Text: v.Reason})
	}
	for _, fact := range s.Facts {
		w.fact(fact)
	}
	for _, t := range s.Tables {
		if t.Title != "" {
			w.blank()
			w.title(t.Title)
		}
		if t.joiner == "" {
			w.table(t)
			continue
		}
		for _, fact := range t.asFacts() {
			w.fact(fact)
		}
	}
	if legend := legendOf(s); legend != "" {
		w.paragraph(Line{Text: legend, Tone: faint})
	}
	for _, line := range s.Lines {
		w.item(line)
	}
	for _, note := range s.Notes {
		w.paragraph(note)
	}
	for _, c := range s.Commands {
		w.paragraph(Line{Text: c.Label})
		w.command(c.Text)
	}
}

// textTables leaves out the rows and columns that are for a page.
func textTables(all []Table) (tables []Table) {
	for _, t := range all {
		t.Rows = where(t.Rows, func(row Row) bool { return !row.pageOnly })
		if !t.isEmpty() {
			tables = append(tables, t.withColumns(func(i int) bool { return !t.Columns[i].pageOnly }))
		}
	}
	return tables
}

// asFacts labels each row by its first value, and joins the rest.
func (t Table) asFacts() []Line {
	lines := []Line{}
	for _, row := range t.Rows {
		line := Line{Label: Printable(row.Values[0].Text)}
		var texts []string
		for _, v := range row.Values[1:] {
			if text, tone := v.asText(); text != "" {
				texts = append(texts, text)
				line.Tone = cmp.Or(line.Tone, tone)
			}
		}
		line.Text = strings.Join(texts, t.joiner)
		lines = append(lines, line)
	}
	return lines
}

// legendOf adds to a section's About the meaning of the marks in its tables.
func legendOf(s Section) string {
	var values []Value
	for _, t := range s.Tables {
		for _, row := range t.Rows {
			values = append(values, row.Values...)
		}
	}
	legend := s.About
	for _, sign := range []string{"!", "?"} {
		if slices.ContainsFunc(values, func(v Value) bool { return v.Mark != nil && v.Mark.Sign == sign }) {
			legend += " " + sign + " " + markMeanings[sign]
		}
	}
	return strings.TrimSpace(legend)
}

func (v Value) asText() (string, Tone) {
	text, tone := v.Text, v.Tone
	if v.Mark != nil {
		text, tone = text+v.Mark.Sign, v.Mark.Tone
	}
	if v.Aside != "" {
		text += " " + v.Aside
	}
	return Printable(text), tone
}

// textValues returns a row's values with their text and tone as written.
func (r Row) textValues() []Value {
	values := make([]Value, len(r.Values))
	for i, v := range r.Values {
		if i > 0 || !r.Continues {
			values[i].Text, values[i].Tone = v.asText()
		}
	}
	return values
}
