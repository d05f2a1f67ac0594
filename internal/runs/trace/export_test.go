package trace

import "github.com/streamgauge/streamgauge/replay"

// ReadWithin is Read with less room.
func ReadWithin(paths []string, limit, requests, bodyBytes int) (*replay.Workload, error) {
	return readWithin(paths, limit, room{requests, bodyBytes})
}
