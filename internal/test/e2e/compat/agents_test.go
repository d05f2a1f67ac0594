package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/streamgauge/streamgauge/meter"
)

// Beyond the manual's settings, each agent gets those that keep it off the network, and a short system prompt
// with few tools: a CPU would take minutes over the 7,000 to 12,000 tokens that they send by default.
var agents = []client{
	{name: "codex", set: "codex", heading: "Codex", api: meter.APIResponses, recordedAs: "codex_exec", talk: codex},
	{
		name: "claude-code", set: "claude-code", heading: "Claude Code",
		api: meter.APIMessages, recordedAs: "claude-cli", talk: claudeCode,
	},
	{
		name: "opencode", set: "opencode", heading: "OpenCode",
		api: meter.APIChat, recordedAs: "opencode", talk: openCode,
		// It asks for the session's title on the side.
		unreported: func(e *exchange) bool { return !gjson.GetBytes(e.body, "tools").Exists() },
	},
	{
		name: "aider", set: "aider", heading: "aider", api: meter.APIChat, recordedAs: "aider", talk: aider,
		// It shows its own estimates, rounded.
		unreported: func(*exchange) bool { return true },
		rewrites:   true,
	},
}

const instructions = "You are a helpful assistant. Answer each question in one short sentence."

var questions = []string{"What is the capital of France?", "What is the capital of Italy?"}

// converse runs an agent once for each question, with the arguments that resume its session after the first.
func converse(ask func(args ...string) (reply, error), resume ...string) (replies []reply, err error) {
	var args []string
	for _, question := range questions {
		r, err := ask(append(args, question)...)
		if err != nil {
			return replies, err
		}
		replies, args = append(replies, r), resume
	}
	return replies, nil
}

func (h *home) copyIn(name, from string) {
	h.write(name, string(must(os.ReadFile("testdata/settings/"+from))))
}

func codex(h *home, _ string) ([]reply, error) {
	type event struct {
		Type  string
		Item  struct{ Type, Text string }
		Usage struct {
			Input  int `json:"input_tokens"`
			Cached int `json:"cached_input_tokens"`
			Output int `json:"output_tokens"`
		}
	}
	h.copyIn(".codex/test.config.toml", "codex.toml")
	h.write(".codex/instructions.md", instructions)
	flags := []string{"exec", "--json", "--skip-git-repo-check", "--profile", "test"}
	var before tokens // it counts from the start of the session
	return converse(func(args ...string) (r reply, err error) {
		out, err := h.run("codex", append(flags, args...)...)
		if err != nil {
			return r, err
		}
		events, err := jsonLines[event](out)
		for _, e := range events {
			if e.Item.Type == "agent_message" {
				r.Text += e.Item.Text
			}
			if e.Type == "turn.completed" {
				all := e.Usage
				r.tokens = tokens{all.Input - before.Prompt, all.Cached - before.Cached, all.Output - before.Output}
			}
		}
		before = before.plus(r.tokens)
		return r, err
	}, "resume", "--last")
}

func claudeCode(h *home, _ string) ([]reply, error) {
	h.set("DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1")
	h.set("CLAUDE_CODE_MAX_OUTPUT_TOKENS=512", "CLAUDE_CODE_MAX_RETRIES=0")
	flags := []string{
		"--print", "--bare", "--tools", "Read", "--disable-slash-commands", "--system-prompt", instructions,
		"--output-format", "json",
	}
	return converse(func(args ...string) (reply, error) {
		out, err := h.run("claude", append(flags, args...)...)
		if err != nil {
			return reply{}, err
		}
		var printed struct {
			Result string
			Usage  struct {
				Input   int `json:"input_tokens"`
				Read    int `json:"cache_read_input_tokens"`
				Written int `json:"cache_creation_input_tokens"`
				Output  int `json:"output_tokens"`
			}
		}
		err = json.Unmarshal([]byte(out), &printed)
		used := printed.Usage
		return reply{printed.Result, tokens{used.Input + used.Read + used.Written, used.Read, used.Output}}, err
	}, "--continue")
}

func openCode(h *home, _ string) ([]reply, error) {
	type event struct {
		Type string
		Part struct {
			Text   string
			Tokens struct {
				Input, Output, Reasoning int
				Cache                    struct{ Read, Write int }
			}
		}
	}
	h.copyIn("work/opencode.json", "opencode.json")
	h.set("OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1")
	h.set("OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX=64", "npm_config_offline=true")
	return converse(func(args ...string) (r reply, err error) {
		out, err := h.run("opencode", append([]string{"run", "--pure", "--format", "json"}, args...)...)
		if err != nil {
			return r, err
		}
		events, err := jsonLines[event](out)
		for _, e := range events {
			used := e.Part.Tokens
			prompt := used.Input + used.Cache.Read + used.Cache.Write
			r.Text += e.Part.Text
			r.tokens = r.plus(tokens{prompt, used.Cache.Read, used.Output + used.Reasoning})
		}
		return r, err
	}, "--continue")
}

func aider(h *home, model string) ([]reply, error) {
	// Without figures for the model, it would download a list of them.
	h.write(".aider.model.metadata.json", fmt.Sprintf(`{"openai/%s": {"litellm_provider": "openai"}}`, model))
	h.set("LITELLM_LOCAL_MODEL_COST_MAP=True")
	flags := []string{
		"--no-check-update", "--no-analytics", "--no-show-release-notes", "--no-show-model-warnings", "--no-git",
		"--no-pretty", "--chat-mode", "ask", "--restore-chat-history", "--file", "notes.txt", "--message",
	}
	return converse(func(args ...string) (reply, error) {
		out, err := h.run("aider", append(flags, args...)...)
		if err == nil && !strings.Contains(out, "\nTokens: ") { // its exit code is 0 even after an error
			err = fmt.Errorf("aider got no answer:\n%s", out)
		}
		return reply{Text: out}, err
	})
}
