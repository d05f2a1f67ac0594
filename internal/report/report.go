// Package report decides what people are shown, and writes it as text for a terminal and as Markdown. It also
// writes JSON, CSV and JUnit for programs.
//
// A run or a comparison becomes a [Report], which holds its tables, charts and sentences with every value already
// rounded. The renderers, here and in package dashboard, draw any Report and know no figure.
package report

import (
	"slices"
	"time"

	"github.com/streamgauge/streamgauge/internal/analysis/compare"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/replay"
)

// Report is a run or a comparison as a web page shows it. Text shows the same sections under a heading of its own.
type Report struct {
	// Name tells it from other reports, and Title heads it.
	Name      string     `json:"name"`
	Title     string     `json:"title"`
	Badges    []Value    `json:"badges,omitempty"`
	About     []string   `json:"about,omitempty"`
	StartedAt *time.Time `json:"started_at,omitempty"`
	Sections  []Section  `json:"sections"`
}

// Section is a card on a page, and a heading with what follows it in text. One without content is left out.
type Section struct {
	ID string `json:"id,omitempty"`
	// Title is empty for Notes, Tiles, Progress or a Verdict that stand by themselves.
	Title string `json:"title,omitempty"`
	// Subject follows the title on a page that is about several.
	Subject string `json:"subject,omitempty"`
	// Meaning defines the title, and About says how to read the content.
	Meaning string `json:"meaning,omitempty"`
	About   string `json:"about,omitempty"`
	Layout  Layout `json:"layout,omitempty"`

	Verdict *Verdict `json:"verdict,omitempty"`
	Facts   []Line   `json:"facts,omitempty"`
	Tables  []Table  `json:"tables,omitempty"`
	// Lines are a list, and Notes are paragraphs.
	Lines []Line `json:"lines,omitempty"`
	Notes []Line `json:"notes,omitempty"`
	// Commands are to be copied, so they are never wrapped. Each label says what its command is for.
	Commands []Line `json:"commands,omitempty"`

	// Text cannot draw these.
	Tiles    []Tile       `json:"tiles,omitempty"`
	Grids    []Grid       `json:"grids,omitempty"`
	Chart    *Chart       `json:"chart,omitempty"`
	Progress *ProgressBar `json:"progress,omitempty"`
	Plan     *replay.Plan `json:"plan,omitempty"`

	only medium
	// leads moves it to the top of a page. Text has its conclusions last, where a terminal leaves the reader.
	leads bool
}

// A medium is text or a web page. The zero value is both.
type medium int

const (
	inText medium = iota + 1
	onPage
)

// Layout puts neighbouring sections that share it side by side on a page.
type Layout string

const (
	layoutCharts   Layout = "charts"
	layoutPairs    Layout = "pairs"
	layoutReadings Layout = "readings"
)

// Tone colours text, which must say the same without it.
type Tone string

const (
	plain  Tone = ""
	good   Tone = "good"
	doubt  Tone = "doubt"
	bad    Tone = "bad"
	accent Tone = "accent"
	faint  Tone = "muted"
	bold   Tone = "bold"
)

// outcomeTones are by the status of a run or a check, or by a verdict.
var outcomeTones = map[string]Tone{
	"completed": good, "passed": good, "better": good,
	"running":     accent,
	"interrupted": doubt, "inconclusive": doubt,
	"failed": bad, "worse": bad,
}

func toneOf[S ~string](outcome S) Tone { return outcomeTones[string(outcome)] }

// Line is a sentence or a labelled value.
type Line struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	Tone  Tone   `json:"tone"`
}

func sentences(tone Tone, texts ...string) []Line {
	lines := []Line{}
	for _, text := range texts {
		lines = append(lines, Line{Text: Printable(text), Tone: tone})
	}
	return lines
}

func warningLines(warnings []meter.Warning) (lines []Line) {
	for _, w := range warnings {
		lines = append(lines, sentences(doubt, w.Message)...)
	}
	return lines
}

// facts are labelled values.
type facts []Line

// add leaves out a value that is empty or unknown.
func (f *facts) add(label, value string) {
	if value != "" && value != unknown {
		*f = append(*f, Line{Label: label, Text: Printable(value)})
	}
}

// Verdict is how a candidate stands to the baseline.
type Verdict struct {
	Word      compare.Verdict `json:"word"`
	Tone      Tone            `json:"tone"`
	Reason    string          `json:"reason"`
	Baseline  compare.Side    `json:"baseline"`
	Candidate compare.Side    `json:"candidate"`
}

// Tile is a headline figure.
type Tile struct {
	Label   string `json:"label"`
	Meaning string `json:"meaning"`
	Value   Value  `json:"value"`
	Note    string `json:"note"`
}

// Grid is tables whose values are shaded. A page shows one of a section's grids at a time.
type Grid struct {
	Label   string  `json:"label"`
	Meaning string  `json:"meaning"`
	Chosen  bool    `json:"chosen"`
	Tables  []Table `json:"tables"`
}

// ProgressBar counts requests. Total is 0 where it is unknown.
type ProgressBar struct {
	Step  string `json:"step"`
	Text  string `json:"text"`
	Done  int    `json:"done"`
	Total int    `json:"total"`
}

func (s Section) hasText() bool {
	return s.Verdict != nil || len(s.Facts)+len(s.Tables)+len(s.Lines)+len(s.Notes)+len(s.Commands) > 0
}

func (s Section) hasPicture() bool {
	return s.Chart != nil || s.Progress != nil || s.Plan != nil || len(s.Tiles)+len(s.Grids) > 0
}

// pageSections returns the sections that a page shows, in its order.
func pageSections(all []Section) []Section {
	leading, rest := []Section{}, []Section{}
	for _, s := range all {
		s.Tables = slices.DeleteFunc(slices.Clone(s.Tables), Table.isEmpty)
		switch {
		case s.only == inText || !s.hasText() && !s.hasPicture():
		case s.leads:
			leading = append(leading, s)
		default:
			rest = append(rest, s)
		}
	}
	return append(leading, rest...)
}

// groupBy returns the items that share each key, in the order of their first appearance.
func groupBy[T any](items []T, keyOf func(T) string) (groups [][]T) {
	places := map[string]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := places[key]; !seen {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// where returns the items that pass a test.
func where[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}
