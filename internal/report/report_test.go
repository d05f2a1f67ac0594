package report_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

var now = time.Date(2026, 3, 1, 14, 30, 0, 0, time.UTC)

func text(write func(report.Page)) string {
	var out strings.Builder
	write(report.Page{Out: &out, Now: now})
	return out.String()
}

func measured() meter.Record {
	return meter.Record{
		ID: "abcdefghijklmnop", StartedAt: now, Model: new("tiny"), Client: new("curl"), Stream: true, Outcome: meter.OutcomeOK,
		PromptTokens: new(2048), CachedTokens: new(2047), PrefixCacheHit: new(2047.0 / 2048), OutputTokens: new(59),
		TimeToFirstOutputMS: new(32.4), TTFTMS: new(1204.0), DecodeTokS: new(95.14), E2EMS: 12650,
	}
}

func summarize(records []meter.Record) store.Summary {
	var all meter.Tally
	s := store.Summary{By: new("model")}
	for _, r := range records {
		var own meter.Tally
		all.Add(&r)
		own.Add(&r)
		s.Groups = append(s.Groups, store.Group{Key: r.Model, Summary: own.Summary()})
	}
	s.Summary = all.Summary()
	return s
}

func TestALineGivesWhatIsKnown(t *testing.T) {
	estimated := meter.Record{
		ID: "qrstuvwxyz", StartedAt: now, Outcome: meter.OutcomeTruncated, ErrorClass: new(meter.ClassConnectionLost),
		OutputTokens: new(7), OutputTokenSource: new(meter.FromChunks), E2EMS: 3.21,
	}
	got := text(func(p report.Page) {
		p.Line(new(measured()))
		p.Line(&estimated)
	})
	want := "14:30:00 abcdefgh ok curl > tiny: 2,048 in, 99.9% cached, 59 out, first output 32ms, visible 1.20s, 95.1 tok/s, end 12.7s\n" +
		"14:30:00 qrstuvwx truncated (connection_lost) - > -: ~7 out, end 3.2ms\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestUnknownIsADashAndZeroIsNot(t *testing.T) {
	unknown, miss := measured(), measured()
	unknown.PrefixCacheHit, unknown.DecodeTokS = nil, nil
	miss.PrefixCacheHit = new(0.0)
	lines := strings.Split(text(func(p report.Page) { p.Requests([]meter.Record{unknown, miss}) }), "\n")
	for i, want := range []string{"14:30:00 abcdefgh 2,048 - 59 32ms 1.20s - 12.7s ok", "14:30:00 abcdefgh 2,048 0% 59 32ms 1.20s 95.1 12.7s ok"} {
		if got := strings.Join(strings.Fields(lines[2+i]), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnyNameFitsThePageAndStaysText(t *testing.T) {
	wide, steering := measured(), measured()
	wide.Model, wide.Client = new(strings.Repeat("模型", 40)), new(strings.Repeat("c", 256))
	wide.StartedAt, wide.Outcome, wide.PromptTokens, wide.OutputTokens = now.AddDate(0, 0, -3), meter.OutcomeUpstreamError, new(1048576), new(131072)
	steering.Model, steering.Client = new("a\x1b[2J\r\nb\u202e"), new("\x07\u009b")
	records := []meter.Record{wide, steering}

	tables := text(func(p report.Page) {
		p.Requests(records)
		p.Request(&wide)
		p.Request(&steering)
		p.Summary(summarize(records))
	})
	for line := range strings.SplitSeq(tables, "\n") {
		if width := runewidth.StringWidth(line); width > 100 {
			t.Errorf("%d columns: %s", width, line)
		}
	}
	line := text(func(p report.Page) { p.Line(&steering) })
	if strings.ContainsAny(tables+line, "\x1b\r\x07\u009b\u202e") || strings.Count(line, "\n") != 1 {
		t.Errorf("a control character got through: %q", tables+line)
	}
}

func TestColourOnlyWhenAsked(t *testing.T) {
	got := text(func(p report.Page) {
		p.Color = true
		p.Requests([]meter.Record{measured()})
	})
	if !strings.Contains(got, "\x1b[32mok\x1b[0m") {
		t.Errorf("no colour in %q", got)
	}
}

func TestCSVKeepsNumbersAndDefusesFormulas(t *testing.T) {
	r := measured()
	r.Model, r.Client, r.Upstream = new("=1+1"), new("\t@cmd"), `a,"b"`
	r.Server = &meter.ServerFigures{DecodeTokS: new(96.5)}
	r.Warnings = []meter.Warning{{Code: "one"}, {Code: "two"}}
	var out strings.Builder
	write, err := report.CSV[meter.Record](&out)
	if err == nil {
		err = write(r)
	}
	rows, readErr := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil || readErr != nil || len(rows) != 2 {
		t.Fatalf("%v, %v, %q", err, readErr, out.String())
	}
	for column, want := range map[string]string{
		"model": "'=1+1", "client": "' @cmd", "upstream": `a,"b"`, "prompt_tokens": "2048", "reasoning_ms": "",
		"server.decode_tok_s": "96.5", "warnings": "one two", "stream": "true", "started_at": "2026-03-01T14:30:00Z",
	} {
		if at := slices.Index(rows[0], column); at < 0 || rows[1][at] != want {
			t.Errorf("%s: want %q in\n%s", column, want, out.String())
		}
	}
}
