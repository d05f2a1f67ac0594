package meter

import "time"

// optional is a value that may not have been observed. Unlike a pointer it
// costs no allocation on the per-event path.
type optional[T any] struct {
	value T
	ok    bool
}

func some[T any](v T) optional[T] { return optional[T]{v, true} }

// or returns o if it was observed, and otherwise the fallback.
func (o optional[T]) or(fallback optional[T]) optional[T] {
	if o.ok {
		return o
	}
	return fallback
}

func (o optional[T]) pointer() *T {
	if !o.ok {
		return nil
	}
	return new(o.value)
}

func optionalMillis(d optional[time.Duration]) *float64 {
	if !d.ok {
		return nil
	}
	return new(millis(d.value))
}

func nilIfEmpty(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
