// Package command judges the simple commands of a script by the commands block of a policy.
package command

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/shell"
	"gatehouse.dev/gatehouse/internal/strict"
)

// Rules is a compiled commands block. It is safe for concurrent use.
type Rules struct{}

// Finding is the verdict on a script.
type Finding struct {
	Action v1alpha1.Action
	// Field is what decided: commands.rules[2], commands.default or commands.unparseable. It is
	// commands alone if nothing in the script needed a rule.
	Field string
	// Message is the rule's own, if it has one.
	Message string
	// Part is the source text of the command that decided, cut to a bounded length.
	Part string
	// Reason, if there is one, says why Part cannot be known, or why a rule may or may not cover it.
	Reason string
}

// Compile checks a commands block, which lies at path. It returns nil if there is none.
func Compile(_ *strict.Checker, _ *field.Path, spec *v1alpha1.Commands, _ bool) *Rules {
	if spec == nil {
		return nil
	}
	return &Rules{}
}

// Judge returns the strictest finding on the parts of a script.
func (r *Rules) Judge(*shell.Script) Finding {
	return Finding{Action: v1alpha1.ActionBlock, Field: "commands.unparseable"}
}
