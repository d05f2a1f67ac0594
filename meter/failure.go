package meter

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// ErrorClass groups requests that did not end [OutcomeOK] by their cause.
type ErrorClass string

// The classes of errors that an engine reports.
const (
	ClassContextOverflow ErrorClass = "context_overflow"
	ClassBadRequest      ErrorClass = "bad_request"
	ClassAuth            ErrorClass = "auth"
	ClassNotFound        ErrorClass = "not_found"
	ClassRateLimited     ErrorClass = "rate_limited"
	ClassUnsupported     ErrorClass = "unsupported"
	ClassUnavailable     ErrorClass = "unavailable"
	ClassServerError     ErrorClass = "server_error"
	ClassRedirect        ErrorClass = "redirect"
	ClassWebPage         ErrorClass = "web_page" // such as a login page in front of the engine
)

// The classes of errors seen on the connection.
const (
	ClassUnreachable     ErrorClass = "unreachable"
	ClassTLS             ErrorClass = "tls"
	ClassConnectionLost  ErrorClass = "connection_lost"
	ClassNoTerminalEvent ErrorClass = "no_terminal_event"
	ClassClientLeft      ErrorClass = "client_left"
	ClassShutdown        ErrorClass = "shutdown"
)

// The classes of a replayed request that streamgauge itself cut.
const (
	ClassOverrun    ErrorClass = "overrun"     // the reply went on far past its max_tokens
	ClassMaxSilence ErrorClass = "max_silence" // the engine gave no output for too long
)

// failure is an error that the engine put in a body or an event.
type failure struct {
	status  int // the HTTP status that the error names for itself, or 0
	code    string
	message string // may quote the prompt: never goes into the record
	// promptTokens and windowTokens are from llama.cpp's fields for an overflow.
	promptTokens, windowTokens optional[int]
}

// readFailure accepts an error as a string or as any engine's object.
func readFailure(v gjson.Result) optional[failure] {
	const longestMessage = 2000
	var f failure
	var code, kind string
	switch {
	case v.Type == gjson.String && v.Str != "":
		f.message = v.Str
	case v.IsObject():
		for key, value := range fields(v) {
			switch key {
			case "message":
				f.message = value.Str
			case "type":
				kind = word(value.Str)
			case "n_prompt_tokens":
				f.promptTokens = count(value)
			case "n_ctx":
				f.windowTokens = count(value)
			case "code", "http_status_code":
				if status, err := strconv.Atoi(value.String()); err == nil {
					f.status = status
				} else {
					code = word(value.Str)
				}
			}
		}
	default:
		return optional[failure]{}
	}
	f.code = cmp.Or(code, kind)
	if f.code == "" && f.status != 0 {
		f.code = strconv.Itoa(f.status)
	}
	f.message = strings.Clone(strings.ToValidUTF8(f.message[:min(len(f.message), longestMessage)], ""))
	return some(f)
}

// class sorts a failure under a response with the given HTTP status.
func (f failure) class(status int) ErrorClass {
	if f.overflowed() {
		return ClassContextOverflow
	}
	if status < http.StatusMultipleChoices {
		status = cmp.Or(f.status, statusOfCode[f.code], http.StatusInternalServerError)
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return ClassAuth
	case http.StatusNotFound:
		return ClassNotFound
	case http.StatusTooManyRequests:
		return ClassRateLimited
	case http.StatusNotImplemented, http.StatusMethodNotAllowed:
		return ClassUnsupported
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return ClassUnavailable
	}
	if status >= http.StatusMultipleChoices && status < http.StatusBadRequest {
		return ClassRedirect
	}
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		return ClassBadRequest
	}
	return ClassServerError
}

// statusOfCode covers the in-stream errors that name a type but no status.
var statusOfCode = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
	"overloaded_error":      http.StatusServiceUnavailable,
}
