package text

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestASeedGivesTheSameTextInEveryRelease(t *testing.T) {
	const want = "3ebf347b658fb5cffee6197bd52c745bf3fb87d12f597009e7a02a303279cd90"
	haystack := NewHaystack(rand.New(rand.NewPCG(7, 0)), 0.5)
	p := Prompt{
		Filler: NewCorpus(7).Filler(50_000, 0.5),
		Front:  Half{order: 3},
		Back:   Half{order: 4},
		Facts:  haystack.Facts,
	}
	text := p.String() + fmt.Sprint(haystack.Questions)
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(text))); got != want {
		t.Errorf("the text has SHA-256 %s, want %s: a stored plan would now send other prompts", got, want)
	}
}
