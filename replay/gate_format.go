package replay

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"slices"
	"strings"
)

func tryCode(t *trial) {
	perKM, perStop, base := 2+t.random.IntN(8), 11+t.random.IntN(9), 20+t.random.IntN(70)
	res := t.send(t.request(user(fmt.Sprintf("Write the Go function `func Fare(km, stops int) int`. A fare is %d for each km, "+
		"plus %d for each stop, plus a base of %d. Use one return statement with plain numbers, and give only the code.", perKM, perStop, base))))
	wrong := judgeFare(unfenced(res.reply.Visible), func(km, stops int) int { return perKM*km + perStop*stops + base })
	t.conclude(res, gradeAnswer(res, fmt.Sprintf("fare %d %d %d", perKM, perStop, base), wrong))
}

// judgeFare works the function's expression out. It never runs the model's code.
func judgeFare(source string, want func(km, stops int) int) string {
	if !strings.HasPrefix(source, "package ") && !strings.Contains(source, "\npackage ") {
		source = "package p\n" + source
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return "not Go"
	}
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok || function.Name.Name != "Fare" || function.Body == nil || len(function.Body.List) != 1 {
			continue
		}
		if last, ok := function.Body.List[0].(*ast.ReturnStmt); ok && len(last.Results) == 1 {
			return unless(!slices.ContainsFunc([][2]int{{0, 0}, {1, 0}, {0, 1}, {17, 5}}, func(in [2]int) bool {
				got, exact := constant.Int64Val(evaluate(last.Results[0], map[string]int{"km": in[0], "stops": in[1]}))
				return !exact || got != int64(want(in[0], in[1]))
			}), "a wrong result")
		}
	}
	return "no such function with one return statement"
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
	var order struct {
		Item  string      `json:"item"`
		Count json.Number `json:"count"`
	}
	wrong := "not a JSON object"
	if json.Unmarshal([]byte(unfenced(res.reply.Visible)), &order) == nil {
		wrong = unless(strings.HasPrefix(strings.ToLower(order.Item), thing) && order.Count.String() == fmt.Sprint(count), "wrong values")
	}
	t.conclude(res, gradeAnswer(res, fmt.Sprint(thing, " ", count), wrong))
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
	var got struct {
		City      *string `json:"city"`
		Size      string  `json:"size"`
		Coastal   *bool   `json:"coastal"`
		Districts *int64  `json:"districts"`
	}
	decoder := json.NewDecoder(strings.NewReader(res.reply.Visible))
	decoder.DisallowUnknownFields()
	follows := json.Valid([]byte(res.reply.Visible)) && decoder.Decode(&got) == nil &&
		got.City != nil && got.Coastal != nil && got.Districts != nil && (got.Size == "small" || got.Size == "large")
	t.conclude(res, gradeAnswer(res, city, unless(follows, "not in the schema")))
}
