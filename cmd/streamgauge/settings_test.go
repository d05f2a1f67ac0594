package main

import (
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/internal/sim"
)

func TestAFlagBeatsAVariableBeatsTheFile(t *testing.T) {
	url := startEngine(t, sim.Config{})
	u := newUser(t)
	u.env["STREAMGAUGE_CONFIG"] = save(t, "upstream: file="+url+"\n")
	contains(t, u.run(0, "doctor").stdout.String(), "Upstream file")
	u.env["STREAMGAUGE_UPSTREAM"] = "one=" + url + ", two=" + url
	contains(t, u.run(0, "doctor").stdout.String(), "Upstream one", "Upstream two")
	if got := decode[diagnoses](t, u.run(0, "doctor", "--upstream", "flag="+url, "--format", "json").stdout.String()).Upstreams; len(got) != 1 || got[0].Name != "flag" {
		t.Errorf("got %+v", got)
	}
}

func TestOneFileServesEveryCommand(t *testing.T) {
	u := user{t: t}
	file := save(t, "\ufeff# mine\r\nupstream:\r\n  gpu: "+startEngine(t, sim.Config{APIKey: "007"})+
		"\r\napi_key: 007\r\nask-usage: yes\r\ndata-dir: records\r\nretention:\u00a07d\r\nmodel: other\r\n")
	server, url := u.serve("--config", file)
	contains(t, server.stderr.await(t, "upstream gpu.*"), "serving simulated")
	id := chat(t, url, "Authorization", "Bearer 007")
	server.stop(t)
	// Neither upstream nor model acts as a filter, and the path counts from the file.
	contains(t, u.run(0, "requests", "--config", file).stdout.String(), id[:8])
	contains(t, u.run(0, "requests", id, "--data-dir", filepath.Join(filepath.Dir(file), "records")).stdout.String(), "source: usage")
}

func TestABadSettingNamesItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"quiet: true\nengine-url: x\n":       `line 2: unknown setting "engine-url"`,
		"\n\nretention: soon\n":              `line 3: retention: "soon" is not a duration`,
		"quiet: perhaps\n":                   `line 1: quiet: "perhaps" is not true or false`,
		"listen: [1, 2]\n":                   "line 1: listen has the wrong form",
		"ask_usage: true\nask-usage: true\n": "line 2: ask-usage is set twice",
		"just words\n":                       "line 1: write each setting like",
	} {
		contains(t, newUser(t).run(exitBadInput, "serve", "--config", save(t, content)).stderr.String(), want)
	}
	u := newUser(t)
	u.env["STREAMGAUGE_RETENTION_SIZE"] = "big"
	contains(t, u.run(exitBadInput, "serve").stderr.String(), `STREAMGAUGE_RETENTION_SIZE: "big" is not a size`)
}

func TestBadUsageNamesTheFix(t *testing.T) {
	for args, want := range map[string]string{
		"serve":                                   "--upstream http://",
		"serve --upstream 8080":                   "http://127.0.0.1:8080",
		"serve --upstream a=x --upstream a=y":     "two upstreams",
		"serve --upstream x --listen nowhere":     "write it like 127.0.0.1:8400",
		"serve --upstream x --admin :0":           "--admin-token",
		"serve --config absent.yaml":              "--config",
		"serve 127.0.0.1:8080":                    "--upstream URL",
		"serve --upstream x --retention-size 10":  "give a unit",
		"serve --upstream x --listen 9 --admin 9": "its own port",
		"requests abc --follow":                   "leave out the filters",
		"summary 1h":                              "give only flags",
		"serv":                                    "serve",
		"requests --outcome fine":                 "is not one of ok,",
		"requests --since yesteryear":             "write it like 2h",
		"requests --format xml":                   "text, json, jsonl, csv",
		"requests --follow --format json":         "--format jsonl",
		"requests nosuchid":                       "not found",
		"summary --by colour":                     "is not one of model,",
		"sim --fault gremlins":                    "use one of http_error",
		"doctor --upstream a=x --upstream b=y --api-key c=SECRET": "not the NAME of an upstream",
	} {
		c := newUser(t).run(exitBadInput, strings.Fields(args)...)
		contains(t, c.stderr.String(), want)
		if c.stdout.String() != "" || strings.Contains(c.stderr.String(), "SECRET") {
			t.Errorf("%s printed %q and %q", args, &c.stdout, &c.stderr)
		}
	}
}

func TestAnUpstreamWithItsOwnAuthority(t *testing.T) {
	engine := httptest.NewTLSServer(fastEngine(t, sim.Config{}))
	defer engine.Close()
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: engine.Certificate().Raw}))
	u := newUser(t)
	contains(t, u.run(exitCannotRun, "doctor", "--upstream", engine.URL).stdout.String(), "--upstream-ca")
	u.run(0, "doctor", "--upstream", engine.URL, "--upstream-ca", save(t, "\ufeff"+strings.ReplaceAll(certificate, "\n", "\r\n")))
	contains(t, u.run(exitBadInput, "doctor", "--upstream", engine.URL, "--upstream-ca", save(t, "no")).stderr.String(), "PEM")
}
