package main

// A check is a row of the table: one Go test.
type check struct {
	name, group, title, api string
	pin                     pin
}

const (
	packages   = "internal/test/e2e/compat/testdata/packages/"
	pythonSDKs = packages + "python-sdks.pypi"
	nodeSDKs   = packages + "node-sdks.npm"
)

var checks = []check{
	{"openai-python", "libraries", "OpenAI SDK for Python", "Chat", pin{"openai", pythonSDKs}},
	{"openai-python-responses", "libraries", "OpenAI SDK for Python", "Responses", pin{"openai", pythonSDKs}},
	{"openai-node", "libraries", "OpenAI SDK for Node", "Chat", pin{"openai", nodeSDKs}},
	{"anthropic-python", "libraries", "Anthropic SDK for Python", "Messages", pin{"anthropic", pythonSDKs}},
	{"anthropic-node", "libraries", "Anthropic SDK for Node", "Messages", pin{"@anthropic-ai/sdk", nodeSDKs}},
	{"langchain", "libraries", "langchain-openai", "Chat", pin{"langchain-openai", pythonSDKs}},
	{"codex", "agents", "Codex", "Responses", pin{"@openai/codex", packages + "codex.npm"}},
	{"claude-code", "agents", "Claude Code", "Messages",
		pin{"@anthropic-ai/claude-code", packages + "claude-code.npm"}},
	{"opencode", "agents", "OpenCode", "Chat", pin{"opencode-ai", packages + "opencode.npm"}},
	{"aider", "agents", "aider", "Chat", pin{"aider-chat", packages + "aider.pypi"}},
	{"guidellm", "load", "guidellm", "Chat", pin{"guidellm", packages + "guidellm.pypi"}},
	{"aiperf", "load", "AIPerf", "Chat", pin{"aiperf", packages + "aiperf.pypi"}},
	{"commands", "commands", "`doctor`, `explain` and the suites", "Chat", pin{}},
}

func (c check) names() []string { return []string{c.group, c.name} }

// test is the package and the name of the check's test.
func (c check) test() (pkg, name string) {
	switch c.group {
	case "commands":
		return "./internal/test/e2e", "TestEveryCommandOnARealModel"
	case "load":
		return "./internal/test/e2e/compat", "TestLoadTool/" + c.name
	}
	return "./internal/test/e2e/compat", "TestClient/" + c.name
}
