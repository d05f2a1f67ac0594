package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/streamgauge/streamgauge/replay"
)

// Markdown writes what [Page.Run] does, with times in UTC.
func Markdown(w io.Writer, runs []*replay.Run) error {
	var out strings.Builder
	for _, run := range runs {
		writeSections(&markdown{out: &out}, runSections(run, time.UTC))
	}
	text := out.String()
	for strings.Contains(text, "\n\n\n") {
		text = strings.ReplaceAll(text, "\n\n\n", "\n\n")
	}
	_, err := fmt.Fprintln(w, strings.TrimSpace(text))
	return err
}

// markdown writes one report, whose first title is a level above the rest.
type markdown struct {
	out    io.Writer
	titled bool
}

func (m *markdown) blank() { fmt.Fprintln(m.out) }

func (m *markdown) title(text string) {
	level := "##"
	if m.titled {
		level = "###"
	}
	m.titled = true
	fmt.Fprintf(m.out, "\n%s %s\n\n", level, escapeMarkdown(text))
}

func (m *markdown) fact(l Line) {
	fmt.Fprintf(m.out, "- **%s**: %s\n", escapeMarkdown(l.Label), escapeMarkdown(l.Text))
}

func (m *markdown) item(l Line) { fmt.Fprintf(m.out, "- %s\n", escapeMarkdown(l.Text)) }

func (m *markdown) paragraph(l Line) { fmt.Fprintf(m.out, "\n%s\n\n", escapeMarkdown(l.Text)) }

func (m *markdown) command(text string) { fmt.Fprintf(m.out, "\n    %s\n\n", Printable(text)) }

func (m *markdown) table(t Table) {
	var titles, rules []string
	for _, c := range t.Columns {
		rule := "---"
		if c.Kind == numbers {
			rule = "--:"
		}
		titles = append(titles, escapeMarkdown(strings.ToUpper(c.Title)))
		rules = append(rules, rule)
	}
	fmt.Fprintf(m.out, "\n| %s |\n|%s|\n", strings.Join(titles, " | "), strings.Join(rules, "|"))
	for _, row := range t.Rows {
		for _, v := range row.textValues() {
			fmt.Fprintf(m.out, "| %s ", escapeMarkdown(v.Text))
		}
		fmt.Fprintln(m.out, "|")
	}
	m.blank()
}

// escapeMarkdown keeps text from becoming markup, HTML, a link or a mention.
func escapeMarkdown(text string) string {
	var out strings.Builder
	for _, r := range Printable(text) {
		if strings.ContainsRune("\\`*_[]<>|#&~$@", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return strings.NewReplacer("://", `\://`, "www.", `www\.`).Replace(out.String())
}
