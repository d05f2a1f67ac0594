package meter_test

import (
	"strings"
	"testing"

	"github.com/streamgauge/streamgauge/meter"
)

const (
	typeForm = "multipart/form-data; boundary=B"
	form     = "--B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"model\"\r\n\r\nRIFF\x00\xff\r\n" +
		"--B\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nwhisper\r\n" +
		"--B\r\nContent-Disposition: form-data; name=\"stream\"\r\n\r\ntrue\r\n--B--\r\n"
)

func TestAPIFor(t *testing.T) {
	for path, want := range map[string]meter.API{
		"/chat/completions":         meter.APIChat,
		"//v1/chat/completions/":    meter.APIChat,
		"/v1/completions":           meter.APICompletions,
		"/completions":              meter.APILlamaCppComplete,
		"/infill":                   meter.APILlamaCppComplete,
		"/api/embed":                meter.APIEmbeddings,
		"/v2/rerank":                meter.APIRerank,
		"/v1/audio/transcriptions":  meter.APITranscription,
		"/v1/audio/speech":          meter.APISpeech,
		"/v1/messages/count_tokens": "",
		"/tokenize":                 "",
	} {
		if got, measured := meter.APIFor(path); got != want || measured != (want != "") {
			t.Errorf("APIFor(%q) = %q, %t; want %q", path, got, measured, want)
		}
	}
}

func TestReadRequest(t *testing.T) {
	long := strings.Repeat("m", 300)
	for _, c := range []struct {
		name              string
		api               meter.API
		contentType, body string
		model             string
		stream            bool
	}{
		{"stream", meter.APIChat, typeJSON, ` {"stream":true,"model":"org\/m"}`, "org/m", true},
		{"nested fields", meter.APIChat, typeJSON, `{"messages":[{"model":"x","stream":true}],"model":"m"}`, "m", false},
		{"curl's default content type", meter.APIChat, "application/x-www-form-urlencoded", `{"model":"m"}`, "m", false},
		{"Ollama streams by default", meter.APIOllamaChat, typeJSON, `{"stream":null}`, "", true},
		{"Ollama told not to stream", meter.APIOllamaGenerate, typeJSON, `{"stream":false}`, "", false},
		{"not JSON", meter.APIChat, typeJSON, `model`, "", false},
		{"model that is no string", meter.APIChat, typeJSON, `{"model":{"a":"b"}}`, "", false},
		{"long model", meter.APIChat, typeJSON, `{"model":"` + long + `"}`, long[:256], false},
		{"form", meter.APITranscription, typeForm, form, "whisper", true},
		{"form cut short", meter.APITranscription, typeForm, form[:80], "", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			body := []byte(c.body)
			got := meter.ReadRequest(c.api, c.contentType, body)
			clear(body)
			if want := (meter.Request{API: c.api, Model: c.model, Stream: c.stream}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestRequestShapesTheRecord(t *testing.T) {
	asked := func(request meter.Request) exchange {
		return exchange{request: request, reads: []string{trailer(`"model":"served"`), usage(9, 1, 0), done}}
	}
	checkFixtures(t, []fixture{
		{"model asked for", asked(meter.Request{Model: "asked"}), "model=asked"},
		{"body too large to read", asked(meter.Request{TooLarge: true}), "model=served stream=true warnings=request_too_large"},
		{"echo", asked(meter.ReadRequest(meter.APICompletions, typeJSON, []byte(`{"echo":true}`))), "api=completions warnings=prompt_echoed"},
	})
}

func TestOllamasOptionsAreRead(t *testing.T) {
	body := `{"options":{"num_predict":64,"temperature":0.5,"top_p":0.9,"model":"no"}}`
	expect(t, meter.ReadRequest(meter.APIOllamaChat, typeJSON, []byte(body)), "MaxTokens=64 Temperature=0.5 TopP=0.9 Model=")
	endless := `{"options":{"num_predict":-1}}`
	expect(t, meter.ReadRequest(meter.APIOllamaChat, typeJSON, []byte(endless)), "MaxTokens=null")
}
