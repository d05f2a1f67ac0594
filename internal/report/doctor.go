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
}
