package replay

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func tryCode(t *trial) {
	perKM, perStop, base := 2+t.random.IntN(8), 11+t.random.IntN(9), 20+t.random.IntN(70)
	res := t.send(t.request(user(fmt.Sprintf("Write the Go function `func Fare(km, stops int) int`. A fare is %d for each km, "+
		"plus %d for each stop, plus a base of %d. Use one return statement with plain numbers, and give only the code.", perKM, perStop, base))))
	wrong := judgeFare(res.reply.Visible, func(km, stops int) int { return perKM*km + perStop*stops + base })
	t.conclude(res, gradeAnswer(res, fmt.Sprintf("fare %d %d %d", perKM, perStop, base), wrong))
}

var fareFunction = regexp.MustCompile(`func Fare\(\s*km(\s+int)?,\s*stops\s+int\s*\)\s*int\s*\{[^}]*\}`)

// judgeFare works the function's expression out. It never runs the model's code.
func judgeFare(reply string, want func(km, stops int) int) string {
	source := fareFunction.FindString(reply)
	if source == "" {
		return "no such function"
	}
	literal, err := parser.ParseExpr(strings.Replace(source, "func Fare", "func", 1))
	function, ok := literal.(*ast.FuncLit)
	if err != nil || !ok {
		return "not Go"
	}
	if body := function.Body.List; len(body) == 1 {
		if only, ok := body[0].(*ast.ReturnStmt); ok && len(only.Results) == 1 {
			return unless(!slices.ContainsFunc([][2]int{{0, 0}, {1, 0}, {0, 1}, {17, 5}}, func(in [2]int) bool {
				got, exact := constant.Int64Val(evaluate(only.Results[0], map[string]int{"km": in[0], "stops": in[1]}))
				return !exact || got != int64(want(in[0], in[1]))
			}), "a wrong result")
		}
	}
	return "not one return statement"
}

func evaluate(expression ast.Expr, variables map[string]int) constant.Value {
	switch e := ast.Unparen(expression).(type) {
	case *ast.BasicLit:
		if e.Kind == token.INT {
			return constant.MakeFromLiteral(e.Value, e.Kind, 0)
		}
	case *ast.Ident:
		if value, ok := variables[e.Name]; ok {
			return constant.MakeInt64(int64(value))
		}
	case *ast.BinaryExpr:
		if e.Op == token.ADD || e.Op == token.SUB || e.Op == token.MUL {
			return constant.BinaryOp(evaluate(e.X, variables), e.Op, evaluate(e.Y, variables))
		}
	}
	return constant.MakeUnknown()
}

func tryJSON(t *trial) {
	thing, count := pick(t.random, "cable", "filter", "ladder", "pump", "valve"), 12+t.random.IntN(80)
	res := t.send(t.request(user(fmt.Sprintf(
		`An order is for %d of the item %s. Reply with only a JSON object with the keys "item" and "count".`, count, thing))))
	t.conclude(res, gradeAnswer(res, fmt.Sprint(thing, " ", count), judgeOrder(res.reply.Visible, thing, count)))
}

// judgeOrder takes the item's name in the plural too, and as "item cable", which is how the question has it.
func judgeOrder(reply, thing string, count int) string {
	order := members(unfenced(reply))
	if order == nil {
		return "not a JSON object"
	}
	name := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(order["item"].Str), "the "), "item ")
	return unless(strings.TrimSuffix(name, "s") == thing && order["count"].String() == fmt.Sprint(count), "wrong values")
}

// members is nil unless the text is one JSON object. Unlike a struct, it minds the case of keys.
func members(text string) map[string]gjson.Result {
	if object := gjson.Parse(text); json.Valid([]byte(text)) && object.IsObject() {
		return object.Map()
	}
	return nil
}

const citySchema = `{"type":"json_schema","json_schema":{"name":"city","strict":true,"schema":{"type":"object","properties":{` +
	`"city":{"type":"string"},"size":{"type":"string","enum":["small","large"]},"coastal":{"type":"boolean"},"districts":{"type":"integer"}},` +
	`"required":["city","size","coastal","districts"],"additionalProperties":false}}}`

// tryJSONSchema does not describe the schema, so only an engine that enforces it passes.
func tryJSONSchema(t *trial) {
	city := t.city(0)
	request := t.request(user("Describe the city of " + city + " as JSON."))
	request.ResponseFormat = json.RawMessage(citySchema)
	res := t.send(request)
	t.conclude(res, gradeAnswer(res, city, unless(followsCitySchema(res.reply.Visible), "not in the schema")))
}

func followsCitySchema(reply string) bool {
	got := members(reply)
	size, districts := got["size"].Str, got["districts"]
	return len(got) == 4 && got["city"].Type == gjson.String && (size == "small" || size == "large") &&
		got["coastal"].IsBool() && districts.Type == gjson.Number && districts.Num == math.Trunc(districts.Num)
}
