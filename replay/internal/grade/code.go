package grade

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
)

var fareFunction = regexp.MustCompile(`func Fare\(\s*km(\s+int)?,\s*stops\s+int\s*\)\s*int\s*\{[^}]*\}`)

// Fare gives what is wrong with a reply's Go function Fare, or "". It works the
// function's expression out, and never runs the model's code.
func Fare(reply string, want func(km, stops int) int) string {
	source := fareFunction.FindString(reply)
	if source == "" {
		return "no such function"
	}
	literal, err := parser.ParseExpr(strings.Replace(source, "func Fare", "func", 1))
	function, ok := literal.(*ast.FuncLit)
	if err != nil || !ok {
		return "not Go"
	}
	if len(function.Body.List) != 1 {
		return "not one return statement"
	}
	only, ok := function.Body.List[0].(*ast.ReturnStmt)
	if !ok || len(only.Results) != 1 {
		return "not one return statement"
	}
	for _, trip := range []struct{ km, stops int }{{0, 0}, {1, 0}, {0, 1}, {17, 5}} {
		got, exact := constant.Int64Val(evaluate(only.Results[0], map[string]int{"km": trip.km, "stops": trip.stops}))
		if !exact || got != int64(want(trip.km, trip.stops)) {
			return "a wrong result"
		}
	}
	return ""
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
