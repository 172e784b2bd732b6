package client

import (
	"context"
	"encoding/json"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Decision is a person's answer to an Approval.
type Decision struct {
	Decision v1alpha1.Decision
	Scope    v1alpha1.Scope
	Comment  string
	// EditedArguments is a JSON object that replaces the call's arguments, or nil.
	EditedArguments []byte
}

// Answer returns the decision that answers an Approval's question. An option's number picks that option.
func Answer(a *v1alpha1.Approval, typed string) Decision {
	return Decision{Decision: v1alpha1.DecisionApprove, Comment: a.Spec.Request.Question.Resolve(typed)}
}

// NotPendingError means that an Approval has been decided, has expired, or was cancelled or deleted.
type NotPendingError struct{ error }

// Decide records a decision on the Approval that the person saw, and never on another of the same name.
func (c *Client) Decide(ctx context.Context, seen *v1alpha1.Approval, d Decision) error {
	current := seen
	for {
		if err := CheckPending(current); err != nil {
			return err
		}
		patch, err := d.patch(current)
		if err != nil {
			return err
		}
		// Without strict validation, an older CRD would drop an edit and the original call would run.
		patchErr := forResource(c.gatehouse.Patch(types.JSONPatchType), seen.Namespace, approvals).Name(seen.Name).
			Param("fieldValidation", metav1.FieldValidationStrict).Body(patch).Do(ctx).Error()
		if patchErr == nil {
			return nil
		}
		latest, err := get[v1alpha1.Approval](ctx, c.gatehouse, seen.Namespace, approvals, seen.Name)
		switch {
		case apierrors.IsNotFound(err), err == nil && latest.UID != seen.UID:
			return NotPendingError{fmt.Errorf("the Approval %s was deleted, which rejects its call", seen.Name)}
		case err != nil, latest.ResourceVersion == current.ResourceVersion:
			if deniedByRBAC(patchErr, "patch") {
				return rewordedError{patchErr, mayNotPatch(seen).Error()}
			}
			return access{"patch", approvals, seen.Namespace}.explain(patchErr)
		}
		// Someone decided the Approval, or its status changed. The request is immutable, so a retry is safe.
		current = latest
	}
}

// patch returns a JSON patch, because a merge patch would drop the nulls in edited arguments. The patch tests the
// resource version, as otherwise a user who repeats another's decision would seem to have made it.
func (d Decision) patch(a *v1alpha1.Approval) ([]byte, error) {
	var steps []map[string]any
	step := func(op, path string, value any) {
		steps = append(steps, map[string]any{"op": op, "path": path, "value": value})
	}
	step("test", "/metadata/uid", a.UID)
	step("test", "/metadata/resourceVersion", a.ResourceVersion)
	step("add", "/spec/decision", d.Decision)
	if d.Scope != "" {
		step("add", "/spec/scope", d.Scope)
	}
	// Overwrite an earlier comment, which would otherwise look like the decider's.
	if d.Comment != "" || a.Spec.Comment != "" {
		step("add", "/spec/comment", d.Comment)
	}
	if d.EditedArguments != nil {
		step("add", "/spec/editedArguments", json.RawMessage(d.EditedArguments))
	}
	patch, err := json.Marshal(steps)
	if err != nil {
		return nil, fmt.Errorf("encoding the edited arguments: %w", err)
	}
	return patch, nil
}

// CheckPending returns nil if an Approval is pending, and otherwise a NotPendingError that gives its outcome.
func CheckPending(a *v1alpha1.Approval) error {
	switch a.Phase() {
	case v1alpha1.ApprovalPending:
		return nil
	case v1alpha1.ApprovalExpired:
		return NotPendingError{fmt.Errorf("the Approval %s has expired", a.Name)}
	case v1alpha1.ApprovalCancelled:
		return NotPendingError{fmt.Errorf("the Approval %s was cancelled", a.Name)}
	default:
		return NotPendingError{fmt.Errorf("%s has already decided to %s %s, and a decision is final", a.Spec.DecidedBy, a.Spec.Decision, a.Name)}
	}
}

// MayDecide returns nil if the user may make a decision on an Approval, and otherwise the reason why not.
func (c *Client) MayDecide(ctx context.Context, a *v1alpha1.Approval, decision v1alpha1.Decision) error {
	switch err := c.In(a.Namespace).CheckRight(ctx, "patch", approvals, a.Name); {
	case LacksRight(err):
		return mayNotPatch(a)
	case err != nil:
		return err
	}
	user, err := c.User(ctx)
	if err != nil {
		return err
	}
	return a.Spec.Request.MayDecide(decision, user.Username, user.Groups)
}

// User returns the user as whom the client acts.
func (c *Client) User(ctx context.Context) (authenticationv1.UserInfo, error) {
	self := &authenticationv1.SelfSubjectReview{}
	if err := c.authentication.Post().Resource("selfsubjectreviews").Body(self).Do(ctx).Into(self); err != nil {
		return authenticationv1.UserInfo{}, fmt.Errorf("asking the cluster who you are: %w", err)
	}
	return self.Status.UserInfo, nil
}

// mayNotPatch names the missing right. A run's creator would not expect to need it for the run's own question.
func mayNotPatch(a *v1alpha1.Approval) error {
	err := access{"patch", approvals, a.Namespace}.missingRight()
	if a.Spec.Request.Question == nil {
		return err
	}
	return fmt.Errorf("%w. A run's creator needs it too, as gatehouse-runner and gatehouse-requester cannot answer questions; ask for that role, or have an approver answer", err)
}
