// Package top shows a running server in a terminal, through its admin API.
package top

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/streamgauge/streamgauge/internal/analysis/recorded"
	"github.com/streamgauge/streamgauge/internal/report"
	"github.com/streamgauge/streamgauge/internal/runs"
)

// Print writes one view.
func Print(ctx context.Context, server runs.Client, page report.Page) error {
	now, err := first(ctx, server)
	if err == nil {
		now.Recent, err = readRecent(ctx, server)
	}
	if err == nil {
		page.Top(now, len(now.Requests))
	}
	return err
}

// Show keeps a view on a terminal until the user quits or ctx ends.
func Show(ctx context.Context, server runs.Client, page report.Page, terminal *os.File) error {
	now, err := first(ctx, server)
	if err != nil {
		return err
	}
	s := screen{
		page: page, address: server.URL.Host, now: now,
		readNow: func() tea.Msg {
			now, err := readNow(ctx, server)
			return nowRead{now, err}
		},
		readRecent: func() tea.Msg {
			began := time.Now()
			recent, err := readRecent(ctx, server)
			return recentRead{recent, err, time.Since(began)}
		},
	}
	_, err = tea.NewProgram(s, tea.WithContext(ctx), tea.WithOutput(terminal), tea.WithoutSignalHandler()).Run()
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func first(ctx context.Context, server runs.Client) (report.Now, error) {
	if err := server.RequireAdminPort(ctx); err != nil {
		return report.Now{}, err
	}
	return readNow(ctx, server)
}

func readNow(ctx context.Context, server runs.Client) (now report.Now, err error) {
	if err := server.Get(ctx, "in-flight", &now); err != nil {
		return now, err
	}
	_ = server.Get(ctx, "fleet", &now.Fleet) // refused without Redis
	return now, server.Get(ctx, "engines", &now)
}

func readRecent(ctx context.Context, server runs.Client) (*recorded.Explanation, error) {
	var recent recorded.Explanation
	return &recent, server.Get(ctx, "explain?since=15m", &recent)
}

type nowRead struct {
	now report.Now
	err error
}

type recentRead struct {
	recent *recorded.Explanation
	err    error
	took   time.Duration
}

type screen struct {
	page                report.Page
	address             string
	readNow, readRecent tea.Cmd

	height int
	now    report.Now
	recent *recorded.Explanation
	// lost is why the last reading failed.
	lost error
}

func (s screen) Init() tea.Cmd { return tea.Batch(s.readNow, s.readRecent) }

func (s screen) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	later := func(d time.Duration, read tea.Cmd) tea.Cmd {
		return tea.Tick(d, func(time.Time) tea.Msg { return read() })
	}
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		if key := msg.String(); key == "q" || key == "esc" || key == "ctrl+c" {
			return s, tea.Quit
		}
	case tea.WindowSizeMsg:
		s.height = msg.Height
	case nowRead:
		s.now, s.lost = msg.now, msg.err
		return s, later(time.Second, s.readNow)
	case recentRead:
		if msg.err == nil {
			s.recent = msg.recent
		}
		return s, later(max(5*time.Second, 10*msg.took), s.readRecent) // a busy server is asked less
	}
	return s, nil
}

func (s screen) View() tea.View {
	const headerAndFooter = 2
	s.now.Recent = s.recent
	withoutRows := strings.Count(s.draw(0), "\n")
	view := tea.NewView(s.draw(max(s.height-withoutRows-headerAndFooter, 1)))
	view.AltScreen = true
	return view
}

func (s screen) draw(rows int) string {
	var text strings.Builder
	page := s.page
	page.Out, page.Now = &text, time.Now()
	page.Say("streamgauge at %s, %s. q quits.", s.address, page.Now.Format(time.TimeOnly))
	text.WriteString("\n")
	if s.lost != nil {
		page.Say("Trying again: %v", s.lost)
	} else {
		page.Top(s.now, rows)
	}
	return text.String()
}
