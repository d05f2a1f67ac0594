package explain

import "github.com/streamgauge/streamgauge/meter"

// Failure is the kind of a finding about requests that did not end ok. Its cause is their error class.
const Failure = "failure"

// The parts of such findings where the proxy itself refused the requests.
const (
	BuffersFull     = "buffers_full"
	TooLargeToRoute = "request_too_large"
)

// Failures is the evidence of such a finding. Each figure is the largest of its requests.
type Failures struct {
	// Status and Code are those of the example.
	Status       *int    `json:"status"`
	Code         *string `json:"code"`
	LongestMS    float64 `json:"longest_ms"`
	MostInFlight int     `json:"most_in_flight"`
	// The sizes are those of the largest prompt that did not fit.
	meter.Overflow
}

// failureOf gives the finding of a request that failed. The time that its delays leave was lost too.
func failureOf(r *meter.Record, delays []Delay) (f Finding, failed bool) {
	const leastPatienceMS = 250
	if r.ErrorClass == nil {
		return f, false
	}
	class := *r.ErrorClass
	if class == meter.ClassClientLeft && (r.TimeToFirstOutputMS != nil || r.E2EMS < leastPatienceMS) {
		return f, false // it changed its mind, or read enough
	}
	f = Finding{
		Reason: Reason{Kind: Failure, Cause: string(class), Upstream: r.Upstream},
		LostMS: r.E2EMS,
		Failures: &Failures{
			Status: r.Status, Code: r.ErrorCode, LongestMS: r.E2EMS, MostInFlight: r.InFlight,
			Overflow: value(r.Overflow, meter.Overflow{}),
		},
	}
	for _, d := range delays {
		f.LostMS = max(f.LostMS-d.LengthMS, 0)
	}
	if code := value(r.ErrorCode, ""); r.ResponseBytes == 0 && (code == BuffersFull || code == TooLargeToRoute) {
		f.Part = code
	}
	if r.Overflow != nil && r.Overflow.WindowTokens == nil && r.Engine != nil {
		f.Failures.WindowTokens = r.Engine.WindowTokens
	}
	switch class {
	case meter.ClassContextOverflow, meter.ClassBadRequest, meter.ClassAuth,
		meter.ClassNotFound, meter.ClassUnsupported:
		f.Client = value(r.Client, "")
	}
	return f, true
}

func (f *Failures) add(one *Failures, isExample bool) {
	if isExample {
		f.Status, f.Code = one.Status, one.Code
	}
	f.LongestMS, f.MostInFlight = max(f.LongestMS, one.LongestMS), max(f.MostInFlight, one.MostInFlight)
	if value(one.PromptTokens, 0) > value(f.PromptTokens, 0) || f.Overflow == (meter.Overflow{}) {
		f.Overflow = one.Overflow
	}
}
