package trace

import (
	"errors"
	"time"
)

const (
	mooncakeBlock = 512
	bailianBlock  = 16
)

// A lengthsRow is a row of Mooncake, or of Bailian, which adds the chat ids
// and has other units.
type lengthsRow struct {
	Timestamp scalar    `json:"timestamp"`
	Input     scalar    `json:"input_length"`
	Output    scalar    `json:"output_length"`
	HashIDs   []blockID `json:"hash_ids"`
	Chat      scalar    `json:"chat_id"`
	Parent    scalar    `json:"parent_chat_id"`
}

func (s *source) readLengthsRow(d *decoder, p *part, bailian bool) error {
	var in lengthsRow
	line, err := d.row(&in)
	if err != nil {
		return err
	}
	var f fields
	unit, size := time.Millisecond, mooncakeBlock
	if bailian {
		unit, size = time.Second, bailianBlock
	}
	if bailian != (in.Chat != "") {
		f.check("chat_id", in.Chat,
			errors.New("but the first row has none: keep Bailian and Mooncake rows in separate files"))
	}
	if in.Parent == "-1" {
		in.Parent = ""
	}
	r := row{
		at:     f.time("timestamp", in.Timestamp, unit),
		prompt: f.count("input_length", in.Input),
		output: f.count("output_length", in.Output),
		thread: p.thread(string(in.Chat)),
		stem:   p.thread(string(in.Parent)),
	}
	if f.err != nil {
		return atLine(line, f.err)
	}
	if !fits(len(in.HashIDs), r.prompt, size) {
		s.note(warnBlockCount, line)
	}
	p.blocks.size = size
	r.lastBlock = p.blocks.add(in.HashIDs)
	p.add(r)
	if p.enough(s.limit) {
		return errEnough
	}
	return nil
}
