package policy

import (
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Verdict is the decision on one call. Within this package, the zero Verdict is no opinion.
type Verdict struct {
	Action v1alpha1.Action
	// Rule names the policy and the rule that decided. It quotes nothing of the call, so traces may hold it.
	Rule string
	// Reason is Rule in full, and may quote the call.
	Reason string
	// Part is the part of a command that decided, if one did.
	Part string
	// Doubt, if there is any, is why that part cannot be known for certain.
	Doubt string
	// Message is what the model is told if the call is refused.
	Message string
	// Path is where the path of a file tool really leads: the only path that the tool may open.
	Path string
	// Questions are the Approvals that a call needs, in turn. Only JudgeForRun sets them.
	Questions []Question
	// Alone says that no other call's process may run beside this one. Only JudgeForRun sets it.
	Alone bool
	// BesideGit are paths that must not lead to a file of git's when the process starts. Only JudgeForRun sets them.
	BesideGit []workspace.Written
	// Audit says what policies in Audit would have done: a guardrail where that is stricter, a candidate where it differs.
	Audit []string
}

// byRule is the verdict of a rule whose name says all.
func byRule(action v1alpha1.Action, rule string) Verdict {
	return Verdict{Action: action, Rule: rule, Reason: rule}
}

// Explain says why the verdict was given.
func (v Verdict) Explain() string {
	why := v.Reason
	if v.Part != "" {
		why += ", for `" + v.Part + "`"
	}
	if v.Doubt != "" {
		why += " (" + v.Doubt + ")"
	}
	return why
}

// explainPart is Explain with the part in front, for a list of parts.
func (v Verdict) explainPart() string {
	return strings.Join(strings.Fields(v.Part), " ") + "    # " + Verdict{Reason: v.Reason, Doubt: v.Doubt}.Explain()
}

// stricter returns the stricter verdict, and the first of two that are alike.
func stricter(a, b Verdict) Verdict {
	if b.Action.StricterThan(a.Action) {
		return b
	}
	return a
}
