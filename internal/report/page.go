package report

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/mattn/go-runewidth"
	"github.com/mitchellh/go-wordwrap"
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
}

var ansiStyles = map[Tone]string{bold: "1", faint: "2", bad: "31", good: "32", doubt: "33"}

func (p Page) paint(t Tone, text string) string {
	if !p.Color || ansiStyles[t] == "" {
		return text
	}
	return "\x1b[" + ansiStyles[t] + "m" + text + "\x1b[0m"
}

func (p Page) blank() { fmt.Fprintln(p.Out) }

func (p Page) title(text string) { p.wrap(bold, "", text) }

func (p Page) heading(format string, args ...any) { p.title(fmt.Sprintf(format, args...)) }

func (p Page) section(title string) {
	p.blank()
	p.title(title)
}

func (p Page) paragraph(l Line) { p.wrap(l.Tone, "", l.Text) }

func (p Page) command(text string) { fmt.Fprintln(p.Out, "  "+Printable(text)) }

// Say writes a paragraph.
func (p Page) Say(format string, args ...any) { p.wrap(plain, "", fmt.Sprintf(format, args...)) }

func (p Page) item(l Line) { p.wrap(l.Tone, "- ", l.Text) }

func (p Page) bullet(t Tone, format string, args ...any) {
	p.wrap(t, "- ", fmt.Sprintf(format, args...))
}

func (p Page) fact(l Line) {
	const usualLabel, longestLabel = 23, 40
	if runewidth.StringWidth(l.Label) > longestLabel {
		p.wrap(l.Tone, "  ", l.Label+": "+l.Text)
		return
	}
	p.wrap(l.Tone, "  "+runewidth.FillRight(l.Label, usualLabel)+" ", l.Text)
}

func (p Page) field(label, value string) { p.fact(Line{Label: label, Text: value}) }

// known writes a field unless its value is unknown.
func (p Page) known(label, value string) {
	if value != unknown {
		p.field(label, value)
	}
}

// clock gives the time of day for today, and otherwise the day and minute.
func clock(t, now time.Time) string {
	t = t.In(now.Location())
	if t.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("01-02 15:04")
}

// wrap writes text after a lead, with later lines indented as far.
func (p Page) wrap(t Tone, lead, text string) {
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
