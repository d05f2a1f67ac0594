package meter

import "strings"

// tagPair delimits reasoning that arrives inside the text.
type tagPair struct{ open, close string }

var thinkTags = []tagPair{
	{"<think>", "</think>"},
	{"[THINK]", "[/THINK]"},
	{"<seed:think>", "</seed:think>"},
}

// tagState is where a choice's text stands in relation to think tags.
type tagState int

const (
	// tagsUndecided: the text is visible unless a tag says otherwise.
	tagsUndecided tagState = iota
	tagsInside
	// tagsOver: any further tag is just quoted text.
	tagsOver
)

// tagFinder finds think tags in text that arrives in pieces.
type tagFinder struct {
	partial string // the start of a tag at the end of the last piece
}

// foundTag is a tag that ends at offset end of the piece just given. It may
// have begun in an earlier piece.
type foundTag struct {
	text   string
	closer string // the closing tag of its pair
	end    int
}

func (t foundTag) closing() bool { return t.text == t.closer }

// find returns the first tag that text completes.
func (f *tagFinder) find(text string) (foundTag, bool) {
	held := len(f.partial)
	text, f.partial = f.partial+text, ""
	for at := 0; at < len(text); at++ {
		if text[at] != '<' && text[at] != '[' {
			continue
		}
		rest := text[at:]
		for _, pair := range thinkTags {
			for _, tag := range [...]string{pair.open, pair.close} {
				if strings.HasPrefix(rest, tag) {
					return foundTag{tag, pair.close, at + len(tag) - held}, true
				}
				if strings.HasPrefix(tag, rest) {
					f.partial = tag[:len(rest)]
					return foundTag{}, false
				}
			}
		}
	}
	return foundTag{}, false
}
