package meter

import (
	"bytes"
	"slices"
)

// sniffer holds the first bytes of a body until they show its framing, since
// gateways put the wrong Content-Type on streams and on plain answers alike.
type sniffer struct {
	// ofJSON is the framing of a body that begins with a JSON document.
	ofJSON framing
	head   []byte
}

var eventOpenings = []string{"data:", "event:", "id:", "retry:", ":"}

// sniff takes bytes, and gives the framing once it is sure. Then head holds the
// bytes of earlier calls, which are still to be framed.
func (s *sniffer) sniff(p []byte, labelled framing) (_ framing, sure bool) {
	const enough = 64
	start := append(slices.Clip(s.head), p[:min(len(p), enough-len(s.head))]...)
	text := bytes.TrimLeft(start, "\uFEFF \t\r\n\xef\xbb")
	if len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		return s.ofJSON, true
	}
	undecided := false
	for _, opening := range eventOpenings {
		if bytes.HasPrefix(text, []byte(opening)) {
			return framingSSE, true
		}
		undecided = undecided || bytes.HasPrefix([]byte(opening), text)
	}
	if undecided && len(start) < enough {
		s.head = start
		return labelled, false
	}
	return labelled, true
}
