package replay

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/streamgauge/streamgauge/replay/internal/grade"
	"github.com/streamgauge/streamgauge/replay/internal/picture"
	"github.com/streamgauge/streamgauge/replay/internal/text"
)

type imageQuestion struct {
	name, text string
	images     [][]byte
	want       string
	candidates func(string) []string
}

func imageQuestions(random *rand.Rand) []imageQuestion {
	number := text.SixDigits(random)
	heights := random.Perm(len(picture.BarNames))
	tallest := slices.Index(heights, len(heights)-1)
	count := 3 + random.IntN(4)
	sides := []string{"first", "second"}
	more := random.IntN(2)
	pair := [][]byte{picture.Circles(random, 2), picture.Circles(random, 2)}
	pair[more] = picture.Circles(random, 6)
	return []imageQuestion{
		{
			name:       "text",
			text:       "What number is written in the image? Give only the number.",
			images:     [][]byte{picture.Writing(number)},
			want:       number,
			candidates: grade.DigitsIn,
		},
		{
			name:       "chart",
			text:       "What colour is the tallest bar? Answer in one word.",
			images:     [][]byte{picture.Chart(heights)},
			want:       picture.BarNames[tallest],
			candidates: grade.Among(picture.BarNames),
		},
		{
			name:       "count",
			text:       "How many circles are in the image? Give only the number.",
			images:     [][]byte{picture.Circles(random, count)},
			want:       fmt.Sprint(count),
			candidates: grade.NumbersIn,
		},
		{
			name:       "compare",
			text:       "Which image has more circles, the first or the second? Answer in one word.",
			images:     pair,
			want:       sides[more],
			candidates: grade.Among(sides),
		},
	}
}

func tryVision(t *gateRun) {
	const imageTokens = 1500
	for _, q := range imageQuestions(t.random) {
		message := user(q.text)
		message.Images = q.images
		t.tokens = min(imageTokens*len(q.images), t.window/2)
		res := t.runner.send(t.ctx, t.request(message))
		if t.check.Attempted == 0 || len(q.images) > 1 {
			res = t.keepOptional(res, aboutImages)
		} else {
			t.keep(res) // it has taken one before
		}
		wrong := grade.Unless(grade.SettlesOn(res.reply.Visible, q.want, q.candidates), q.name)
		a := gradeAnswer(res, fmt.Sprint(q.name, " ", t.repeat), wrong)
		if a.Failure == grade.FailNotOffered {
			a.Note = "the engine takes no images"
			if len(q.images) > 1 {
				a.Note = "the engine takes only one image"
			}
		}
		t.conclude(res, a)
		if a.Failure == grade.FailNotOffered || res.fatal() {
			return
		}
	}
}
