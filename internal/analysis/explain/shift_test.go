package explain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/meter"
)

// shiftsOf takes requests a minute apart. Their speed varies by a tenth, and halves with twice the context.
func shiftsOf(seed uint64, requests int, of func(i int, random *rand.Rand) (tokens int, speed float64)) []Shift {
	random := rand.New(rand.NewPCG(seed, 1))
	var records []meter.Record
	for i := range requests {
		tokens, speed := of(i, random)
		records = append(records, streaming(fmt.Sprint(i), i*60_000, tokens, float64(tokens)/100/speed*math.Exp(random.NormFloat64()/10)))
	}
	return Engines{Identities: []engine.Identity{
		{Upstream: "gpu", Since: at(10 * 60_000), Changes: []string{"long before"}},
		{Upstream: "gpu", Since: at(60*60_000 - 5000), Changes: []string{"it restarted"}},
		{Upstream: "far", Since: at(60*60_000 - 5000), Changes: []string{"elsewhere"}},
	}}.ReviewOf(records, everyRecord).Shifts
}

func TestAShiftIsFoundWithItsTimeItsSizeAndWhatChanged(t *testing.T) {
	for _, factor := range []float64{0.5, 1.6} {
		shifts := shiftsOf(1, 100, func(i int, random *rand.Rand) (int, float64) {
			return 1000 << random.IntN(3), map[bool]float64{false: 1, true: factor}[i >= 60]
		})
		if len(shifts) != 1 {
			t.Fatalf("by %v: got %+v", factor, shifts)
		}
		if s := shifts[0]; s.Phase != "decode" || s.Since.Sub(at(60*60_000)).Abs().Minutes() > 2 ||
			math.Abs(s.Factor/factor-1) > 0.1 || fmt.Sprint(s.Changes) != "[it restarted]" {
			t.Errorf("by %v: got %+v", factor, s)
		}
	}
}

func TestAShiftIsFoundAmongMoreRequestsThanAreKept(t *testing.T) {
	shifts := shiftsOf(1, 9000, func(i int, _ *rand.Rand) (int, float64) { return 1000, float64(1 + i/6000) })
	if len(shifts) != 1 || shifts[0].Since.Sub(at(6000*60_000)).Abs().Minutes() > 8 || len(shifts[0].Changes) > 0 {
		t.Errorf("got %+v", shifts)
	}
}

func TestOtherTrafficOrChanceIsNoShift(t *testing.T) {
	for name, of := range map[string]func(int, *rand.Rand) (int, float64){
		"chance":                 func(_ int, random *rand.Rand) (int, float64) { return 1000, math.Exp(random.NormFloat64() / 2) },
		"longer prompts":         func(i int, _ *rand.Rand) (int, float64) { return 1000 << (i / 50 * 2), 1 },
		"a growing conversation": func(i int, _ *rand.Rand) (int, float64) { return 1000 + 50*i, 1 },
		"a small change":         func(i int, _ *rand.Rand) (int, float64) { return 1000, 1 + float64(i/50)/10 },
	} {
		for seed := range uint64(20) {
			if shifts := shiftsOf(seed, 100, of); len(shifts) > 0 {
				t.Errorf("%s, seed %d: got %+v", name, seed, shifts)
			}
		}
	}
}
