// Package engine asks an inference engine about itself.
package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// maxAnswerBytes leaves room for the token ids of a prompt of millions of tokens.
const maxAnswerBytes = 64 << 20

// Client talks to one engine.
type Client struct {
	// Transport takes requests whose URL is only a path, and adds the engine's
	// address and key.
	Transport http.RoundTripper
}

// StatusError is an answer other than the one expected.
type StatusError struct {
	Path string
	Code int
}

func (e *StatusError) Error() string {
	if e.Code == http.StatusOK {
		return e.Path + " did not answer with the expected JSON"
	}
	return fmt.Sprintf("%s answered %d %s", e.Path, e.Code, http.StatusText(e.Code))
}

// fetch sends a GET, or a POST if there is a body. It returns the headers
// whenever a response came.
func (c Client) fetch(ctx context.Context, path string, body []byte) ([]byte, http.Header, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	res, err := c.Transport.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(res.Body, maxAnswerBytes+1))
	if res.StatusCode != http.StatusOK {
		err = &StatusError{req.URL.Path, res.StatusCode}
	} else if len(answer) > maxAnswerBytes {
		err = fmt.Errorf("%s answered with over %d MiB; check that this is the engine's base URL",
			path, maxAnswerBytes>>20)
	}
	return answer, res.Header, err
}

// call is fetch with the answer decoded into result.
func (c Client) call(ctx context.Context, path string, body []byte, result any) (http.Header, error) {
	answer, header, err := c.fetch(ctx, path, body)
	if err == nil && json.Unmarshal(answer, result) != nil {
		route, _, _ := strings.Cut(path, "?")
		err = &StatusError{route, http.StatusOK}
	}
	return header, err
}
