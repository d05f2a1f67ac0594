package report

import (
	"cmp"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/streamgauge/streamgauge/internal/analysis/doctor"
	"github.com/streamgauge/streamgauge/proxy"
)

// Upstream describes an engine in a sentence.
func Upstream(u proxy.UpstreamStatus) string {
	if !u.Reachable {
		return Printable("not answering: " + textOf(u.Problem))
	}
	if u.Problem != nil {
		return Printable("answers, but " + *u.Problem)
	}
	const mostModels = 3
	text := engineName(u) + " serving " + models(u.Models[:min(len(u.Models), mostModels)])
	if more := len(u.Models) - mostModels; more > 0 {
		text += " and " + count(more) + " more"
	}
	return Printable(text)
}

func engineName(u proxy.UpstreamStatus) string {
	return detailed(*cmp.Or(u.Engine, new("an unrecognised engine")), "%s", textOf(u.Version))
}

func models(all []proxy.Model) string {
	var names []string
	for _, m := range all {
		names = append(names, detailed(m.ID, "window %s", countOf(m.Window)))
	}
	return cmp.Or(strings.Join(names, ", "), "no model")
}

// Diagnosis writes what the doctor found of one upstream.
func (p Page) Diagnosis(d doctor.Diagnosis) {
	p.heading("Upstream %s", d.Name)
	p.field("url", d.URL)
	if !d.Reachable {
		p.field("reachable", "no: "+textOf(d.Problem))
		return
	}
	p.field("reachable", "yes")
	p.field("engine", engineName(d.UpstreamStatus))
	p.field("models", models(d.Models))
	p.known("problem", textOf(d.Problem))
	if len(d.Figures) == 0 {
		return
	}
	p.section("What is measured, from two test requests to " + textOf(d.TestedModel))
	tones := map[doctor.State]Tone{doctor.Measured: good, doctor.Partly: doubt, doctor.Missing: bad}
	for _, f := range d.Figures {
		const stateWidth = 12
		state := runewidth.FillRight(spaced(f.State), stateWidth)
		p.wrap(tones[f.State], "  ", state+f.Name)
		if f.Advice != nil {
			p.wrap(plain, strings.Repeat(" ", stateWidth+4), *f.Advice)
		}
	}
	if d.Traffic != nil {
		p.fitOfTraffic(d, *d.Traffic)
	}
}

func (p Page) fitOfTraffic(d doctor.Diagnosis, t doctor.Traffic) {
	const seeExplain = " `streamgauge explain --since 7d` has what that cost, and the flags."
	p.section("Against the " + plural(t.Requests, "request") + " recorded in the last week")
	inFlight := "Up to " + count(t.MostInFlight) + " at once"
	switch {
	case d.Slots == 0:
		p.field("slots", inFlight+". The engine does not say how many it can run.")
	case t.MostInFlight > d.Slots:
		inFlight += ", for " + plural(d.Slots, "slot") + "."
		p.fact(Line{Tone: doubt, Label: "slots", Text: inFlight + seeExplain})
	default:
		p.field("slots", inFlight+", within its "+plural(d.Slots, "slot")+".")
	}
	if t.LongestPrompt == 0 && t.Overflows == 0 {
		return
	}
	window := Line{Label: "window"}
	if t.LongestPrompt > 0 && d.WindowTokens > 0 {
		window.Text = "The longest prompt that was served had " + plural(t.LongestPrompt, "token") + ", or " +
			percent(float64(t.LongestPrompt)/float64(d.WindowTokens)) + " of the window. "
	}
	if d.WindowTokens > 0 && t.LongestPrompt >= d.WindowTokens {
		window.Tone, window.Text = doubt, window.Text+"It no longer fits. "
	}
	if t.Overflows > 0 {
		window.Tone, window.Text = doubt, window.Text+plural(t.Overflows, "request")+" did not fit."+seeExplain
	}
	if window.Text = strings.TrimSpace(window.Text); window.Text != "" {
		p.fact(window)
	}
}
