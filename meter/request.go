package meter

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxNameBytes bounds a name that a caller or an engine chooses.
const maxNameBytes = 256

// Request is what the meter needs to know of a request.
type Request struct {
	API    API
	Model  string // empty if the body names none
	Stream bool
	// MaxTokens, Temperature and TopP are nil unless the body sets them.
	MaxTokens         *int
	Temperature, TopP *float64
	// HasStreamOptions says that the body has that field, even if null.
	HasStreamOptions bool
	// TooLarge says that the body was relayed without being read.
	TooLarge bool
	// Unrouted says that the request went to the first of several upstreams only
	// because the models of another are unknown.
	Unrouted bool
	// KeepReply makes the meter keep the text for [Meter.Reply].
	KeepReply bool
	// KeepTail makes it keep the end of the visible text, which costs no memory.
	KeepTail bool

	// Conversation is the name that the body gives its conversation, if any.
	Conversation string

	echo, severalPrompts, reasoningExcluded bool
}

// ReadRequest scans a request body once. It accepts any bytes, and keeps no
// reference to them.
func ReadRequest(api API, contentType string, body []byte) Request {
	r := Request{API: api, Stream: api.streamsLines()}
	if kind, params, err := mime.ParseMediaType(contentType); err == nil && kind == "multipart/form-data" {
		r.readForm(multipart.NewReader(bytes.NewReader(body), params["boundary"]))
		return r
	}
	for key, value := range fields(gjson.Parse(view(body))) {
		switch key {
		case "model":
			r.Model = name(value.Str)
		case "stream":
			if value.Type != gjson.Null {
				r.Stream = value.Bool()
			}
		case "stream_options":
			r.HasStreamOptions = true
		case "options": // Ollama's own API
			for key, value := range fields(value) {
				r.readSampling(key, value)
			}
		case "conversation":
			r.Conversation = cmp.Or(name(value.Str), name(value.Get("id").Str), r.Conversation)
		case "prompt_cache_key":
			r.Conversation = cmp.Or(r.Conversation, name(value.Str))
		case "include_reasoning":
			r.reasoningExcluded = value.Type == gjson.False
		case "echo":
			r.echo = value.Bool()
		case "prompt": // a list with a number in it is one prompt, in token ids
			r.severalPrompts = value.IsArray() && value.Get("1").Exists() && !holdsNumber(value)
		default:
			r.readSampling(key, value)
		}
	}
	return r
}

func (r *Request) readSampling(key string, value gjson.Result) {
	switch key {
	case "max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict", "num_predict":
		r.MaxTokens = cmp.Or(count(value).pointer(), r.MaxTokens)
	case "temperature":
		r.Temperature = number(value).pointer()
	case "top_p":
		r.TopP = number(value).pointer()
	}
}

func holdsNumber(array gjson.Result) bool {
	for item := range items(array) {
		if item.Type == gjson.Number {
			return true
		}
	}
	return false
}

func (r *Request) readForm(form *multipart.Reader) {
	for {
		part, err := form.NextPart()
		if err != nil {
			return
		}
		field := part.FormName()
		if field != "model" && field != "stream" {
			continue
		}
		value, err := io.ReadAll(io.LimitReader(part, maxNameBytes))
		if err != nil {
			return
		}
		if field == "model" {
			r.Model = name(string(value))
		} else {
			r.Stream, _ = strconv.ParseBool(string(value)) // anything else is false
		}
	}
}

// name returns a bounded, valid copy of s.
func name(s string) string {
	return strings.Clone(strings.ToValidUTF8(s[:min(len(s), maxNameBytes)], ""))
}
