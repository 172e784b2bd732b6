package policy

import (
	"errors"
	"fmt"
	"maps"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxConditionBytes = 8192
	// conditionCost limits the CEL cost of one evaluation, as Kubernetes does. callCost limits the total for one
	// call.
	conditionCost = 1_000_000
	callCost      = 10 * conditionCost
)

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(
		cel.Variable("tool", cel.StringType), cel.Variable("args", object), cel.Variable("deps", object),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), builtCosts,
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
	)
})

// condition is a rule's `when`.
type condition struct {
	program cel.Program
	source  string
}

func (c *compiler) condition(path *field.Path, source string) *condition {
	if source == "" || !c.AtMost(path, len(source), maxConditionBytes, "bytes") {
		return nil
	}
	program, err := compileCEL(source)
	if err != nil {
		c.Invalid(path, source, text.Line(err.Error(), 300))
	}
	return &condition{program, source}
}

func compileCEL(source string) (cel.Program, error) {
	env, err := celEnvironment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("is not valid CEL over tool, args and deps: at column %d: %s", first.Location.Column()+1, first.Message)
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("gives a %s; it must give true or false", result)
	}
	return env.Program(ast, cel.CostLimit(conditionCost), limitBuiltText(env))
}

// holds evaluates the condition. For a file tool, args.path is replaced by the path that the view gives, so that
// another spelling or a link cannot evade the condition.
func (w *condition) holds(c *call, paths pathView) (bool, error) {
	if c.cost > callCost {
		return false, errors.New("the conditions of this call exceed their cost limit")
	}
	args := c.args
	if c.tool.OnPath {
		if path := c.path(paths, tool.PathArg); path != ambiguous {
			args = tool.Args{}
			maps.Copy(args, c.args)
			args[tool.PathArg] = path
		}
	}
	deps := func() any { // CEL calls this only if the condition gets as far as deps.
		c.depsWereRead = true
		return c.deps
	}
	result, details, err := w.program.Eval(map[string]any{"tool": c.tool.Name, "args": args, "deps": deps})
	if details != nil && details.ActualCost() != nil {
		c.cost += *details.ActualCost()
	} else if err != nil {
		c.cost += conditionCost
	}
	if err != nil {
		return false, errors.New(text.Line(err.Error(), 200))
	}
	holds, isBool := result.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("it gave a %s, not true or false", result.Type().TypeName())
	}
	return holds, nil
}
