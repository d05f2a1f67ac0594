package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A table is an Azure or BurstGPT file being read.
type table struct {
	*source
	*header
	part             part
	times            tableTimes
	prompts, outputs countColumn
}

func (s *source) readTable() error {
	h, err := findHeader(s.text.head)
	if err != nil {
		return err
	}
	for range h.line {
		if _, err := s.text.ReadString('\n'); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	t := &table{source: s, header: h}
	t.prompts.name, t.outputs.name = h.names[colPrompt], h.names[colOutput]
	rows := newCSV(s.text, h.comma)
	for !t.part.enough(s.limit) {
		if err := s.checkRoom(&t.part); err != nil {
			return err
		}
		s.text.row.restart()
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return atLine(h.line+broken.StartLine, fmt.Errorf("%w: correct the quotes, or delete the row", broken.Err))
		} else if err != nil {
			return err
		}
		line, _ := rows.FieldPos(0)
		if err := t.readRow(cells, h.line+line); err != nil {
			return atLine(h.line+line, err)
		}
	}
	for _, column := range []*countColumn{&t.prompts, &t.outputs} {
		if err := column.doubt(); err != nil {
			return err
		}
	}
	if err := t.checkTimes(); err != nil {
		return err
	}
	s.take(&t.part)
	return nil
}

func (t *table) readRow(cells []string, line int) (err error) {
	filled := func(cell string) bool { return cleanCell(cell) != "" }
	cell := t.pick(cells)
	if !slices.ContainsFunc(cells, filled) || columnKey(cell[colTime]) == "timestamp" {
		return nil // a blank row, or the header again where files were joined
	}
	if len(cells) > len(t.cells) && slices.ContainsFunc(cells[len(t.cells):], filled) {
		return fmt.Errorf("%.80q has %d cells and the header %d: put quotes around a value that holds %q",
			strings.Join(cells, string(t.comma)), len(cells), len(t.cells), t.comma)
	}
	if len(cells) == 1 {
		return fmt.Errorf("%.60q has no %q between its values, as the header has: correct or delete the row",
			cells[0], t.comma)
	}
	var r row
	r.prompt, err = t.prompts.read(cell[colPrompt], line)
	if err != nil {
		return err
	}
	r.output, err = t.outputs.read(cell[colOutput], line)
	if err != nil {
		return err
	}
	if t.burstGPT && r.output == 0 {
		t.note(warnFailedRows, line)
		return nil
	}
	r.thread = t.part.thread(cell[colSession])
	r.at, err = t.start(cell[colTime], line)
	if err != nil {
		return err
	}
	if cell[colElapsed] != "" {
		r.took, err = t.seconds(colElapsed, cell[colElapsed], line)
		if err != nil {
			return err
		}
	}
	t.part.add(r)
	return nil
}
