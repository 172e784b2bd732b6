package policy

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Verdict is the decision on one call.
type Verdict struct {
	Action v1alpha1.Action
	// Reason names the policy and the rule that decided.
	Reason string
	// Message is what the model is told if the call is refused.
	Message string
	// Path is where the path of a file tool really leads: the only path that the tool may open.
	Path string
}

// actions are in rising strictness.
var actions = []v1alpha1.Action{v1alpha1.ActionAllow, v1alpha1.ActionApprove, v1alpha1.ActionBlock}

func (v Verdict) stricterThan(other Verdict) bool {
	return slices.Index(actions, v.Action) > slices.Index(actions, other.Action)
}

// stricter returns the stricter verdict, and the first of two that are alike.
func stricter(a, b Verdict) Verdict {
	if b.stricterThan(a) {
		return b
	}
	return a
}
