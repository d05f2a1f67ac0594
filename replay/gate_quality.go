package replay

import (
	"github.com/streamgauge/streamgauge/replay/internal/grade"
)

const diagnosticItems = 2 * len(grade.Diagnostics)

func tryDiagnostic(t *gateRun) {
	for i := range diagnosticItems {
		d := grade.Diagnostics[i%len(grade.Diagnostics)]
		question, answer := d.Ask(t.random)
		res := t.send(t.request(user(question + " End your reply with a line like ANSWER: value.")))
		t.conclude(res, gradeAnswer(res, question, d.Judge(res.reply.Visible, answer)))
		if res.fatal() {
			return
		}
	}
}
