package top

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/streamgauge/streamgauge/internal/report"
)

func TestTheViewFitsTheTerminalAndOutlivesItsServer(t *testing.T) {
	var now report.Now
	request := `{"id":"a\u001b[2J","client":"x\u001b[2J","model":"m\u001b[2J","state":"answering\u001b[2J","stream":true}`
	if err := json.Unmarshal([]byte(`{"states":{"answering":100},"requests":[`+strings.Repeat(request+",", 99)+request+`]}`), &now); err != nil {
		t.Fatal(err)
	}
	var model tea.Model = screen{}
	after := func(msg tea.Msg) (view string, next tea.Cmd) {
		model, next = model.Update(msg)
		return model.View().Content, next
	}
	after(tea.WindowSizeMsg{Width: 100, Height: 24})
	view, _ := after(nowRead{now: now})
	if lines := strings.Count(view, "\n"); lines < 20 || lines >= 24 || !strings.Contains(view, " newer\n") || strings.Contains(view, "\x1b") {
		t.Errorf("%d lines:\n%q", lines, view)
	}
	if view, next := after(nowRead{err: errors.New("no answer")}); !strings.Contains(view, "Trying again: no answer") || next == nil {
		t.Errorf("without a server:\n%s", view)
	}
	if _, next := after(tea.KeyPressMsg{Code: 'q', Text: "q"}); next == nil || next() != tea.Quit() {
		t.Error("q does not quit")
	}
}
