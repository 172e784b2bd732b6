package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
)

// declared returns what a package exports: each name with its type, or with its value if that is a string.
func declared(dir string) (names []string) {
	add := func(name *ast.Ident, parts ...string) {
		if name.IsExported() {
			names = append(names, strings.Join(parts, " "))
		}
	}
	for _, file := range must(filepath.Glob(dir + "/*.go")) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		ast.Inspect(must(parser.ParseFile(token.NewFileSet(), file, nil, 0)), func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				add(node.Name, "func", typesOf(node.Recv)+node.Name.Name+typesOf(node.Type.Params)+typesOf(node.Type.Results))
				return false
			case *ast.ValueSpec:
				for i, name := range node.Names {
					parts := []string{"value", name.Name}
					if node.Type != nil {
						parts = append(parts, types.ExprString(node.Type))
					}
					if i < len(node.Values) && strings.HasPrefix(types.ExprString(node.Values[i]), `"`) {
						parts = append(parts, types.ExprString(node.Values[i]))
					}
					add(name, parts...)
				}
			case *ast.TypeSpec:
				structure, isStruct := node.Type.(*ast.StructType)
				if !isStruct {
					add(node.Name, "type", node.Name.Name, types.ExprString(node.Type))
					break
				}
				for _, field := range structure.Fields.List {
					if field.Names == nil {
						add(node.Name, "embedded", node.Name.Name, types.ExprString(field.Type))
					}
					for _, name := range field.Names {
						if name.IsExported() {
							add(node.Name, "field", node.Name.Name+"."+name.Name, types.ExprString(field.Type))
						}
					}
				}
			}
			return true
		})
	}
	return names
}

// typesOf leaves out the names of parameters, which may change.
func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var all []string
	for _, field := range fields.List {
		for range max(1, len(field.Names)) {
			all = append(all, types.ExprString(field.Type))
		}
	}
	return "(" + strings.Join(all, ", ") + ")"
}

func valueNames(prefix string, values object) (names []string) {
	for name := range values {
		names = append(names, prefix+name)
		if name != "resources" { // the keys below resources are Kubernetes' own
			names = append(names, valueNames(prefix+name+".", child(values, name))...)
		}
	}
	return names
}

var _ = Describe("The released names", func() {
	It("of the Go API remain", func() { KeepNames("go-api.txt", declared(root+"/api/v1alpha1")) })

	It("of the chart's values remain", func() {
		KeepNames("chart-values.txt", valueNames("", parse(must(os.ReadFile(root+"/charts/gatehouse/values.yaml")))))
	})
})
