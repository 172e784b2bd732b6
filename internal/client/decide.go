package client

import (
	"context"
	"encoding/json"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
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

// TooLate is the error for a decision on an Approval that is no longer pending.
type TooLate struct{ error }

// Decide writes a decision on the very Approval that was seen, and on no other of the same name.
func (c *Client) Decide(ctx context.Context, seen *v1alpha1.Approval, d Decision) error {
	current := seen
	for {
		if err := Settled(current); err != nil {
			return err
		}
		patch, err := d.patch(current)
		if err != nil {
			return err
		}
		// An older CRD would otherwise drop an edit, and the original call would run.
		refusal := in(c.gatehouse.Patch(types.JSONPatchType), seen.Namespace, approvals).Name(seen.Name).
			Param("fieldValidation", metav1.FieldValidationStrict).Body(patch).Do(ctx).Error()
		if refusal == nil {
			return nil
		}
		latest, err := c.approval(ctx, seen.Namespace, seen.Name)
		switch {
		case apierrors.IsNotFound(err), err == nil && latest.UID != seen.UID:
			return TooLate{fmt.Errorf("the Approval %s was deleted, which rejects its call", seen.Name)}
		case err != nil, latest.ResourceVersion == current.ResourceVersion:
			return access{"patch", approvals, seen.Namespace}.explain(refusal)
		}
		// It was decided, or only its status changed: the request is immutable.
		current = latest
	}
}

// patch is a JSON patch, as a merge patch would drop the nulls of edited arguments. It is guarded by
// version too, or someone who repeats a decision would change nothing and seem to have made it.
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
	// A comment that someone left before would pass for the decider's.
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

// Settled returns a TooLate that says what became of an Approval, or nil if it is pending.
func Settled(a *v1alpha1.Approval) error {
	switch a.Phase() {
	case v1alpha1.ApprovalPending:
		return nil
	case v1alpha1.ApprovalExpired:
		return TooLate{fmt.Errorf("the Approval %s has expired", a.Name)}
	case v1alpha1.ApprovalCancelled:
		return TooLate{fmt.Errorf("the Approval %s was cancelled", a.Name)}
	default:
		return TooLate{fmt.Errorf("%s has already decided to %s %s, and a decision is final", a.Spec.DecidedBy, a.Spec.Decision, a.Name)}
	}
}

// MayDecide returns why the user cannot give a decision on an Approval, or nil if they can.
func (c *Client) MayDecide(ctx context.Context, a *v1alpha1.Approval, decision v1alpha1.Decision) error {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: "patch", Group: v1alpha1.GroupVersion.Group, Resource: approvals, Namespace: a.Namespace, Name: a.Name,
	}
	if err := c.authorization.Post().Resource("selfsubjectaccessreviews").Body(review).Do(ctx).Into(review); err != nil {
		return fmt.Errorf("asking the cluster for your rights: %w", err)
	}
	if !review.Status.Allowed {
		return access{"patch", approvals, a.Namespace}.missing()
	}
	self := &authenticationv1.SelfSubjectReview{}
	if err := c.authentication.Post().Resource("selfsubjectreviews").Body(self).Do(ctx).Into(self); err != nil {
		return fmt.Errorf("asking the cluster who you are: %w", err)
	}
	return a.Spec.Request.MayDecide(decision, self.Status.UserInfo.Username, self.Status.UserInfo.Groups)
}
