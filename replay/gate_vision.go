package replay

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

const imageSide = 448

var (
	barNames   = []string{"red", "green", "blue", "orange"}
	sides      = []string{"first", "second"}
	barColours = []color.RGBA{{220, 30, 30, 255}, {30, 160, 50, 255}, {30, 70, 220, 255}, {255, 150, 0, 255}}
)

func tryVision(t *trial) {
	const imageTokens = 1500
	number, heights, count := sixDigits(t.random), t.random.Perm(len(barNames)), 3+t.random.IntN(4)
	tallest, more := slices.Index(heights, len(heights)-1), t.random.IntN(2)
	pair := [][]byte{circles(t.random, 2), circles(t.random, 2)}
	pair[more] = circles(t.random, 6)
	for _, c := range []struct {
		name, question string
		images         [][]byte
		want           string
		candidates     func(string) []string
	}{
		{"text", "What number is written in the image? Give only the number.", [][]byte{writing(number)},
			number, digitsIn},
		{"chart", "What colour is the tallest bar? Answer in one word.", [][]byte{chart(heights)}, barNames[tallest], among(barNames)},
		{"count", "How many circles are in the image? Give only the number.", [][]byte{circles(t.random, count)}, fmt.Sprint(count), numbersIn},
		{"compare", "Which image has more circles, the first or the second? Answer in one word.", pair, sides[more], among(sides)},
	} {
		message := user(c.question)
		message.Images, t.tokens = c.images, min(imageTokens*len(c.images), t.window/2)
		res := t.runner.send(t.ctx, t.request(message))
		if t.check.Attempted == 0 || len(c.images) > 1 {
			res = t.keepOptional(res, aboutImages)
		} else {
			t.keep(res) // it has taken one before
		}
		a := gradeAnswer(res, fmt.Sprint(c.name, " ", t.repeat), unless(settlesOn(res.reply.Visible, c.want, c.candidates), c.name))
		if a.Failure == failNotOffered {
			a.Note = map[int]string{1: "the engine takes no images", 2: "the engine takes only one image"}[len(c.images)]
		}
		if t.conclude(res, a); a.Failure == failNotOffered || res.fatal() {
			return
		}
	}
}

// digitsIn takes digits that are read out one by one for one number.
func digitsIn(text string) []string { return numbersIn(strings.ReplaceAll(text, " ", "")) }

func blankImage(width, height int) *image.RGBA {
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(canvas, canvas.Bounds(), image.White, image.Point{}, draw.Src)
	return canvas
}

func encodePNG(picture image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, picture) // a buffer takes every write
	return file.Bytes()
}

func writing(text string) []byte {
	const scale = 8
	small := blankImage(imageSide/scale, imageSide/scale/2)
	(&font.Drawer{Dst: small, Src: image.Black, Face: basicfont.Face7x13, Dot: fixed.P(7, 18)}).DrawString(text)
	large := blankImage(imageSide, imageSide/2)
	draw.NearestNeighbor.Scale(large, large.Bounds(), small, small.Bounds(), draw.Src, nil)
	return encodePNG(large)
}

// chart takes the rank of each bar's height.
func chart(ranks []int) []byte {
	const floor, step, width = 400, 85, 70
	canvas := blankImage(imageSide, imageSide)
	for i, rank := range ranks {
		left := 40 + i*(width+30)
		draw.Draw(canvas, image.Rect(left, floor-(rank+1)*step, left+width, floor), image.NewUniform(barColours[i]), image.Point{}, draw.Src)
	}
	draw.Draw(canvas, image.Rect(20, floor, imageSide-20, floor+3), image.Black, image.Point{}, draw.Src)
	return encodePNG(canvas)
}

func circles(random *rand.Rand, count int) []byte {
	const across, radius = 3, 42
	const pitch = imageSide / across
	canvas := blankImage(imageSide, imageSide)
	for _, place := range random.Perm(across * across)[:count] {
		centre := image.Pt(place%across*pitch+pitch/2, place/across*pitch+pitch/2)
		for x := -radius; x <= radius; x++ {
			for y := -radius; y <= radius; y++ {
				if x*x+y*y <= radius*radius {
					canvas.SetRGBA(centre.X+x, centre.Y+y, barColours[2])
				}
			}
		}
	}
	return encodePNG(canvas)
}
