package main

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
)

// goFile mutates one file. Most changes only wrap a node, so they nest freely.
type goFile struct {
	*schemata
	splices
	pkg           *packages.Package
	source, place string
}

func (s *schemata) mutateGo(pkg *packages.Package, file *ast.File, path, source string) string {
	f := &goFile{schemata: s, pkg: pkg, source: source}
	ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			f.place = path + " " + node.Name.Name
		case *ast.GenDecl: // A constant is mutated where it is used.
			return node.Tok == token.VAR
		case *ast.ValueSpec:
			if len(stack) == 2 {
				f.place = path + " " + node.Names[0].Name
			}
		case ast.Stmt:
			f.statement(node, stack[len(stack)-1])
		case ast.Expr:
			return f.expression(node, stack)
		}
		return true
	})
	return f.apply(source)
}

func (f *goFile) span(node ast.Node) (from, to int) {
	return f.pkg.Fset.Position(node.Pos()).Offset, f.pkg.Fset.Position(node.End()).Offset
}

func (f *goFile) text(node ast.Node) string {
	from, to := f.span(node)
	return f.source[from:to]
}

// mutate adds a mutant that wraps a node. In the text before the node, § stands for its number.
func (f *goFile) mutate(node ast.Node, was, becomes, before, after string) {
	from, to := f.span(node)
	f.wrap(from, to, strings.ReplaceAll(before, "§", strconv.Itoa(f.add(f.place, was, becomes))), after)
}

func (f *goFile) statement(node ast.Stmt, parent ast.Node) {
	switch parent.(type) {
	case *ast.BlockStmt, *ast.CaseClause:
	default:
		return
	}
	switch node := node.(type) {
	case *ast.ForStmt:
		from, to := f.span(node)
		body, _ := f.span(node.Body)
		f.wrap(from, to, "{ turns := 0; ", "}")
		f.wrap(body+1, to-1, "active.Turn(&turns);", "")
		return
	case *ast.AssignStmt:
		if node.Tok == token.DEFINE {
			return
		}
	case *ast.ExprStmt, *ast.IncDecStmt, *ast.BranchStmt:
	default:
		return
	}
	f.mutate(node, f.text(node), "dropped", "if !active.On(§) { ", " }")
}

var (
	boundaries = map[token.Token]string{token.LSS: "<=", token.LEQ: "<", token.GTR: ">=", token.GEQ: ">"}
	isSQL      = regexp.MustCompile(`^(SELECT|INSERT|UPDATE|DELETE) | WHERE `)
)

// expression reports whether to look inside it.
func (f *goFile) expression(node ast.Expr, stack []ast.Node) bool {
	known := f.pkg.TypesInfo.Types[node]
	if known.IsType() {
		return false
	}
	if known.Value != nil {
		f.constant(node, known, stack)
		return false
	}
	for _, value := range f.forcedValues(node, stack) {
		before := "(!active.On(§) && ("
		if value {
			before = "(active.On(§) || ("
		}
		f.mutate(node, f.text(node), strconv.FormatBool(value), before, "))")
	}
	switch node := node.(type) {
	case *ast.BinaryExpr:
		if other, x, y := boundaries[node.Op], f.text(node.X), f.text(node.Y); other != "" {
			f.mutate(node, f.text(node), other, "(active.On(§) && "+x+other+" "+y+" || !active.On(§) && ", ")")
		}
	case *ast.CallExpr:
		if name := f.text(node.Fun); name == "max" || name == "min" {
			for _, arg := range node.Args {
				f.mutate(node, f.text(node), f.text(arg), "active.Pick(§, "+f.text(arg)+", ", ")")
			}
		}
	}
	return true
}

// forcedValues drops an operand from && or ||, and sets any other condition both ways.
func (f *goFile) forcedValues(node ast.Expr, stack []ast.Node) []bool {
	binary, _ := node.(*ast.BinaryExpr)
	switch parent := stack[len(stack)-1].(type) {
	case *ast.BinaryExpr:
		if (parent.Op == token.LAND || parent.Op == token.LOR) && (binary == nil || binary.Op != parent.Op) {
			return []bool{parent.Op == token.LAND}
		}
		return nil
	case *ast.ParenExpr, *ast.ForStmt:
		return nil
	case *ast.IfStmt:
		return []bool{true, false}
	case *ast.CaseClause:
		if choice, ok := stack[len(stack)-3].(*ast.SwitchStmt); ok && choice.Tag == nil {
			return []bool{true, false}
		}
	}
	if binary != nil && binary.Op.Precedence() <= token.EQL.Precedence() {
		return []bool{true, false}
	}
	return nil
}

func (f *goFile) constant(node ast.Expr, known types.TypeAndValue, stack []ast.Node) {
	parent, text := stack[len(stack)-1], f.text(node)
	pick := func(was, becomes, value string) {
		name := types.TypeString(types.Default(known.Type), func(p *types.Package) string {
			if p == f.pkg.Types {
				return ""
			}
			return p.Name()
		})
		f.mutate(node, was, becomes, "active.Pick["+name+"](§, "+value+", ", ")")
	}
	_, isCase := parent.(*ast.CaseClause)
	switch kind := known.Value.Kind(); {
	case isCase && kind == constant.String:
		pick("case "+text, "dropped", text+`+"?"`)
	case isCase && kind == constant.Int:
		pick("case "+text, "dropped", text+"+100")
	case kind == constant.String && isSQL.MatchString(constant.StringVal(known.Value)):
		from, to := f.span(node)
		f.replace(from, to, strconv.Quote(f.mutateSQL(f.place, constant.StringVal(known.Value))))
	case kind == constant.Bool:
		pick(f.text(parent), "!"+text, "!"+text)
	case (kind == constant.Int || kind == constant.Float) && isQuantity(node, parent):
		other := " + 1"
		if constant.Compare(known.Value, token.GEQ, constant.MakeInt64(1<<62)) {
			other = " - 1"
		}
		pick(f.text(parent), text+other, text+other)
	}
}

// isQuantity leaves out indexes, column numbers, sizes of buffers and other arguments.
func isQuantity(node ast.Expr, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.BinaryExpr, *ast.AssignStmt:
		return true
	case *ast.KeyValueExpr:
		return parent.Value == node
	}
	return false
}
