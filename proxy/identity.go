package proxy

import (
	"net/http"
	"regexp"
	"strings"
)

// product returns the first product name of a User-Agent, without its version.
func product(userAgent string) string {
	if end := strings.IndexAny(userAgent, "/ "); end >= 0 {
		return userAgent[:end]
	}
	return userAgent
}

// label bounds a name that a client chose.
func label(s string) *string {
	const longest = 256
	return nilIfZero(strings.Clone(strings.ToValidUTF8(s[:min(len(s), longest)], "\uFFFD")))
}

var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)

func traceID(header http.Header) *string {
	match := traceparent.FindStringSubmatch(header.Get("Traceparent"))
	if match == nil || strings.Trim(match[1], "0") == "" {
		return nil
	}
	return &match[1]
}
