package policy

import (
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Verdict is the decision on one call. Within this package, the zero Verdict means that a block of the policy has no
// opinion.
type Verdict struct {
	Action v1alpha1.Action
	// Rule names the policy and the rule that decided. It never quotes the call, so it is safe to put in traces.
	Rule string
	// Reason is Rule with more detail, and may quote the call.
	Reason string
	// Part is the part of a shell command that decided, or "".
	Part string
	// Doubt explains why Part cannot be analysed with certainty, or is "".
	Doubt string
	// Message is what the model is told if the call is refused.
	Message string
	// Path is the resolved path of a file tool's call. The tool may open only this path.
	Path string
	// Questions are the Approvals that the call needs, in order. Only JudgeForRun sets them.
	Questions []Question
	// Exclusive is set if no other call's process may run at the same time as this call. Only JudgeForRun sets it.
	Exclusive bool
	// WrittenWithGit are paths that must not resolve to git's configuration or hooks when the process starts. Only
	// JudgeForRun sets them.
	WrittenWithGit []workspace.Written
	// Audit lists what policies in Audit would have done: each guardrail that is stricter, and each candidate that
	// differs.
	Audit []string
}

// byRule returns a verdict whose Reason adds nothing to its Rule.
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

// stricter returns the stricter of two verdicts, or a if they are equally strict.
func stricter(a, b Verdict) Verdict {
	if b.Action.StricterThan(a.Action) {
		return b
	}
	return a
}

// unattendedSuffix ends the rule of a verdict that would have asked a person.
const unattendedSuffix = ", in an unattended run"

// NeedsPerson reports whether the call is blocked only because nobody can be asked about it.
func (v Verdict) NeedsPerson() bool {
	return v.Action == block && strings.HasSuffix(v.Rule, unattendedSuffix)
}
