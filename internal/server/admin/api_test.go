package admin_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/streamgauge/streamgauge/internal/store"
	"github.com/streamgauge/streamgauge/meter"
)

func TestProxiedRequestAppearsOnEveryRoute(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		res := must(s.proxy.Post("http://127.0.0.1:8400/v1/chat/completions", "application/json", strings.NewReader(
			`{"model":"qwen","stream":true,"stream_options":{"include_usage":true},"messages":[{"role":"user","content":"hello"}]}`)))
		defer res.Body.Close()
		must(io.ReadAll(res.Body))
		time.Sleep(time.Second) // of fake time, for the writer

		one := s.get("/api/v1/requests/" + res.Header.Get("X-Streamgauge-Id"))
		record := decode[object](one)
		record.checkHas(t, `id started_at upstream model api stream client trace_id conversation_id conversation_source
			source run_id status finish_reason outcome error_class in_flight time_to_headers_ms time_to_first_output_ms
			ttft_ms time_to_first_tool_call_ms e2e_ms generation_ms visible_generation_ms reasoning_ms tool_ms decode_tok_s
			mean_inter_token_latency_ms chunk_gap_ms tokens_per_chunk timeline reasoning_chunks content_chunks tool_chunks
			reasoning_characters visible_characters prompt_tokens output_tokens reasoning_tokens output_token_source
			cached_tokens cached_token_source prefix_cache_hit effective_prefill_tok_s uncached_prefill_tok_s server warnings`)
		for name, want := range map[string]string{"upstream": `"gpu"`, "outcome": `"ok"`, "output_tokens": "64", "tool_ms": "null"} {
			if got := string(record[name]); got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
		s.get("/api/v1/requests").checkBody(`{"requests":[` + string(one.body) + `],"next":null}`)
		s.get("/api/v1/status").checkBody(`{"version":"v1.2.3","base_url":"","simulated":false,"replica":null,"records":{"stored":1,"pending":0,"dropped":0},"lost_measurements":0,"explain_skipped":0,"stalled_uploads":0}`)

		summary := s.get("/api/v1/summary")
		decode[object](summary).checkHas(t, `since until requests outcomes error_classes prefix_cache_hit_mean
			prefix_cache_hit_weighted reasoning_share figures percentile_error warnings dropped_records by groups`)
		figures := decode[struct{ Figures object }](summary).Figures
		if got := string(figures["output_tokens"]); got != `{"n":1,"mean":64,"p50":64,"p95":null,"p99":null,"min":64,"max":64}` {
			t.Errorf("the figure of output_tokens is %s", got)
		}
	})
}

func TestEmptyStoreGivesEmptyListsAndUnknowns(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.get("/api/v1/requests").checkBody(`{"requests":[],"next":null}`)
		summary := decode[object](s.get("/api/v1/summary"))
		for name, want := range map[string]string{
			"requests": "0", "outcomes": "{}", "groups": "[]", "warnings": "[]", "by": "null", "prefix_cache_hit_mean": "null",
		} {
			if got := string(summary[name]); got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	})
}

func TestUpstreams(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		answer := s.get("/api/v1/upstreams")
		upstreams := decode[struct{ Upstreams []object }](answer).Upstreams
		if len(upstreams) != 2 || strings.Contains(string(answer.body), engineKey) {
			t.Fatalf("got %s", answer.body)
		}
		for i, fields := range []map[string]string{
			{"name": `"gpu"`, "reachable": "true", "engine": `"vllm"`, "problem": "null", "models": `[{"id":"qwen","window":4096}]`},
			{"name": `"down"`, "reachable": "false", "engine": "null", "models": "[]"},
		} {
			upstreams[i].checkHas(t, "url version problem in_flight")
			for name, want := range fields {
				if got := string(upstreams[i][name]); got != want {
					t.Errorf("upstream %d: %s is %s, want %s", i, name, got, want)
				}
			}
		}
	})
}

func TestPagingThroughNext(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seed(10)
		const first = "/api/v1/requests?model=qwen&limit=2"
		var pages []string
		for target := first; len(pages) < 10; {
			page := decode[store.Page](s.get(target))
			var ids []string
			for _, r := range page.Requests {
				ids = append(ids, r.ID)
			}
			if pages = append(pages, strings.Join(ids, " ")); page.Next == nil {
				break
			}
			target = first + "&cursor=" + *page.Next
		}
		if want := []string{"r0000 r0002", "r0004 r0006", "r0008"}; !slices.Equal(pages, want) {
			t.Errorf("pages %q, want %q", pages, want)
		}
	})
}

func TestPageSizeHasADefaultAndACeiling(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seed(1001)
		for query, want := range map[string]int{"": 100, "limit=": 100, "limit=5000": 1000} {
			page := decode[struct {
				Requests []struct{}
				Next     *string
			}](s.get("/api/v1/requests?" + query))
			if len(page.Requests) != want || page.Next == nil {
				t.Errorf("%q gave %d records and next %v, want %d and more to come", query, len(page.Requests), page.Next, want)
			}
		}
	})
}

func TestAnswersAgreeWithTheStore(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seed(30)
		ago := func(minutes time.Duration) time.Time { return time.Now().Add(-minutes * time.Minute) }
		for query, c := range map[string]struct {
			filter   store.Filter
			requests int
		}{
			"":                                      {store.Filter{}, 30},
			"since=20m&until=5m":                    {store.Filter{Since: ago(20), Until: ago(5)}, 15},
			"model=" + url.QueryEscape("org/a b&c"): {store.Filter{Equal: map[string]string{"model": "org/a b&c"}}, 15},
			"outcome=truncated":                     {store.Filter{Equal: map[string]string{"outcome": "truncated"}}, 0},
			"source=all":                            {store.Filter{Equal: map[string]string{"source": "all"}}, 31},
			"run=first":                             {store.Filter{Equal: map[string]string{"run": "first"}}, 1},
		} {
			page, summary := must(s.store.List(t.Context(), c.filter, 100, "")), must(s.store.Summarize(t.Context(), c.filter, "model"))
			if len(page.Requests) != c.requests {
				t.Errorf("%q selects %d records, want %d", query, len(page.Requests), c.requests)
			}
			s.get("/api/v1/requests?" + query).checkBody(string(must(json.Marshal(page))))
			s.get("/api/v1/summary?by=model&" + query).checkBody(string(must(json.Marshal(summary))))
		}
		if got := decode[meter.Record](s.get("/api/v1/requests/REP")); got.ID != "replayed" {
			t.Errorf("a prefix gave %q", got.ID)
		}
	})
}

func TestBadParametersAreRefused(t *testing.T) {
	withServer(t, "", func(_ *testing.T, s server) {
		s.seed(2)
		for target, says := range map[string]string{
			"requests?limit=0":            "limit must be",
			"requests?limit=-1":           "limit must be",
			"requests?limit=ten":          "limit must be",
			"requests?cursor=null":        "cursor",
			"requests?models=qwen":        `"models" is not one of the parameters`,
			"requests?Model=qwen":         `"Model" is not one of the parameters`,
			"requests?by=model":           `"by" is not one of the parameters`,
			"requests?outcome=failed":     "not one of ok",
			"requests?since=tomorrow":     "not a time",
			"requests?model=100%":         "percent-encode",
			"requests?model=qwen;limit=1": "percent-encode",
			"requests?model=a&model=b":    "more than once",
			"requests/r0":                 "give more of it",
			"summary?sort=5":              `"sort" is not one of the parameters`,
			"summary?by=models":           "not one of model",
			"summary?since=1h&until=2h":   "swap them",
		} {
			s.get("/api/v1/"+target).checkRefused(http.StatusBadRequest, "bad_request", says)
		}
	})
}

func TestWrongRouteOrMethod(t *testing.T) {
	withServer(t, "", func(_ *testing.T, s server) {
		s.get("/api/v1/requests/absent").checkRefused(http.StatusNotFound, "not_found", `"absent"`)
		s.get("/api/v2/requests").checkRefused(http.StatusNotFound, "not_found", "/api/v1/ lists its routes")
		s.do(http.MethodPost, "/v1/chat/completions").checkRefused(http.StatusNotFound, "not_found", "proxy port")
		s.do(http.MethodDelete, "/api/v1/requests/a").checkRefused(http.StatusMethodNotAllowed, "method_not_allowed", "GET")
	})
}

func TestIndexListsRoutesThatExist(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		s.seed(1)
		routes := strings.Split(string(s.get("/api/v1/").body), "GET ")[1:]
		if len(routes) == 0 {
			t.Error("no routes are listed")
		}
		for _, route := range routes {
			s.get(strings.ReplaceAll(strings.Fields(route)[0], "{id}", "r0000")).checkStatus(http.StatusOK)
		}
	})
}

func TestStoreFailureIsAServerError(t *testing.T) {
	withServer(t, "", func(t *testing.T, s server) {
		if err := s.store.Close(); err != nil {
			t.Fatal(err)
		}
		for _, route := range []string{"requests", "requests/a", "summary"} {
			s.get("/api/v1/"+route).checkRefused(http.StatusInternalServerError, "internal", store.FileName)
		}
	})
}
