package forecast

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/streamgauge/streamgauge/internal/analysis/explain"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/meter"
)

const mostScale, mostEngines, mostSlots = 1024, 256, 4096

// Fixable lists the findings whose cure can be forecast.
func Fixable() []string {
	return []string{
		string(explain.Queue), string(explain.KVFull), string(meter.CauseNotReused), string(meter.CauseSystemChanged),
		string(meter.CauseToolsChanged), string(meter.CauseHistoryEdited), string(meter.CauseHistoryTruncated),
		string(meter.CauseReasoningDropped), string(meter.CauseSettingsChanged),
	}
}

// Validate begins its error with the name of the setting.
func (s Scenario) Validate() (all error) {
	require := func(ok bool, field, format string, args ...any) {
		if !ok {
			all = errors.Join(all, &input.FieldError{Field: field, Problem: fmt.Errorf(format, args...)})
		}
	}
	require(s.Scale >= 0 && s.Scale <= mostScale, "scale", "it must be above 0 and at most %d", mostScale)
	require(s.Engines >= 0 && s.Engines <= mostEngines, "engines", "it must be from 1 to %d", mostEngines)
	require(s.Slots >= 0 && s.Slots <= mostSlots, "slots", "it must be from 1 to %d", mostSlots)
	require(s.Fix == "" || slices.Contains(Fixable(), s.Fix),
		"fix", "%q is not one of %s", s.Fix, strings.Join(Fixable(), ", "))
	return all
}

// apply gives the engine that the scenario makes of one.
func (s Scenario) apply(d design) design {
	if s.Fix == string(explain.Queue) {
		d.slots = max(d.slots, manySlots)
	}
	if s.Slots > 0 {
		d.slots = s.Slots
	}
	switch s.Fix {
	case string(meter.CauseNotReused):
		d.cache.kind, d.cache.tokens = CachePool, unlimited
	case string(explain.KVFull):
		d.cache.tokens = unlimited
	}
	if s.CacheTokens > 0 {
		d.cache.tokens = s.CacheTokens
		if d.cache.kind == CacheOff { // or it was too small to serve anything
			d.cache.kind = CachePool
		}
	}
	return d
}
