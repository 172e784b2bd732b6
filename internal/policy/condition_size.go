package policy

import (
	"math"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// maxBuiltText is about the longest text, in bytes, that a function may build. CEL charges for a call once it has returned,
// which is too late for one that needs more memory than there is. A character has 4 bytes at most, and costs 1.
const maxBuiltText = 4 * conditionCost

// builtSizes has the functions whose result can be far larger than their arguments. Each entry estimates the result's size.
var builtSizes = map[string]func(args []ref.Val) int64{
	"replace": func(args []ref.Val) int64 {
		count := int64(strings.Count(textOf(args[0]), textOf(args[1])))
		if limit, given := args[len(args)-1].(types.Int); given && limit >= 0 {
			count = min(count, int64(limit))
		}
		return count * int64(len(textOf(args[2])))
	},
	"join": func(args []ref.Val) int64 {
		return addSize(0, args[0], int64(max(1, len(textOf(args[len(args)-1])))))
	},
	"format": func(args []ref.Val) int64 { return addSize(0, args[1], 1) },
	// Adding a list to itself costs 1 and copies nothing, so a list can be far longer than its cost. These two copy it.
	"optional.unwrap": copiedSize,
	"unwrapOpt":       copiedSize,
}

// bytesPerItem is what an item of a list takes in memory.
const bytesPerItem = 16

func copiedSize(args []ref.Val) int64 {
	if list, isList := args[0].(traits.Lister); isList {
		if length, _ := list.Size().(types.Int); length > maxBuiltText/bytesPerItem {
			return math.MaxInt64
		}
	}
	return addSize(0, args[0], bytesPerItem)
}

// builtCosts charges for what format and the unwrapping functions build, which CEL does not.
var builtCosts = cel.CostModel(
	cost.MemberOverload(overloads.ExtFormatString, cost.EvalCost(cost.StringScan(cost.Sum(cost.Length(cost.Target()), cost.Length(cost.Result()))))),
	cost.Overload("optional_unwrap", cost.EvalCost(cost.Scale(cost.Length(cost.Result()), bytesPerItem))),
	cost.MemberOverload("optional_unwrapOpt", cost.EvalCost(cost.Scale(cost.Length(cost.Result()), bytesPerItem))),
)

// limitBuiltText has a program stop before it calls a function whose result would exceed maxBuiltText.
func limitBuiltText(env *cel.Env) cel.ProgramOption {
	return cel.CustomDecoratorV2(func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, isCall := step.(interpreter.InterpretableCall)
		if !isCall || builtSizes[call.Function()] == nil {
			return step, nil
		}
		bindings, err := env.Functions()[call.Function()].Bindings()
		if err != nil {
			return nil, err
		}
		byName := bindings[len(bindings)-1] // It picks the overload that fits the arguments.
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), limitedCall(byName)), nil
	})
}

func limitedCall(function *functions.Overload) functions.FunctionOp {
	return func(args ...ref.Val) ref.Val {
		if builtSizes[function.Operator](args) > maxBuiltText {
			// CEL ends an evaluation in this way. An error value could be absorbed by || or &&.
			panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "operation cancelled: actual cost limit exceeded"})
		}
		if function.Function == nil {
			return function.Unary(args[0])
		}
		return function.Function(args...)
	}
}

func textOf(value ref.Val) string {
	s, _ := value.(types.String) // The function itself refuses another type.
	return string(s)
}

// addSize adds to total the bytes of text in a value, and perItem for each item. It stops once total is past maxBuiltText.
func addSize(total int64, value ref.Val, perItem int64) int64 {
	switch value := value.(type) {
	case types.String:
		return total + int64(len(value))
	case types.Bytes:
		return total + int64(len(value))
	case traits.Iterable:
		for items := value.Iterator(); total <= maxBuiltText && items.HasNext() == types.True; {
			item := items.Next()
			total = addSize(total+perItem, item, perItem)
			if mapping, isMap := value.(traits.Mapper); isMap {
				total = addSize(total, mapping.Get(item), perItem)
			}
		}
	}
	return total
}
