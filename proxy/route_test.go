package proxy_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/streamgauge/streamgauge/internal/sim"
	"github.com/streamgauge/streamgauge/meter"
	"github.com/streamgauge/streamgauge/proxy"
)

func chatWith(model string) string { return `{` + messages + `,"model":"` + model + `"}` }

func serving(t *testing.T, model string) *sim.Engine {
	t.Helper()
	return simulated(t, sim.Config{Model: model, AnswerTokens: 1})
}

// hung is an engine that accepts requests and never answers.
var hung = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

func TestNewRefusesBadUpstreams(t *testing.T) {
	for phrase, upstreams := range map[string][]proxy.Upstream{
		"no upstream":         nil,
		"not an HTTP address": {{URL: "ftp://a.test"}},
		"no user, password":   {{URL: "http://me:secret@a.test"}},
		"use up to 64":        {{Name: "a/b", URL: "a.test"}},
		`named "x"`:           {{Name: "x", URL: "a.test"}, {Name: "x", URL: "b.test"}},
		`named "a.test"`:      {{URL: "a.test/one"}, {URL: "a.test/two"}},
	} {
		if _, err := proxy.New(proxy.Config{Upstreams: upstreams}); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%v: got the error %v, want one with %q", upstreams, err, phrase)
		}
	}
}

func TestUpstreamURLMayHaveABasePath(t *testing.T) {
	for url, base := range map[string]string{
		"a.test:80": "", "http://a.test:80/": "", "http://a.test:80/v1": "", "a.test:80/v1/": "",
		"a.test:80/llm": "/llm", "http://a.test:80/team/llm/v1/": "/team/llm",
	} {
		bubble(t, url, func(t *testing.T) {
			r := start(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: url}}}, http.StripPrefix(base, serving(t, "m")))
			_, record := r.chat(wholeChat)
			wantOK(t, record)
			equal(t, "default name", record.Upstream, "a.test:80")
			equal(t, "models discovered", len(r.proxy.Upstreams(t.Context())[0].Models), 1)
		})
	}
}

func TestRequestGoesByPrefixThenModelThenToTheFirst(t *testing.T) {
	for _, c := range []struct {
		name, method, path, body string
		want                     int
	}{
		{"prefix", "POST", "/u/c" + chatPath, wholeChat, 2},
		{"prefix over model", "POST", "/u/a" + chatPath, chatWith("org/large"), 0},
		{"prefix on the model list", "GET", "/u/b/v1/models", "", 1},
		{"prefix alone", "GET", "/u/b", "", 1},
		{"first with the model", "POST", chatPath, chatWith("org/large"), 1},
		{"model on an unmeasured route", "POST", "/tokenize", chatWith("org/large"), 1},
		{"model in the path", "GET", "/v1/models/org/large", "", 1},
		{"unknown model", "POST", chatPath, chatWith("other"), 0},
		{"no model", "POST", chatPath, wholeChat, 0},
		{"no body", "GET", "/health", "", 0},
	} {
		bubble(t, c.name, func(t *testing.T) {
			engines := []spy{spyOn(serving(t, "small")), spyOn(serving(t, "org/large")), spyOn(serving(t, "org/large"))}
			r := start(t, proxy.Config{}, engines[0], engines[1], engines[2])
			check(t, r.do(r.request(c.method, c.path, c.body)).err)
			equal(t, "body", engines[c.want].only(t).body, c.body)
			equal(t, "requests elsewhere", len(engines[0].seen)+len(engines[1].seen)+len(engines[2].seen), 0)
			if strings.HasSuffix(c.path, chatPath) {
				equal(t, "upstream", r.record().Upstream, "abc"[c.want:c.want+1])
			}
			r.takeRecords(0)
		})
	}
}

func TestUnknownPrefixListsTheNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, hung, hung)
		r.post("/u/typo"+chatPath, wholeChat).wantRefusal(t, http.StatusNotFound, "unknown_upstream", `"typo"`, "a, b")
	})
}

func TestRoutingFollowsEnginesAsTheyComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, serving(t, "small"), serving(t, "large"))
		ask := func(model, upstream string, outcome meter.Outcome) {
			t.Helper()
			time.Sleep(time.Second)
			_, record := r.chat(chatWith(model))
			equal(t, "upstream", record.Upstream, upstream)
			equal(t, "outcome", record.Outcome, outcome)
		}
		ask("large", "b", meter.OutcomeOK)
		r.stopEngine("b")
		ask("large", "b", meter.OutcomeUpstreamError)
		ask("large", "b", meter.OutcomeUpstreamError) // never a different model's engine
		ask("small", "a", meter.OutcomeOK)
		r.startEngine("b", serving(t, "new"))
		ask("new", "b", meter.OutcomeOK)
		r.stopEngine("a")
		ask("small", "a", meter.OutcomeUpstreamError)
		ask("new", "b", meter.OutcomeOK)
	})
}

func TestHungEngineDelaysOtherModelsOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, hung, serving(t, "large"))
		for _, want := range []time.Duration{2 * time.Second, 0, 0} {
			began := time.Now()
			_, record := r.chat(chatWith("large"))
			wantOK(t, record)
			equal(t, "wait before forwarding", record.StartedAt.Sub(began), want)
			time.Sleep(time.Minute)
		}
	})
}

func listedModels(t *testing.T, got reply) []string {
	t.Helper()
	equal(t, "status", got.status, http.StatusOK)
	var list struct {
		Object string
		Data   []struct {
			ID    string
			Owner string `json:"owned_by"`
		}
	}
	check(t, json.Unmarshal([]byte(got.body), &list))
	equal(t, "object", list.Object, "list")
	var models []string
	for _, m := range list.Data {
		models = append(models, m.ID+" by "+m.Owner)
	}
	return models
}

func TestModelListsAreMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, serving(t, "small"), serving(t, "large"),
			simulated(t, sim.Config{Engine: sim.LlamaCpp, Model: "large"}), hung)
		equal(t, "models", listedModels(t, r.get("/v1/models")), []string{"small by vllm", "large by vllm"})
		r.stopEngine("b")
		equal(t, "with one down", listedModels(t, r.get("/v1/models")), []string{"small by vllm", "large by llamacpp"})
		r.stopEngine("a")
		r.stopEngine("c")
		r.get("/v1/models").wantRefusal(t, http.StatusBadGateway, "no_models", "a: ", "b: ", "c: ", "d: no answer in time")
		r.takeRecords(0)
	})
}

func TestMergedModelListUsesTheClientsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{Upstreams: []proxy.Upstream{{URL: "a.test", APIKey: "key-a"}, {URL: "b.test", APIKey: "key-b"}}},
			simulated(t, sim.Config{Model: "small", APIKey: "key-a"}), simulated(t, sim.Config{Model: "large", APIKey: "key-b"}))
		r.get("/v1/models").wantRefusal(t, http.StatusUnauthorized, "no_models")
		equal(t, "models", listedModels(t, r.get("/v1/models", "Authorization", "Bearer key-b")), []string{"large by vllm"})
	})
}

func TestMergedModelListKeepsAnEnginesPermissionForBrowsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const origin = "http://app.test"
		r := start(t, proxy.Config{}, streaming("<html>"), scripted(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", req.Header.Get("Origin"))
			emit(w, `{"data":[{"id":"m","owned_by":"me"}]}`)
		}))
		got := r.get("/v1/models", "Origin", origin)
		equal(t, "models", listedModels(t, got), []string{"m by me"})
		equal(t, "permission", got.header.Get("Access-Control-Allow-Origin"), origin)
	})
}

func TestUpstreamsDescribesEachEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, proxy.Config{}, simulated(t, sim.Config{Engine: sim.LlamaCpp, Model: "m", Window: 4096}),
			simulated(t, sim.Config{Fault: "loading"}), simulated(t, sim.Config{APIKey: "key"}), hung, hung)
		r.stopEngine("e")
		all := r.proxy.Upstreams(t.Context())
		equal(t, "version is known", all[0].Version != nil, true)
		equal(t, "healthy engine", all[0], proxy.UpstreamStatus{
			Name: "a", URL: "http://a.test:8000", Reachable: true, Engine: new("llama.cpp"), Version: all[0].Version,
			Models: []proxy.Model{{ID: "m", Window: new(4096)}},
		})
		for i, problem := range []string{"loading", "--api-key", "no answer in time", "down"} {
			got := all[i+1]
			if !strings.Contains(show(got.Problem), problem) || got.Reachable != (problem == "--api-key") {
				t.Errorf("want the problem %q, got %s", problem, show(got))
			}
		}
	})
}
