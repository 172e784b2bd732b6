package approvalview

import (
	"cmp"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxDecider bounds the name of whoever decided.
const maxDecider = 100

// Outcome says on one line what became of an Approval, and what it counts for.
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

// Summary returns the gist of an Approval's call. For an edited call, that is the gist of the edit.
func Summary(a *v1alpha1.Approval) string {
	request, edit := &a.Spec.Request, a.Spec.EditedArguments
	if edit == nil {
		return request.Summary
	}
	var gist string
	if t, builtin := tool.Find(tool.Builtin(), request.Tool); builtin {
		arguments, _ := decodeArguments(edit.Raw) // what does not decode is shown as it is
		key := programs[t.Name].argument
		if t.OnPath {
			key = tool.PathArg
		}
		gist, _ = arguments[key].(string)
	}
	return text.Name(strings.TrimSpace(cmp.Or(gist, string(edit.Raw))))
}

// decision shows what a person wrote with their decision.
func (s *sheet) decision(a *v1alpha1.Approval) {
	if edit := a.Spec.EditedArguments; edit != nil {
		s.heading("The edit that was approved instead of the call above")
		s.quote(terminal.Yellow, readable(edit.Raw))
	}
	if a.Spec.Decision != "" && a.Spec.Comment != "" {
		s.heading("Comment")
		s.quote(terminal.Plain, a.Spec.Comment)
	}
}
