package runs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/internal/engine"
	"github.com/streamgauge/streamgauge/internal/input"
	"github.com/streamgauge/streamgauge/internal/input/secret"
	"github.com/streamgauge/streamgauge/replay"
)

// Client runs plans on a server and reads its state, through its admin API.
type Client struct {
	URL   *url.URL
	Token string
}

// NewClient takes the address as a user gave it to --server.
func NewClient(address, token string) (Client, error) {
	base, err := engine.ParseURL(strings.TrimSuffix(strings.TrimRight(address, "/"), "/api/v1"))
	if err != nil {
		return Client{}, input.Mistakef("--server is not an address: write it like http://127.0.0.1:8401")
	}
	return Client{URL: base, Token: token}, nil
}

// RefusalError is an answer other than the one asked for.
type RefusalError struct {
	Status  int
	Message string
	ours    bool // it came from streamgauge
}

func (e *RefusalError) Error() string { return e.Message }

// planMistake is the text of a [replay.PlanError].
var planMistake = regexp.MustCompile(`^([a-z_]+): (.+)$`)

// Preview lays a plan out without running it.
func (c Client) Preview(ctx context.Context, plan replay.Plan) (*replay.Run, error) {
	if err := c.RequireAdminPort(ctx); err != nil {
		return nil, err
	}
	return c.call(ctx, http.MethodPost, "?dry_run=true", &plan)
}

// Execute starts a run and waits for its end. If ctx ends first, it cancels the run.
func (c Client) Execute(ctx context.Context, plan replay.Plan, watch Watcher) (*replay.Run, error) {
	const poll, mostFailures = 500 * time.Millisecond, 10
	if err := c.RequireAdminPort(ctx); err != nil {
		return nil, err
	}
	// No call is abandoned: that could leave a run going with nobody to stop it.
	calling := context.WithoutCancel(ctx)
	run, err := c.call(calling, http.MethodPost, "", &plan)
	if err != nil {
		return nil, err
	}
	for id, failures := run.ID, 0; err != nil || run.Status == replay.StatusRunning; {
		failures++
		if err == nil {
			failures = 0
			watch(run)
		} else if failures == mostFailures {
			return nil, fmt.Errorf("lost sight of run %s, which the server keeps: %w", id, err)
		}
		select {
		case <-ctx.Done():
			run, err = c.call(calling, http.MethodPost, "/"+id+"/cancel", nil)
		case <-time.After(poll):
			run, err = c.call(calling, http.MethodGet, "/"+id, nil)
		}
	}
	return run, nil
}

// RequireAdminPort asks without the token, which the proxy port would pass to the engine.
func (c Client) RequireAdminPort(ctx context.Context) error {
	if c.Token == "" {
		return nil
	}
	c.Token = ""
	_, err := c.call(ctx, http.MethodGet, "/none", nil)
	if refusal, ok := errors.AsType[*RefusalError](err); ok && refusal.ours {
		return nil
	}
	return err
}

// Get decodes the answer of a route under /api/v1/.
func (c Client) Get(ctx context.Context, route string, into any) error {
	return c.exchange(ctx, http.MethodGet, route, nil, func(status int, answer []byte) bool {
		return status == http.StatusOK && json.Unmarshal(answer, into) == nil
	})
}

func (c Client) call(ctx context.Context, method, path string, plan *replay.Plan) (_ *replay.Run, err error) {
	var body []byte
	if plan != nil {
		body, err = json.Marshal(plan)
		if err != nil {
			return nil, err
		}
	}
	var run replay.Run
	err = c.exchange(ctx, method, "runs"+path, body, func(_ int, answer []byte) bool {
		return json.Unmarshal(answer, &run) == nil && run.Schema == replay.Schema
	})
	if err != nil {
		return nil, err
	}
	return &run, nil
}

// exchange gives a refusal for an answer that is not taken.
func (c Client) exchange(ctx context.Context, method, route string, body []byte, take func(int, []byte) bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.URL.String()+"/api/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	res, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w; "+
			"--server takes the admin URL of a running `streamgauge serve`", c.URL, err)
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil || take(res.StatusCode, answer) {
		return err
	}
	return c.refusal(res, answer)
}

func (c Client) refusal(res *http.Response, answer []byte) error {
	message, ours := strings.CutPrefix(gjson.GetBytes(answer, "error.message").Str, "streamgauge: ")
	message = secret.NewGiven(c.Token).Distinctive().Hide(message)
	mistake := planMistake.FindStringSubmatch(message)
	switch {
	case !ours:
		message = fmt.Sprintf("%s is not an admin port (%s); that is on 8401 unless --admin moved it",
			c.URL, res.Status)
	case res.StatusCode == http.StatusBadRequest && mistake != nil:
		return &replay.PlanError{Field: mistake[1], Problem: mistake[2]}
	case res.StatusCode == http.StatusUnauthorized:
		message = "the server's token is missing or wrong: give it with --admin-token"
	}
	ours = ours && res.StatusCode != http.StatusBadGateway // which is how the proxy port answers too
	return &RefusalError{Status: res.StatusCode, Message: message, ours: ours}
}
