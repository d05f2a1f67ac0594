package sim

import (
	"iter"
	"strings"
	"unicode/utf8"
)

// The tags that are one token each.
const (
	turnStart  = "<|im_start|>"
	turnEnd    = "<|im_end|>"
	thinkStart = "<think>"
	thinkEnd   = "</think>"
)

// The longest run of each kind of character that is one token.
const (
	lettersPerToken = 6
	digitsPerToken  = 3
	blanksPerToken  = 4
)

// CountTokens returns the number of tokens in text, with no chat template.
// Prose takes about four characters a token; numbers and code take fewer.
func CountTokens(text string) int {
	n := 0
	for range pieces(text) {
		n++
	}
	return n
}

// tokenize returns an id for each token. Ids are hashes: there is no vocabulary.
func tokenize(text string) []uint32 {
	tokens := make([]uint32, 0, len(text)/4)
	for piece := range pieces(text) {
		tokens = append(tokens, uint32(hashText(piece))>>1)
	}
	return tokens
}

// pieces yields the text of each token.
func pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			n := pieceLength(rest)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func pieceLength(text string) int {
	switch c := text[0]; {
	case c == ' ' && len(text) > 1 && isLetter(text[1]):
		return 1 + runLength(text[1:], isLetter, lettersPerToken)
	case isLetter(c):
		return runLength(text, isLetter, lettersPerToken)
	case isDigit(c):
		return runLength(text, isDigit, digitsPerToken)
	case isBlank(c):
		return runLength(text, isBlank, blanksPerToken)
	case c == '<':
		for _, tag := range [...]string{turnStart, turnEnd, thinkStart, thinkEnd} {
			if strings.HasPrefix(text, tag) {
				return len(tag)
			}
		}
	}
	_, size := utf8.DecodeRuneInString(text)
	return size
}

func runLength(text string, belongs func(byte) bool, most int) int {
	n := 0
	for n < min(len(text), most) && belongs(text[n]) {
		n++
	}
	return n
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }

// FNV-1a, written out because hash/fnv would allocate for every token.
const (
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211
)

func hashText(text string) uint64 {
	hash := uint64(fnvOffset)
	for i := range len(text) {
		hash = (hash ^ uint64(text[i])) * fnvPrime
	}
	return hash
}

func hashTokens(hash uint64, tokens []uint32) uint64 {
	for _, token := range tokens {
		hash = (hash ^ uint64(token)) * fnvPrime
	}
	return hash
}
