package meter

import (
	"bytes"
	"unsafe"
)

// A template is the last ordinary token event. The next mostly differs from it
// only in its text, and then means the same without being parsed.
type template struct {
	before, after []byte // the document on either side of the text, in one array
	piece         piece
}

// maxTemplateBytes keeps a stream from holding on to a large event.
const maxTemplateBytes = 1 << 10

// learn takes a valid document and what it was read as. It forgets all unless that is one piece and no more.
func (t *template) learn(doc []byte, e *event) {
	t.before = t.before[:0]
	if len(doc) > maxTemplateBytes || !e.onlyOnePiece() {
		return
	}
	// Text without escapes is a view of the document. Any other lies outside it.
	text := e.pieces[0].text
	from := uintptr(unsafe.Pointer(unsafe.StringData(text))) - uintptr(unsafe.Pointer(unsafe.SliceData(doc)))
	if from == 0 || from >= uintptr(len(doc)) || doc[from-1] != '"' {
		return
	}
	both := append(append(t.before, doc[:from]...), doc[int(from)+len(text):]...)
	t.before, t.after, t.piece = both[:from], both[from:], e.pieces[0]
	t.piece.text = ""
}

// match gives the one piece of a valid document that fits.
func (t *template) match(doc []byte) (p piece, ok bool) {
	text, begins := bytes.CutPrefix(doc, t.before)
	text, ends := bytes.CutSuffix(text, t.after)
	if len(t.before) == 0 || !begins || !ends || len(text) == 0 || bytes.IndexByte(text, '"') >= 0 || bytes.IndexByte(text, '\\') >= 0 {
		return p, false
	}
	p = t.piece
	p.text = view(text)
	return p, true
}

// onlyOnePiece reports whether taking the event again would do nothing but add its text.
func (e *event) onlyOnePiece() bool {
	return len(e.pieces) == 1 && e.pieces[0].call.id == "" && e.finishReason == "" && !e.terminal && !e.failure.ok &&
		e.usage == counts{} && e.timings == counts{} && e.server == ServerFigures{}
}
