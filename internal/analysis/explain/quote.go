package explain

import (
	"bytes"
	"hash/maphash"
	"iter"
	"slices"
)

// A passage is so many bytes before the end of a sentence, a line or a text. By its
// last few, a reply is known again when a later prompt holds it.
const passageBytes = 48

// quotes are the passages of a prompt's new messages.
type quotes struct{ asReply, asQuestion []key }

func (q *quotes) all() []key { return slices.Concat(q.asQuestion, q.asReply) }

func (q *quotes) add(p part, text []byte) {
	const mostPassages = 1024
	switch p {
	case partAssistant:
		q.asReply = appendPassages(q.asReply, text, mostPassages)
	case partUser, partSystem:
		q.asQuestion = appendPassages(q.asQuestion, text, mostPassages)
	}
}

// replyKeys takes the end of a reply. Clients trim it, so its last passage may not do.
func replyKeys(tail string) []key {
	const most = 4
	return appendPassages(nil, []byte(tail), most)
}

func appendPassages(keys []key, text []byte, most int) []key {
	for passage := range passages(text) {
		if len(keys) == most {
			break
		}
		keys = append(keys, key(maphash.Bytes(keySeed, passage)))
	}
	return keys
}

// passages yields the last one first.
func passages(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest := bytes.TrimRight(text, ". \n")
		for len(rest) >= passageBytes && yield(rest[len(rest)-passageBytes:]) {
			rest = bytes.TrimRight(rest[:max(bytes.LastIndexAny(rest, ".\n"), 0)], ". \n")
		}
	}
}
