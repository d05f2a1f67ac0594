package report

// Chart is what the dashboard's chart.js draws. Its values are exact, and its axes name their units.
type Chart struct {
	Label  string   `json:"label"`
	X      Axis     `json:"x"`
	Y      Axis     `json:"y"`
	Series []Series `json:"series,omitempty"`
	// Height is in pixels, or 0 for the usual.
	Height int `json:"height,omitempty"`
	// Empty says why there would be nothing to draw.
	Empty string `json:"empty,omitempty"`
}

// Axis chooses its own ticks and range unless they are given.
type Axis struct {
	Label string `json:"label"`
	Unit  Unit   `json:"unit"`
	// Tick writes the ticks, if Unit does not.
	Tick    Unit      `json:"tick,omitempty"`
	Ticks   []float64 `json:"ticks,omitempty"`
	Max     float64   `json:"max,omitempty"`
	Log     bool      `json:"log,omitempty"`
	Integer bool      `json:"integer,omitempty"`
}

// Series is a line through its points, in their order. Index chooses its colour and marker.
type Series struct {
	Label  string  `json:"label"`
	Index  int     `json:"index"`
	Dashed bool    `json:"dashed,omitempty"`
	Points []Point `json:"points,omitempty"`
}

// Point is a gap in its line if Y is nil.
type Point struct {
	X float64  `json:"x"`
	Y *float64 `json:"y"`
	// Low and High draw a whisker.
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
	// Tag is written beside it, and Note in its tooltip.
	Tag  string `json:"tag,omitempty"`
	Note string `json:"note,omitempty"`
	// Apart is a gap before it that has no X.
	Apart bool `json:"apart,omitempty"`
}

func (s Series) known() int { return len(where(s.Points, func(p Point) bool { return p.Y != nil })) }
