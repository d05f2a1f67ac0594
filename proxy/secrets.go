package proxy

import (
	"bufio"
	"io"
	"regexp"

	"github.com/streamgauge/streamgauge/internal/input/secret"
	"github.com/streamgauge/streamgauge/meter"
)

// Whatever an engine or a client says passes through this file before anything keeps it, and
// loses the secrets that the proxy was given. What is relayed to a client is never changed.

// The meter cuts names and errors' messages at these lengths.
const nameBytes, messageBytes = 256, 2000

func (p *Proxy) hideInRecord(r *meter.Record) {
	names := []**string{&r.Model, &r.Client, &r.ConversationID, &r.FinishReason, &r.ErrorCode, &r.ResponseID}
	for _, name := range names {
		if *name == nil {
			continue
		}
		if hidden := p.secrets.Distinctive().HideCutAt(**name, nameBytes); hidden != **name {
			*name = new(hidden)
		}
	}
}

func (p *Proxy) hideInReply(r *meter.Reply) {
	r.Error = p.secrets.HideCutAt(r.Error, messageBytes)
	texts := []*string{&r.Reasoning, &r.Visible}
	for i := range r.ToolCalls {
		call := &r.ToolCalls[i]
		texts = append(texts, &call.ID, &call.Name, &call.Arguments)
	}
	for _, text := range texts {
		*text = p.secrets.Distinctive().Hide(*text)
	}
}

// hiddenError is an error whose text has lost its secrets.
type hiddenError struct {
	error
	text string
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.error }

func hideInError(secrets secret.Given, err error) error {
	if err != nil && secrets.In(err.Error()) {
		return hiddenError{err, secrets.Hide(err.Error())}
	}
	return err
}

var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// hidingBody is an engine's answer about itself. Only what is in quotes changes, so that no number does.
type hidingBody struct {
	io.Closer
	lines   *bufio.Reader
	secrets secret.Given
	rest    []byte
	err     error
}

func hideInBody(secrets secret.Given, body io.ReadCloser) io.ReadCloser {
	const mostBytes = 128 << 20 // more than any caller takes
	return &hidingBody{Closer: body, lines: bufio.NewReader(io.LimitReader(body, mostBytes)), secrets: secrets}
}

func (b *hidingBody) Read(p []byte) (int, error) {
	if len(b.rest) == 0 && b.err == nil {
		b.rest, b.err = b.lines.ReadBytes('\n')
		if line := string(b.rest); b.secrets.In(line) {
			b.rest = []byte(quoted.ReplaceAllStringFunc(line, b.secrets.Hide))
		}
	}
	if len(b.rest) == 0 {
		return 0, b.err
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}
