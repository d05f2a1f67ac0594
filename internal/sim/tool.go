package sim

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// maxSchemaDepth bounds the work that a deeply nested schema can cause.
const maxSchemaDepth = 16

// callTool adds the tool's name as one token, and then its arguments.
func (s *script) callTool(tool json.RawMessage) {
	function := gjson.GetBytes(tool, "function")
	s.add(toolNameChannel, cmp.Or(function.Get("name").Str, "unnamed"))
	s.say(argumentsChannel, exampleObject(function.Get("parameters"), 0))
}

// exampleObject returns a JSON object with each property that schema requires.
func exampleObject(schema gjson.Result, depth int) string {
	if depth == maxSchemaDepth {
		return "{}"
	}
	properties := schema.Get("properties").Map()
	var members []string
	seen := map[string]bool{}
	for _, required := range schema.Get("required").Array() {
		if name := required.Str; !seen[name] {
			seen[name] = true
			members = append(members, string(marshal(name))+": "+exampleValue(properties[name], depth))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func exampleValue(schema gjson.Result, depth int) string {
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
		return exampleObject(schema, depth+1)
	default:
		return `"example"`
	}
}
