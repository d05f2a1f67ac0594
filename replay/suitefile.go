package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// SuiteFile is a user's own questions with their graders. A plan holds it whole,
// so its prompts are stored with the run.
type SuiteFile struct {
	Suite string `json:"suite"`
	// SHA256 is of the file's text, with LF line ends and no byte-order mark.
	SHA256    string `json:"sha256,omitzero"`
	Date      string `json:"date,omitzero"`
	WorkClass string `json:"work_class,omitzero"`
	// EvidenceUse is "diagnostic" or "ranking". The latter needs one of the stronger validators.
	EvidenceUse string `json:"evidence_use,omitzero"`
	// ValidatorStrength is "deterministic_marker", "exact_choice" or "typed_structure".
	ValidatorStrength string `json:"validator_strength,omitzero"`
	Evals             []Eval `json:"evals"`
}

// Eval is one question: a Prompt or chat Messages, with Checks, an ExpectTool or both.
type Eval struct {
	ID       string            `json:"id"`
	Prompt   string            `json:"prompt,omitzero"`
	Messages []json.RawMessage `json:"messages,omitempty"`
	Tools    []json.RawMessage `json:"tools,omitempty"`
	// Either MaxTokens or the other two replace the plan's budget.
	MaxTokens               int `json:"max_tokens,omitzero"`
	VisibleAnswerTokens     int `json:"visible_answer_tokens,omitzero"`
	ReasoningHeadroomTokens int `json:"reasoning_headroom_tokens,omitzero"`

	Checks     []Assertion   `json:"checks,omitempty"`
	ExpectTool *ExpectedCall `json:"expect_tool,omitempty"`
}

// Assertion has a name and exactly one test of the visible text. All ignore case.
type Assertion struct {
	Name         string   `json:"name"`
	Contains     *string  `json:"contains,omitempty"`
	ContainsAll  []string `json:"contains_all,omitempty"`
	ContainsAny  []string `json:"contains_any,omitempty"`
	MatchesRegex *string  `json:"matches_regex,omitempty"`
}

// ExpectedCall is the first tool call. A nil argument may be any text but none.
type ExpectedCall struct {
	Name         string             `json:"name"`
	RequiredArgs map[string]*string `json:"required_args,omitempty"`
}

// Validate returns the first mistake as a [*PlanError], whose problem begins
// with a path like "evals[2].checks[0]: ".
func (s *SuiteFile) Validate() error {
	const maxEvals = 1000
	var v validation
	at := func(path string) func(bool, string, ...any) {
		return func(ok bool, format string, args ...any) { v.require(ok, "suite_file", path+": "+format, args...) }
	}
	at("suite")(strings.TrimSpace(s.Suite) != "", "give the suite a name")
	at("evals")(len(s.Evals) > 0 && len(s.Evals) <= maxEvals, "list from 1 to %d questions", maxEvals)
	at("evidence_use")(slices.Contains([]string{"", "diagnostic", "ranking"}, s.EvidenceUse),
		"%q is not diagnostic or ranking", s.EvidenceUse)
	strong := s.ValidatorStrength == "exact_choice" || s.ValidatorStrength == "typed_structure"
	at("validator_strength")(strong || s.ValidatorStrength == "" || s.ValidatorStrength == "deterministic_marker",
		"%q is not deterministic_marker, exact_choice or typed_structure", s.ValidatorStrength)
	at("evidence_use")(strong || s.EvidenceUse != "ranking",
		"ranking needs the validator_strength exact_choice or typed_structure")
	for i, e := range s.Evals[:min(len(s.Evals), maxEvals)] {
		path := fmt.Sprintf("evals[%d]", i)
		repeated := slices.ContainsFunc(s.Evals[:i], func(other Eval) bool { return other.ID == e.ID })
		at(path)(!repeated, "the id %q is used twice", e.ID)
		e.validate(s.ValidatorStrength, at(path))
		for j, a := range e.Checks {
			a.validate(at(fmt.Sprintf("%s.checks[%d]", path, j)))
		}
	}
	return v.first()
}

func (e Eval) validate(strength string, require func(bool, string, ...any)) {
	require(strings.TrimSpace(e.ID) != "", "give it an id")
	require((strings.TrimSpace(e.Prompt) != "") != (len(e.Messages) > 0), "give it a prompt or messages, and not both")
	for _, m := range e.Messages {
		role := gjson.GetBytes(m, "role").Str
		require(json.Valid(m) && role != "", "each message needs a role")
		hasContent := gjson.GetBytes(m, "content").String() != "" || gjson.GetBytes(m, "tool_calls").IsArray()
		require(hasContent || role == "tool", "each message needs content")
	}
	require(len(e.Checks) > 0 || e.ExpectTool != nil, "it asserts nothing: give it checks or expect_tool")
	for _, budget := range []int{e.MaxTokens, e.VisibleAnswerTokens, e.ReasoningHeadroomTokens} {
		require(budget >= 0 && budget <= maxTokens, "a budget is not between 0 and %d", maxTokens)
	}
	require(e.MaxTokens == 0 || e.VisibleAnswerTokens+e.ReasoningHeadroomTokens == 0,
		"give max_tokens or its two parts, and not both")
	var tools []string
	for _, tool := range e.Tools {
		tools = append(tools, gjson.GetBytes(tool, "function.name").Str)
		require(json.Valid(tool) && tools[len(tools)-1] != "", "each tool needs a function with a name")
	}
	if e.ExpectTool != nil {
		require(slices.Contains(tools, e.ExpectTool.Name),
			"expect_tool names %q, which is not among its tools", e.ExpectTool.Name)
	}
	anchored := len(e.Checks) == 1 && e.Checks[0].MatchesRegex != nil && spansAnswer(*e.Checks[0].MatchesRegex)
	require(strength != "exact_choice" || anchored, "exact_choice needs one check, a regex from ^ to $ like ^(a|b)$")
	require(strength != "typed_structure" || (e.ExpectTool != nil && len(e.ExpectTool.RequiredArgs) > 0),
		"typed_structure needs expect_tool with required_args")
}

// spansAnswer is true of ^(a|b)$, and false of ^a|b$.
func spansAnswer(pattern string) bool {
	var spans func(*syntax.Regexp) bool
	spans = func(r *syntax.Regexp) bool {
		if r.Op == syntax.OpAlternate || r.Op == syntax.OpCapture {
			return !slices.ContainsFunc(r.Sub, func(branch *syntax.Regexp) bool { return !spans(branch) })
		}
		return r.Op == syntax.OpConcat &&
			r.Sub[0].Op == syntax.OpBeginText && r.Sub[len(r.Sub)-1].Op == syntax.OpEndText
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	return err != nil || spans(parsed) // the check itself reports the error
}

func (a Assertion) validate(require func(bool, string, ...any)) {
	tests := 0
	texts := slices.Concat(a.ContainsAll, a.ContainsAny)
	each := []bool{a.Contains != nil, a.ContainsAll != nil, a.ContainsAny != nil, a.MatchesRegex != nil}
	for _, given := range each {
		if given {
			tests++
		}
	}
	if text := cmp.Or(a.Contains, a.MatchesRegex); text != nil {
		texts = append(texts, *text)
	}
	require(strings.TrimSpace(a.Name) != "", "give it a name")
	require(tests == 1, "give it exactly one of contains, contains_all, contains_any and matches_regex")
	require(len(texts) > 0 && !slices.ContainsFunc(texts, func(s string) bool { return strings.TrimSpace(s) == "" }),
		"it is empty, so it tests nothing")
	if a.MatchesRegex != nil {
		_, err := regexp.Compile(*a.MatchesRegex)
		require(err == nil, "%v", err)
		require(err != nil || !a.holds(""), "its regex matches an empty answer, so it tests nothing")
	}
}

func (a Assertion) holds(text string) bool {
	has := func(part string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(part)) }
	switch {
	case a.MatchesRegex != nil:
		return regexp.MustCompile("(?i)" + *a.MatchesRegex).MatchString(strings.TrimSpace(text))
	case a.Contains != nil:
		return has(*a.Contains)
	case a.ContainsAny != nil:
		return slices.ContainsFunc(a.ContainsAny, has)
	}
	return !slices.ContainsFunc(a.ContainsAll, func(part string) bool { return !has(part) })
}
