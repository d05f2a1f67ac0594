package doctor

import (
	"context"
	"time"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

// Traffic is what the last week's live requests asked of the tested model. Zero is unknown.
type Traffic struct {
	Requests      int `json:"requests"`
	MostInFlight  int `json:"most_in_flight"`
	LongestPrompt int `json:"longest_prompt_tokens"`
	// Overflows counts the requests that did not fit the window of their time.
	Overflows int `json:"overflows"`
}

// AddTraffic looks up what was recorded at the upstream's address, under whichever name.
func (d *Diagnosis) AddTraffic(ctx context.Context, s *store.Store) error {
	if d.TestedModel == nil || d.Problem != nil {
		return nil
	}
	identities, err := store.Identities[engine.Identity](ctx, s)
	if err != nil {
		return err
	}
	f := store.Filter{Since: time.Now().AddDate(0, 0, -7), Equal: map[string]string{"upstream": d.Name}}
	for _, identity := range identities {
		if identity.URL == d.URL {
			f.Equal["upstream"] = identity.Upstream
		}
	}
	if len(d.Models) > 1 {
		f.Equal["model"] = *d.TestedModel
	}
	summary, err := s.Summarize(ctx, f, "")
	if err != nil || summary.Requests == 0 {
		return err
	}
	most := func(figure string) int {
		if largest := summary.Figures[figure].Max; largest != nil {
			return int(*largest)
		}
		return 0
	}
	d.Traffic = &Traffic{
		Requests: summary.Requests, MostInFlight: most("in_flight"), LongestPrompt: most("prompt_tokens"),
		Overflows: summary.ErrorClasses[meter.ClassContextOverflow],
	}
	return nil
}
