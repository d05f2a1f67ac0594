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
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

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
	} else if body == nil || body.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`%s, line 1: a suite file is an object with "suite" and "evals"`, path)
	}
	if !json.Valid(text) {
		converted, ok := settings.AsJSON(body)
		if !ok {
			return nil, fmt.Errorf("%s has YAML anchors or tags: write the values out", path)
		}
		text = converted
	}
	for _, eval := range itemsAt(body, "evals") {
		if key := blankAssertion(append([]*yaml.Node{eval}, itemsAt(eval, "checks")...)); key != nil {
			return nil, textfile.ErrorAt(path, key, "%s is empty, so it tests nothing", key.Value)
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

// blankAssertion finds the key of one without a value, which decoding would take as left out.
func blankAssertion(nodes []*yaml.Node) *yaml.Node {
	for _, node := range nodes {
		for _, pair := range textfile.Pairs(node) {
			if textfile.IsNull(pair.Value) && assertionKey.MatchString(pair.Key.Value) {
				return pair.Key
			}
		}
	}
	return nil
}

// member returns a mapping's entry, whose nodes are nil if there is none.
func member(mapping *yaml.Node, key string) textfile.Pair {
	for _, pair := range textfile.Pairs(mapping) {
		if pair.Key.Value == key {
			return pair
		}
	}
	return textfile.Pair{}
}

func itemsAt(mapping *yaml.Node, key string) []*yaml.Node {
	if list := member(mapping, key).Value; list != nil {
		return textfile.Items(list)
	}
	return nil
}

// nodeAt follows a path like evals[2].checks as far as it leads.
func nodeAt(node *yaml.Node, path string) *yaml.Node {
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		next := member(node, step).Value
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(textfile.Items(node)) {
			next = node.Content[i]
		}
		if next == nil {
			break
		}
		node = next
	}
	return node
}

var (
	unknownField = regexp.MustCompile(`unknown field "(.*)"`)
	kindWords    = map[string]string{
		"string": "text in quotes", "int": "a whole number", "slice": "a list",
		"struct": "an object", "map": "an object",
	}
)

// locateDecodingError finds the line, which JSON's errors lack, by decoding ever smaller parts.
func locateDecodingError(path string, root *yaml.Node, err error) error {
	at := root
	if eval, evalErr := firstUndecodable[replay.Eval](itemsAt(root, "evals")...); evalErr != nil {
		at, err = eval, evalErr
		if check, checkErr := firstUndecodable[replay.Assertion](itemsAt(eval, "checks")...); checkErr != nil {
			at, err = check, checkErr
		} else if call := member(eval, "expect_tool").Value; call != nil && call.Kind == yaml.MappingNode {
			if _, callErr := firstUndecodable[replay.ExpectedCall](call); callErr != nil {
				at, err = call, callErr
			}
		}
	}
	key, problem := "", err.Error()
	if match := unknownField.FindStringSubmatch(problem); match != nil {
		key = match[1]
		problem = fmt.Sprintf("unknown key %q; the manual's page on gates lists the keys", key)
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key, _, _ = strings.Cut(mistyped.Field, ".")
		problem = fmt.Sprintf("%s needs %s here", cmp.Or(key, "the list"), kindWords[mistyped.Type.Kind().String()])
	}
	// Only its own keys count: a tool's schema may have the same ones.
	return textfile.ErrorAt(path, cmp.Or(member(at, key).Key, at), "%s", problem)
}

func firstUndecodable[T any](items ...*yaml.Node) (*yaml.Node, error) {
	for _, item := range items {
		text, _ := settings.AsJSON(item) // the whole has been converted
		if err := decodeStrictly(text, new(T)); err != nil {
			return item, err
		}
	}
	return nil, nil
}
