package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/test/e2e/compat"
)

type status string

const (
	passed      status = "passed"
	failed      status = "failed"
	unsupported status = "unsupported"
)

// A result is a cell of the table.
type result struct {
	Engine        string            `json:"engine"`
	EngineVersion string            `json:"engine_version"`
	Check         string            `json:"check"`
	CheckVersion  string            `json:"check_version,omitempty"`
	Status        status            `json:"status"`
	Reason        string            `json:"reason,omitempty"`
	Agreement     *compat.Agreement `json:"agreement,omitempty"`
}

type results []result

func (all results) find(engine, check string) (result, bool) {
	for _, r := range all {
		if r.Engine == engine && r.Check == check {
			return r, true
		}
	}
	return result{}, false
}

// publishedFile holds the results behind the manual's tables, one on each line.
const publishedFile = "internal/test/e2e/compat/matrix/published.jsonl"

func published(root string) (all results, err error) {
	text, err := os.ReadFile(filepath.Join(root, publishedFile))
	for line := range strings.Lines(string(text)) {
		var r result
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return nil, fmt.Errorf("%s: %w", publishedFile, err)
		}
		all = append(all, r)
	}
	return all, err
}

// over puts these results in place of older ones, and drops those of versions that are no longer pinned.
func (all results) over(older results, root string) (merged results) {
	both := slices.Concat(all, older)
	for _, e := range engines {
		for _, c := range checks {
			r, found := both.find(e.name, c.name)
			if found && r.EngineVersion == e.pin.version(root) && r.CheckVersion == c.pin.version(root) {
				merged = append(merged, r)
			}
		}
	}
	return merged
}

// tables maps each page of the manual to the table that it holds.
func (all results) tables() map[string]string {
	return map[string]string{
		"docs/compatibility.md": all.compatibilityTable(),
		"docs/metrics.md":       all.agreementTable(),
	}
}

func (all results) publish(root string) error {
	older, err := published(root)
	if err != nil {
		return err
	}
	merged := all.over(older, root)
	for page, table := range merged.tables() {
		if err := putTable(filepath.Join(root, page), table); err != nil {
			return err
		}
	}
	var lines bytes.Buffer
	for _, r := range merged {
		if err := json.NewEncoder(&lines).Encode(r); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(root, publishedFile), lines.Bytes(), 0o644)
}

const tableStart, tableEnd = "<!-- Written by .ci/matrix -->\n", "<!-- End -->\n"

func putTable(page, table string) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), tableStart)
	_, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return fmt.Errorf("%s needs the lines %q and %q around its table", page, tableStart, tableEnd)
	}
	return os.WriteFile(page, []byte(before+tableStart+"\n"+table+"\n"+tableEnd+after), 0o644)
}
