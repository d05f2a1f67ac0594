package meter

import (
	"bytes"
	"unsafe"
)

// A pattern is the last ordinary token event. The next mostly differs from it
// only in its text, and then means the same without being parsed.
type pattern struct {
	before, after []byte // the document on either side of the text, in one array
	piece         piece
}

// maxPatternBytes keeps a stream from holding on to a large event.
const maxPatternBytes = 1 << 10

// learn takes a valid document and what it was read as. It forgets all unless that is one piece and no more.
func (last *pattern) learn(doc []byte, e *event) {
	last.before = last.before[:0]
	if len(doc) > maxPatternBytes || !e.onlyOnePiece() {
		return
	}
	// Text without escapes is a view of the document. Any other lies outside it.
	text := e.pieces[0].text
	from := uintptr(unsafe.Pointer(unsafe.StringData(text))) - uintptr(unsafe.Pointer(unsafe.SliceData(doc)))
	if from == 0 || from >= uintptr(len(doc)) || doc[from-1] != '"' {
		return
	}
	both := append(append(last.before, doc[:from]...), doc[int(from)+len(text):]...)
	last.before, last.after, last.piece = both[:from], both[from:], e.pieces[0]
	last.piece.text = ""
}

// match gives the one piece of a valid document that fits.
func (last *pattern) match(doc []byte) (p piece, ok bool) {
	text, begins := bytes.CutPrefix(doc, last.before)
	text, ends := bytes.CutSuffix(text, last.after)
	if len(last.before) == 0 || !begins || !ends || len(text) == 0 || bytes.IndexByte(text, '"') >= 0 || bytes.IndexByte(text, '\\') >= 0 {
		return p, false
	}
	p = last.piece
	p.text = view(text)
	return p, true
}

// onlyOnePiece reports whether taking the event again would do nothing but add its text.
func (e *event) onlyOnePiece() bool {
	return len(e.pieces) == 1 && e.pieces[0].call.id == "" && e.finishReason == "" && !e.terminal && !e.failure.ok &&
		e.usage == counts{} && e.timings == counts{} && e.server == ServerFigures{}
}
