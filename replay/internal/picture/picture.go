// Package picture draws the PNG images that the vision gate asks about.
package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
)

const imageSide = 448

var (
	// BarNames are the colours of a Chart's bars, from the left.
	BarNames   = []string{"red", "green", "blue", "orange"}
	barColours = []color.RGBA{{220, 30, 30, 255}, {30, 160, 50, 255}, {30, 70, 220, 255}, {255, 150, 0, 255}}
)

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

// Writing shows a few characters, black on white.
func Writing(text string) []byte {
	const scale = 8
	small := blankImage(imageSide/scale, imageSide/scale/2)
	pen := font.Drawer{Dst: small, Src: image.Black, Face: basicfont.Face7x13, Dot: fixed.P(7, 18)}
	pen.DrawString(text)
	large := blankImage(imageSide, imageSide/2)
	draw.NearestNeighbor.Scale(large, large.Bounds(), small, small.Bounds(), draw.Src, nil)
	return encodePNG(large)
}

// Chart takes the rank of each bar's height.
func Chart(ranks []int) []byte {
	const floor, step, width = 400, 85, 70
	canvas := blankImage(imageSide, imageSide)
	for i, rank := range ranks {
		left := 40 + i*(width+30)
		bar := image.Rect(left, floor-(rank+1)*step, left+width, floor)
		draw.Draw(canvas, bar, image.NewUniform(barColours[i]), image.Point{}, draw.Src)
	}
	draw.Draw(canvas, image.Rect(20, floor, imageSide-20, floor+3), image.Black, image.Point{}, draw.Src)
	return encodePNG(canvas)
}

// Circles shows up to nine circles, at random places of a grid.
func Circles(random *rand.Rand, count int) []byte {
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
