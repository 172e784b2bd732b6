package webhook

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// decisionOf returns the decision that an update makes. On a model's question, a comment alone is the answer.
func decisionOf(old, updated *v1alpha1.Approval) v1alpha1.Decision {
	if spec := &updated.Spec; old.Spec.Request.Question != nil && spec.Decision == "" && spec.Comment != "" {
		return v1alpha1.DecisionApprove
	}
	return updated.Spec.Decision
}

// answerProblem says what is wrong with the answer to a model's question, or returns nil.
func answerProblem(old, updated *v1alpha1.Approval) *field.Error {
	path := field.NewPath("spec")
	switch spec := &updated.Spec; {
	case old.Spec.Request.Question == nil:
	case spec.EditedArguments != nil:
		return field.Forbidden(path.Child("editedArguments"), "a question cannot be edited; write your answer in spec.comment")
	case spec.Scope == v1alpha1.ScopeRun:
		return field.Forbidden(path.Child("scope"), "an answer is for one question; leave the scope out")
	case decisionOf(old, updated) == v1alpha1.DecisionApprove && strings.TrimSpace(spec.Comment) == "":
		return field.Required(path.Child("comment"),
			`this Approval is a question, and the comment is your answer; patch it with {"spec":{"comment":"YOUR ANSWER"}}, or reject it to decline`)
	}
	return nil
}
