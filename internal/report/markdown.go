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
		var page strings.Builder
		Page{Out: &page, Now: time.Now().UTC(), markdown: true}.Run(run)
		out.WriteString(strings.Replace(page.String(), "###", "##", 1)) // the first heading is the run's title
	}
	text := out.String()
	for strings.Contains(text, "\n\n\n") {
		text = strings.ReplaceAll(text, "\n\n\n", "\n\n")
	}
	_, err := fmt.Fprintln(w, strings.TrimSpace(text))
	return err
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

func (p Page) markdownLine(t tone, lead, text string) {
	lead, text = strings.TrimSpace(lead), escapeMarkdown(text)
	switch {
	case lead == "-":
		fmt.Fprintf(p.Out, "- %s\n", text)
	case lead != "":
		fmt.Fprintf(p.Out, "- **%s**: %s\n", escapeMarkdown(lead), text)
	case t == bold:
		fmt.Fprintf(p.Out, "\n### %s\n\n", text)
	default:
		fmt.Fprintf(p.Out, "\n%s\n\n", text)
	}
}

func (p Page) markdownTable(t table) {
	var titles, rules []string
	for _, c := range t.columns {
		rule := "---"
		if c.kind == number {
			rule = "--:"
		}
		titles, rules = append(titles, escapeMarkdown(c.title)), append(rules, rule)
	}
	fmt.Fprintf(p.Out, "\n| %s |\n|%s|\n", strings.Join(titles, " | "), strings.Join(rules, "|"))
	for _, row := range t.rows {
		for _, c := range row {
			fmt.Fprintf(p.Out, "| %s ", escapeMarkdown(c.text))
		}
		fmt.Fprintln(p.Out, "|")
	}
	p.blank()
}
