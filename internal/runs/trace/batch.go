package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	bytesPerToken    = 4
	tokensPerMessage = 4 // for the role and the template around it
)

type batchRow struct {
	URL  string          `json:"url"`
	Body json.RawMessage `json:"body"`
}

func (s *source) readBatchRow(d *decoder, p *part) error {
	var in batchRow
	line, err := d.row(&in)
	if err != nil {
		return err
	}
	var f fields
	if in.URL != "" && !strings.HasSuffix(strings.TrimRight(in.URL, "/ "), "/chat/completions") {
		f.check("url", scalar(in.URL), errors.New("but only /v1/chat/completions can be replayed: delete the row"))
	}
	body := gjson.ParseBytes(in.Body)
	if messages := body.Get("messages"); !messages.IsArray() || !messages.Get("0").IsObject() {
		f.check("body.messages", scalar(messages.Raw),
			errors.New("not a list of messages: correct it, or delete the row"))
	}
	if !utf8.Valid(in.Body) {
		f.check("body", scalar(in.Body), errNotUTF8)
	}
	r := row{thread: 1}
	for _, name := range []string{"max_tokens", "max_completion_tokens"} {
		if limit := body.Get(name); limit.Type != gjson.Null {
			r.output = f.count("body."+name, scalar(limit.Raw))
		}
	}
	if f.err != nil {
		return atLine(line, f.err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, in.Body); err != nil {
		return atLine(line, err)
	}
	r.body = compact.Bytes()
	s.bodyBytes += len(r.body)
	r.prompt = estimateTokens(gjson.ParseBytes(r.body))
	p.add(r)
	if len(p.rows) == s.limit {
		return errEnough
	}
	return nil
}

// estimateTokens counts text and tools, but not images or sound.
func estimateTokens(body gjson.Result) int {
	size := len(body.Get("tools").Raw)
	messages := body.Get("messages").Array()
	for _, message := range messages {
		size += len(message.Get("tool_calls").Raw)
		for _, piece := range message.Get("content").Array() {
			if piece.IsObject() {
				piece = piece.Get("text")
			}
			size += len(piece.Str)
		}
	}
	return min((size+bytesPerToken-1)/bytesPerToken+tokensPerMessage*len(messages), maxTokens)
}
