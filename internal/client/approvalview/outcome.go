package approvalview

import (
	"cmp"
	"fmt"
	"slices"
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
	if a.Spec.Request.Question != nil {
		outcome = QuestionOutcome(a.Phase())
	}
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

// Progress says how many of the required people have approved the call, such as "1 of 2, approved by alice". It
// counts the Approval's own decision. It is empty if one person is enough.
func Progress(a *v1alpha1.Approval) string {
	request := &a.Spec.Request
	if request.Required < 2 {
		return ""
	}
	people := request.ApprovedBy
	if a.Spec.EditedArguments != nil {
		people = nil // An edit starts the count again.
	}
	if a.Spec.Decision == v1alpha1.DecisionApprove {
		people = slices.Concat(people, []string{a.Spec.DecidedBy})
	}
	progress := fmt.Sprintf("%d of %d", len(people), request.Required)
	if len(people) == 0 {
		return progress
	}
	return progress + ", approved by " + text.List(people, len(people), func(name string) string { return text.Line(name, maxDecider) })
}

// Summary describes an Approval's call on one line. If the call was edited, it describes the edited call.
func Summary(a *v1alpha1.Approval) string {
	request, edit := &a.Spec.Request, a.Spec.EditedArguments
	if edit == nil {
		return request.Summary
	}
	if args, err := tool.ParsePublishArgs(edit.Raw); request.Tool == tool.Publish && err == nil {
		return text.Name(args.Summary())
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
