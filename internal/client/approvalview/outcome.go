package approvalview

import (
	"cmp"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxDecider limits the length of the decider's name.
const maxDecider = 100

// Outcome returns an Approval's phase, the scope of its approval and its decider, on one line.
func Outcome(a *v1alpha1.Approval) string {
	outcome := string(a.Phase())
	switch a.Grant() {
	case v1alpha1.GrantRun:
		outcome += " for the run"
	case v1alpha1.GrantEdited:
		outcome += " as edited"
	}
	if a.Spec.DecidedBy != "" {
		outcome += " by " + text.Line(a.Spec.DecidedBy, maxDecider)
	}
	return outcome
}

// Summary describes an Approval's call on one line. If the call was edited, it describes the edited call.
func Summary(a *v1alpha1.Approval) string {
	request, edit := &a.Spec.Request, a.Spec.EditedArguments
	if edit == nil {
		return request.Summary
	}
	var summary string
	if t, builtin := tool.Find(tool.Builtin(), request.Tool); builtin {
		arguments, _ := DecodeArguments(edit.Raw) // Malformed arguments are shown as they are.
		key := programs[t.Name].argument
		if t.OnPath {
			key = tool.PathArg
		}
		summary, _ = arguments[key].(string)
	}
	return text.Name(strings.TrimSpace(cmp.Or(summary, string(edit.Raw))))
}
