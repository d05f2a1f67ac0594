package sim

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// maxSchemaDepth bounds the work that a deeply nested schema can cause.
const maxSchemaDepth = 16

// exampleText is each string that the request gives no value for.
const exampleText = "example"

var weatherPhrase = regexp.MustCompile(`What is the weather in (\w+)\? Use the tool`)

func (e *Engine) calls(g *generation) bool {
	most := e.config.CallTokens
	return g.req.wantsToolCall() && g.fault != faultNoCall && (most == 0 || len(g.promptTokens) <= most)
}

// beginCall returns the city that g's call is to name, if any. endCall must follow.
func (e *Engine) beginCall(g *generation) string {
	match := weatherPhrase.FindStringSubmatch(g.req.question())
	if match == nil {
		return ""
	} else if g.fault != faultCrossedCalls {
		return match[1]
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calling++
	if e.calling == 1 {
		e.firstCity = match[1]
	}
	return e.firstCity
}

func (e *Engine) endCall(g *generation) {
	if g.city != "" && g.fault == faultCrossedCalls {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.calling--
	}
}

// callTool adds the first tool's name as one token, and then its arguments.
func (s *script) callTool(g *generation) (finishReason string) {
	function := gjson.GetBytes(g.req.Tools[0], "function")
	s.add(toolNameChannel, cmp.Or(function.Get("name").Str, "unnamed"))
	arguments := exampleObject(function.Get("parameters"), cmp.Or(g.city, exampleText), 0)
	if g.fault == faultBadArguments && g.req.Stream {
		arguments = strings.TrimSuffix(arguments, "}")
	}
	s.say(argumentsChannel, arguments)
	if g.fault == faultCallStops {
		return "stop"
	}
	return "tool_calls"
}

// exampleObject returns a JSON object with each property that schema requires.
func exampleObject(schema gjson.Result, text string, depth int) string {
	if depth == maxSchemaDepth {
		return "{}"
	}
	properties := schema.Get("properties").Map()
	var members []string
	seen := map[string]bool{}
	for _, required := range schema.Get("required").Array() {
		if name := required.Str; !seen[name] {
			seen[name] = true
			members = append(members, string(marshal(name))+": "+exampleValue(properties[name], text, depth))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func exampleValue(schema gjson.Result, text string, depth int) string {
	if fixed := cmp.Or(schema.Get("const").Raw, schema.Get("enum.0").Raw); fixed != "" {
		return fixed
	}
	switch cmp.Or(schema.Get("type").Str, schema.Get("type.0").Str) {
	case "integer", "number":
		return "1"
	case "boolean":
		return "true"
	case "null":
		return "null"
	case "array":
		return "[]"
	case "object":
		return exampleObject(schema, text, depth+1)
	default:
		return string(marshal(text))
	}
}
