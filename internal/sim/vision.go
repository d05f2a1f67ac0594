package sim

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"strconv"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

var visionRules = []answerRule{
	answerFromImages(`What number is written in the image`, 1, func(p []image.Image) string {
		return readDigits(p[0])
	}),
	answerFromImages(`What colour is the tallest bar`, 1, func(p []image.Image) string {
		return commonestColour(p[0])
	}),
	answerFromImages(`How many circles are in the image`, 1, func(p []image.Image) string {
		return strconv.Itoa(countShapes(p[0]))
	}),
	answerFromImages(`Which image has more circles`, 2, func(p []image.Image) string {
		if countShapes(p[0]) > countShapes(p[1]) {
			return "First."
		}
		return "Second."
	}),
}

func answerFromImages(pattern string, images int, look func([]image.Image) string) answerRule {
	return answerTo(pattern, func(g *generation, _ []string) string {
		var pictures []image.Image
		for _, url := range g.req.Messages[len(g.req.Messages)-1].Content.images {
			if picture := decodePNG(url); picture != nil {
				pictures = append(pictures, picture)
			}
		}
		if len(pictures) != images || g.fault == faultBlind {
			return "I see nothing."
		}
		return look(pictures)
	})
}

// decodePNG gives nil for all but the data URL of a PNG of modest size.
func decodePNG(url string) image.Image {
	const longestSide = 2048
	encoded := strings.TrimPrefix(url, "data:image/png;base64,")
	file, _ := base64.StdEncoding.DecodeString(encoded) // a part of a file fails below
	if size, err := png.DecodeConfig(bytes.NewReader(file)); err != nil || max(size.Width, size.Height) > longestSide {
		return nil
	}
	picture, _ := png.Decode(bytes.NewReader(file)) // nil on an error
	return picture
}

// colourAt gives "" for the background.
func colourAt(picture image.Image, at image.Point) string {
	const half, most = 0x8000, 0xe000
	switch r, g, b, _ := picture.At(at.X, at.Y).RGBA(); {
	case !at.In(picture.Bounds()) || min(r, g, b) > most:
		return ""
	case r > half && g > half:
		return "orange"
	case r > half:
		return "red"
	case g > half:
		return "green"
	case b > half:
		return "blue"
	}
	return "black"
}

// samples gives every fourth pixel of every fourth row.
func samples(picture image.Image) (points []image.Point) {
	for y := 0; y < picture.Bounds().Dy(); y += sampleStep {
		for x := 0; x < picture.Bounds().Dx(); x += sampleStep {
			points = append(points, image.Pt(x, y))
		}
	}
	return points
}

const sampleStep = 4

func commonestColour(picture image.Image) string {
	commonest, areas := "white", map[string]int{}
	for _, at := range samples(picture) {
		if colour := colourAt(picture, at); colour != "" {
			areas[colour]++
			if areas[colour] > areas[commonest] {
				commonest = colour
			}
		}
	}
	return commonest
}

func countShapes(picture image.Image) (shapes int) {
	seen := map[image.Point]bool{}
	var flood func(image.Point) bool
	flood = func(at image.Point) bool {
		if seen[at] || colourAt(picture, at) == "" {
			return false
		}
		seen[at] = true
		for _, step := range []image.Point{{X: 1}, {X: -1}, {Y: 1}, {Y: -1}} {
			flood(at.Add(step.Mul(sampleStep)))
		}
		return true
	}
	for _, at := range samples(picture) {
		if flood(at) {
			shapes++
		}
	}
	return shapes
}

// readDigits reads one line of the 7x13 font, enlarged eight times.
func readDigits(picture image.Image) (digits string) {
	const scale, width, baseline = 8, 7, 18
	for left := 0; left*scale < picture.Bounds().Dx(); left += width {
		for _, digit := range "0123456789" {
			glyph := image.NewAlpha(image.Rect(left, 0, left+width, 2*baseline))
			drawer := font.Drawer{Dst: glyph, Src: image.Opaque, Face: basicfont.Face7x13, Dot: fixed.P(left, baseline)}
			drawer.DrawString(string(digit))
			same := true
			for i, ink := range glyph.Pix {
				same = same && (ink > 0) == (colourAt(picture, image.Pt(left+i%width, i/width).Mul(scale)) != "")
			}
			if same {
				digits += string(digit)
			}
		}
	}
	return digits
}
