// Package report writes records and summaries for people, as text that fits a
// terminal, and for programs, as JSON and CSV.
package report

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"
	"github.com/mitchellh/go-wordwrap"

	"github.com/streamgauge/streamgauge/meter"
)

// pageWidth is the most columns that a table or paragraph takes.
const pageWidth = 100

// Page writes text for people. Names that clients and engines chose are shown
// as text and can never steer the terminal.
type Page struct {
	Out   io.Writer
	Color bool
	// Now gives the time zone, and the day whose date is left out.
	Now time.Time
	// SeveralUpstreams makes a line name its upstream.
	SeveralUpstreams bool

	markdown bool
	// take, if set, gets each line of prose in place of Out.
	take func(t tone, lead, text string)
}

// A tone is an ANSI style.
type tone string

const (
	plain tone = ""
	bold  tone = "1"
	faint tone = "2"
	bad   tone = "31"
	good  tone = "32"
	doubt tone = "33"
)

func (p Page) paint(t tone, text string) string {
	if !p.Color || t == plain {
		return text
	}
	return "\x1b[" + string(t) + "m" + text + "\x1b[0m"
}

func (p Page) blank() { fmt.Fprintln(p.Out) }

func (p Page) heading(format string, args ...any) { p.wrap(bold, "", fmt.Sprintf(format, args...)) }

// Say writes a paragraph.
func (p Page) Say(format string, args ...any) { p.wrap(plain, "", fmt.Sprintf(format, args...)) }

func (p Page) bullet(t tone, format string, args ...any) {
	p.wrap(t, "- ", fmt.Sprintf(format, args...))
}

// field writes a labelled value.
func (p Page) field(label, value string) {
	const labelWidth = 24
	p.wrap(plain, "  "+runewidth.FillRight(label, labelWidth), value)
}

func (p Page) section(title string) {
	p.blank()
	p.heading("%s", title)
}

// known writes a field unless its value is unknown.
func (p Page) known(label, value string) {
	if value != unknown {
		p.field(label, value)
	}
}

func (p Page) doubts(warnings []meter.Warning) {
	for _, w := range warnings {
		p.wrap(doubt, "! ", w.Message)
	}
}

// clock gives the time of day for today, and otherwise the day and minute.
func (p Page) clock(t time.Time) string {
	t = t.In(p.Now.Location())
	if t.Format(time.DateOnly) == p.Now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("01-02 15:04")
}

// wrap writes text after a lead, with later lines indented as far.
func (p Page) wrap(t tone, lead, text string) {
	if p.take != nil {
		p.take(t, lead, text)
		return
	} else if p.markdown {
		p.markdownLine(t, lead, text)
		return
	}
	room := pageWidth - runewidth.StringWidth(lead)
	// The second pass breaks long words, and lines of wide characters.
	wrapped := runewidth.Wrap(wordwrap.WrapString(Printable(text), uint(room)), room)
	for line := range strings.SplitSeq(wrapped, "\n") {
		fmt.Fprintln(p.Out, lead+p.paint(t, line))
		lead = strings.Repeat(" ", pageWidth-room)
	}
}

// Printable replaces whatever a terminal would obey in place of showing it.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
