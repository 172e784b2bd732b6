// Package check judges a call that a person typed. It runs nothing.
package check

import (
	"fmt"
	"maps"
	"slices"

	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// Judge returns the verdict on a call, which may be one of tool.Publish. It does not validate the arguments. If files is
// nil, the workspace is taken to have no links.
func Judge(gate *policy.Gate, call policy.Call, files policy.Files) (policy.Verdict, error) {
	if call.Tool == tool.Publish {
		publication, err := policy.ExamplePublication(call.Args)
		return gate.JudgePublication(publication), err
	}
	return gate.JudgeIn(call, files)
}

// GateFor returns the gate in which to look up a tool.
func GateFor(gate *policy.Gate, name string) *policy.Gate {
	if name == tool.Publish {
		return gate.ForPublication(policy.Publication{})
	}
	return gate
}

// Warnings points out likely typos, for which the verdict would be about another call than was meant.
func Warnings(gate *policy.Gate, call policy.Call) (warnings []string) {
	gate = GateFor(gate, call.Tool)
	t, exists := gate.Tool(call.Tool)
	_, isMCP := tool.ServerOf(call.Tool) // its verdict says what is missing
	if _, builtin := tool.Find(tool.Builtin(), call.Tool); !exists && !builtin && !isMCP && call.Tool != tool.AskUser && len(gate.Tools()) > 0 {
		warnings = append(warnings, fmt.Sprintf("the run has no tool %q; %s", call.Tool, text.Suggest(call.Tool, tool.Names(gate.Tools()))))
	}
	for _, key := range slices.Sorted(maps.Keys(call.Args)) {
		if exists && !t.Takes(key) {
			warnings = append(warnings, fmt.Sprintf("%s has no argument %q; %s", t.Name, key, text.Suggest(key, slices.Sorted(maps.Keys(t.Parameters().Properties)))))
		}
	}
	return warnings
}
