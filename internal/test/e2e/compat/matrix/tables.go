package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/test/e2e/compat"
)

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func header(cells ...string) string {
	return row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

// engineTitle and checkTitle give the version that ran. They are empty for what has no result.
func (all results) engineTitle(e engine) string {
	at := slices.IndexFunc(all, func(r result) bool { return r.Engine == e.name })
	if at < 0 {
		return ""
	}
	name, variant, _ := strings.Cut(e.title, " ")
	return strings.TrimSpace(name + " " + all[at].EngineVersion + " " + variant)
}

func (all results) checkTitle(c check) string {
	at := slices.IndexFunc(all, func(r result) bool { return r.Check == c.name })
	if at < 0 {
		return ""
	}
	return strings.TrimSpace(c.title + " " + all[at].CheckVersion)
}

func (all results) compatibilityTable() string {
	columns := slices.DeleteFunc(slices.Clone(engines), func(e engine) bool { return all.engineTitle(e) == "" })
	titles := []string{"", "API"}
	for _, e := range columns {
		titles = append(titles, all.engineTitle(e))
	}
	table := header(titles...)
	var reasons notes
	for _, c := range checks {
		if all.checkTitle(c) == "" {
			continue
		}
		cells := []string{all.checkTitle(c), c.api}
		for _, e := range columns {
			r, _ := all.find(e.name, c.name)
			cells = append(cells, reasons.cell(r))
		}
		table += row(cells...)
	}
	return table + reasons.String()
}

// notes are the numbered reasons under a table.
type notes []string

func (n *notes) cell(r result) string {
	switch r.Status {
	case passed:
		return "yes"
	case unsupported:
		return fmt.Sprintf("no (%d)", n.number(r.Reason))
	case failed:
		return fmt.Sprintf("**failed** (%d)", n.number(r.Reason))
	}
	return "not run"
}

func (n *notes) number(reason string) int {
	if !slices.Contains(*n, reason) {
		*n = append(*n, reason)
	}
	return slices.Index(*n, reason) + 1
}

func (n notes) String() (list string) {
	for i, reason := range n {
		list += fmt.Sprintf("\n%d. %s", i+1, reason)
	}
	if list == "" {
		return ""
	}
	return list + "\n"
}

// agreementTable is empty if no load tool ran.
func (all results) agreementTable() string {
	var rows string
	for _, e := range engines {
		for _, c := range checks {
			r, _ := all.find(e.name, c.name)
			if a := r.Agreement; a != nil {
				rows += row(all.engineTitle(e), all.checkTitle(c), onTarget(a.SameCounts, a.Requests),
					fmt.Sprintf("%.0f", a.FirstOutputMS), differences(a.FirstOutput, 1), differences(a.EndToEnd, 1),
					differences(a.ToolDecode, 2), differences(a.EngineDecode, 2), differences(a.EngineTime, 2))
			}
		}
	}
	if rows == "" {
		return ""
	}
	return header("Engine", "Tool", "Same counts", "Our first output, ms", "First output, Δ ms", "End to end, Δ ms",
		"Decode rate, Δ %", "Against the engine's rate, Δ %", "Against its decode time, Δ %") + rows
}

func differences(d compat.Differences, decimals int) string {
	if d.N == 0 {
		return "not given"
	}
	return fmt.Sprintf("%+.*f, %+.*f; %s", decimals, d.Median, decimals, d.Worst, onTarget(d.OnTarget, d.N))
}

func onTarget(good, n int) string {
	if good < n {
		return fmt.Sprintf("**%d/%d**", good, n)
	}
	return fmt.Sprintf("%d/%d", good, n)
}
