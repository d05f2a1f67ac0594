package planfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/streamgauge/streamgauge/internal/input/settings"
	"github.com/streamgauge/streamgauge/internal/input/textfile"
	"github.com/streamgauge/streamgauge/replay"
)

// readSuiteFile takes the suite itself as JSON, or a path if there is a dir to count from.
func readSuiteFile(given, dir string) (*replay.SuiteFile, error) {
	if strings.HasPrefix(given, "{") {
		var suite replay.SuiteFile
		return &suite, decodeStrictly([]byte(given), &suite)
	}
	if dir == "" {
		return nil, errors.New("a plan sent to a server names no file: give the suite itself")
	}
	if !filepath.IsAbs(given) {
		given = filepath.Join(dir, given)
	}
	text, err := textfile.Read(given)
	if err != nil {
		return nil, err
	}
	suite, err := parseSuiteFile(given, text)
	if err == nil {
		sum := sha256.Sum256(text)
		suite.SHA256 = hex.EncodeToString(sum[:])
	}
	return suite, err
}

func decodeStrictly[T any](text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func parseSuiteFile(path string, text []byte) (*replay.SuiteFile, error) {
	body, err := textfile.ParseYAML(path, text)
	if err != nil {
		return nil, err
	} else if _, ok := body.(*ast.MappingNode); !ok {
		return nil, fmt.Errorf(`%s, line 1: a suite file is an object with "suite" and "evals"`, path)
	}
	if !json.Valid(text) {
		var ok bool
		if text, ok = settings.AsJSON(body); !ok {
			return nil, fmt.Errorf("%s has YAML anchors or tags: write the values out", path)
		}
	}
	for _, eval := range itemsAt(body, "evals") {
		if entry := blankAssertion(append([]ast.Node{eval}, itemsAt(eval, "checks")...)); entry != nil {
			return nil, textfile.ErrorAt(path, entry.Key, "%s is empty, so it tests nothing", entry.Key.GetToken().Value)
		}
	}
	var suite replay.SuiteFile
	if err := decodeStrictly(text, &suite); err != nil {
		return nil, locateDecodingError(path, body, err)
	}
	if mistake, ok := errors.AsType[*replay.PlanError](suite.Validate()); ok {
		where, _, _ := strings.Cut(mistake.Problem, ": ")
		return nil, textfile.ErrorAt(path, nodeAt(body, where), "%s", mistake.Problem)
	}
	return &suite, nil
}

var assertionKey = regexp.MustCompile(`^(checks|expect_tool|contains|contains_all|contains_any|matches_regex)$`)

// blankAssertion finds one without a value, which decoding would take as left out.
func blankAssertion(nodes []ast.Node) *ast.MappingValueNode {
	for _, node := range nodes {
		if mapping, ok := node.(*ast.MappingNode); ok {
			for _, entry := range mapping.Values {
				if entry.Value.Type() == ast.NullType && assertionKey.MatchString(entry.Key.GetToken().Value) {
					return entry
				}
			}
		}
	}
	return nil
}

// nodeAt follows a path like evals[2].checks, and stays at the root if it leads nowhere.
func nodeAt(root ast.Node, where string) ast.Node {
	if path, err := yaml.PathString("$." + where); err == nil {
		if node, err := path.FilterNode(root); err == nil && node != nil {
			return node
		}
	}
	return root
}

var unknownField = regexp.MustCompile(`unknown field "(.*)"`)

// locateDecodingError finds the line, which JSON's errors lack, by decoding ever smaller parts.
func locateDecodingError(path string, root ast.Node, err error) error {
	at := root
	if eval := firstUndecodable[replay.Eval](itemsAt(root, "evals"), &err); eval != nil {
		at = cmp.Or(firstUndecodable[replay.Assertion](itemsAt(eval, "checks"), &err), eval)
		if call, ok := nodeAt(eval, "expect_tool").(*ast.MappingNode); ok && at == eval && ast.Node(call) != eval {
			at = cmp.Or(firstUndecodable[replay.ExpectedCall]([]ast.Node{call}, &err), eval)
		}
	}
	key, problem := "", err.Error()
	if match := unknownField.FindStringSubmatch(problem); match != nil {
		key = match[1]
		problem = fmt.Sprintf("unknown key %q; the manual's page on gates lists the keys", key)
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key, _, _ = strings.Cut(mistyped.Field, ".")
		wanted := map[string]string{"string": "text in quotes", "int": "a whole number", "slice": "a list", "struct": "an object", "map": "an object"}
		problem = fmt.Sprintf("%s needs %s here", cmp.Or(key, "the list"), wanted[mistyped.Type.Kind().String()])
	}
	// Only its own keys count: a tool's schema may have the same ones.
	if mapping, ok := at.(*ast.MappingNode); ok {
		for _, entry := range mapping.Values {
			if entry.Key.GetToken().Value == key {
				at = entry.Key
			}
		}
	}
	return textfile.ErrorAt(path, at, "%s", problem)
}

func itemsAt(parent ast.Node, key string) []ast.Node {
	if list, ok := nodeAt(parent, key).(*ast.SequenceNode); ok && ast.Node(list) != parent {
		return list.Values
	}
	return nil
}

func firstUndecodable[T any](items []ast.Node, err *error) ast.Node {
	for _, item := range items {
		text, _ := settings.AsJSON(item) // the whole has been converted
		if itemErr := decodeStrictly(text, new(T)); itemErr != nil {
			*err = itemErr
			return item
		}
	}
	return nil
}
