package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/streamgauge/streamgauge/meter"
)

var libraries = []client{
	{
		name: "openai-python", set: "python-sdks", heading: "OpenAI SDKs and LangChain",
		api: meter.APIChat, recordedAs: "OpenAI", talk: script("python", "talk.py", "chat"),
	},
	{
		name: "openai-python-responses", set: "python-sdks", heading: "OpenAI SDKs and LangChain",
		api: meter.APIResponses, recordedAs: "OpenAI", talk: script("python", "talk.py", "responses"),
	},
	{
		name: "openai-node", set: "node-sdks", heading: "OpenAI SDKs and LangChain",
		api: meter.APIChat, recordedAs: "OpenAI", talk: script("node", "talk.cjs", "chat"),
	},
	{
		name: "langchain", set: "python-sdks", heading: "OpenAI SDKs and LangChain",
		api: meter.APIChat, recordedAs: "OpenAI", talk: script("python", "talk.py", "langchain"),
	},
	{
		name: "anthropic-python", set: "python-sdks", heading: "Anthropic SDKs",
		api: meter.APIMessages, recordedAs: "Anthropic", talk: script("python", "talk.py", "messages"),
	},
	{
		name: "anthropic-node", set: "node-sdks", heading: "Anthropic SDKs",
		api: meter.APIMessages, recordedAs: "Anthropic", talk: script("node", "talk.cjs", "messages"),
	},
}

// script talks through a file of testdata/scripts, which prints a reply on each line.
func script(interpreter, file, library string) func(*home, string) ([]reply, error) {
	return func(h *home, model string) ([]reply, error) {
		h.set("NODE_PATH=" + filepath.Join(filepath.Dir(h.bin), "node_modules"))
		out, err := h.run(interpreter, must(filepath.Abs("testdata/scripts/"+file)), library, model)
		if err != nil {
			return nil, err
		}
		return jsonLines[reply](out)
	}
}

func jsonLines[T any](text string) (all []T, err error) {
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			return nil, fmt.Errorf("%w in %s", err, line)
		}
		all = append(all, value)
	}
	return all, nil
}
