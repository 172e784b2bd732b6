package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

var (
	decisionPath = field.NewPath("spec", "decision")
	decisions    = []v1alpha1.Decision{v1alpha1.DecisionApprove, v1alpha1.DecisionReject}
)

type approvals struct{ apiReader client.Reader }

// stamp sets spec.decidedBy to the authenticated user, and spec.decidedAt. It refuses a decision that is late, repeated
// or not the user's to make.
func (a approvals) stamp(ctx context.Context, req admission.Request) admission.Response {
	old, updated, err := decodeApprovals(req)
	if err != nil {
		return admission.Allowed("") // the schema refuses a value of the wrong type, and names its field
	}
	user, decision := req.UserInfo.Username, decisionOf(old, updated)
	notAllowed := old.Spec.Request.MayDecide(decision, user, req.UserInfo.Groups)
	badAnswer := answerProblem(old, updated)
	var refusal *field.Error
	switch {
	case old.Spec.Decision != "":
		refusal = secondDecision(old, updated, user)
	case updated.Spec.DecidedBy != "" && updated.Spec.DecidedBy != user:
		refusal = field.Forbidden(field.NewPath("spec", "decidedBy"), "is stamped from the authenticated user; leave it out")
	case updated.Spec.DecidedAt != nil:
		refusal = field.Forbidden(field.NewPath("spec", "decidedAt"), "is stamped at admission; leave it out")
	case notAllowed != nil && !equality.Semantic.DeepEqual(old.Spec, updated.Spec):
		// The chart's admission policy enforces this after all mutating webhooks. This check only gives a better
		// message.
		refusal = field.Forbidden(decisionPath, notAllowed.Error())
	case badAnswer != nil:
		refusal = badAnswer
	case decision == v1alpha1.DecisionApprove, decision == v1alpha1.DecisionReject:
		run, err := a.runOf(ctx, old)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		now := time.Now() // Taken before the check, so that it is before the expiry.
		late := whyTooLate(old, run)
		if late == "" {
			return admission.Patched("", jsonpatch.NewOperation("add", "/spec/decision", decision), jsonpatch.NewOperation("add", "/spec/decidedBy", user),
				jsonpatch.NewOperation("add", "/spec/decidedAt", now.UTC().Format(time.RFC3339))).WithWarnings(stillNeeded(updated.Spec)...)
		}
		refusal = field.Forbidden(decisionPath, "comes too late: "+late)
	case decision != "":
		refusal = field.Invalid(decisionPath, string(decision), text.Suggest(decision, decisions))
	}
	if refusal != nil {
		return findings{errs: field.ErrorList{refusal}}.response(req)
	}
	return admission.Allowed("")
}

// stillNeeded warns a person whose approval does not yet let the call run.
func stillNeeded(spec v1alpha1.ApprovalSpec) []string {
	if note := spec.Request.StillNeeded(spec.EditedArguments != nil); note != "" && spec.Decision == v1alpha1.DecisionApprove {
		return []string{note}
	}
	return nil
}

// secondDecision refuses a decision on an Approval that is already decided. It also refuses another user's identical
// decision, so that this user learns who decided first.
func secondDecision(old, updated *v1alpha1.Approval, user string) *field.Error {
	old.ManagedFields, updated.ManagedFields = nil, nil
	sameSpec := equality.Semantic.DeepEqual(old.Spec, updated.Spec)
	if sameSpec && (user == old.Spec.DecidedBy || !equality.Semantic.DeepEqual(old.ObjectMeta, updated.ObjectMeta)) {
		return nil
	}
	return field.Forbidden(decisionPath, fmt.Sprintf("%s has already decided to %s, and a decision is final", old.Spec.DecidedBy, old.Spec.Decision))
}

// whyTooLate says why a decision comes too late, even if the Approval's status does not show that yet.
func whyTooLate(approval *v1alpha1.Approval, run *v1alpha1.AgentRun) string {
	switch request := approval.Spec.Request; {
	case !time.Now().Before(request.ExpiresAt.Time):
		return "the Approval expired at " + request.ExpiresAt.UTC().Format(time.RFC3339)
	case approval.DeletionTimestamp != nil:
		return "the Approval was deleted, which rejects its call"
	case run.UID != request.RunUID, run.Stopping():
		return "the run was cancelled or has ended"
	}
	return ""
}

// runOf reads an Approval's run. It returns an empty run if the run has been deleted.
func (a approvals) runOf(ctx context.Context, approval *v1alpha1.Approval) (*v1alpha1.AgentRun, error) {
	run := &v1alpha1.AgentRun{}
	if err := a.apiReader.Get(ctx, client.ObjectKey{Namespace: approval.Namespace, Name: approval.Spec.Request.Run}, run); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the run: %w", err)
	}
	return run, nil
}

// check validates the edited arguments and the scope of a decision. The chart calls it only for decisions that have
// either.
func (a approvals) check(ctx context.Context, req admission.Request) (findings, error) {
	old, updated, err := decodeApprovals(req)
	if err != nil || old.Spec.Decision != "" {
		return findings{}, err
	}
	errs, err := a.checkEdit(ctx, updated)
	return findings{errs: errs, warnings: decisionWarnings(updated.Spec)}, err
}

// checkEdit refuses edited arguments that could not run, while the person can still correct them. The
// agent judges them again, with the workspace's links and the deps as they are by then.
func (a approvals) checkEdit(ctx context.Context, approval *v1alpha1.Approval) (field.ErrorList, error) {
	edit := approval.Spec.EditedArguments
	if edit == nil {
		return nil, nil
	}
	if approval.Spec.Request.Tool == tool.Publish {
		return checkPublicationEdit(approval), nil
	}
	run, err := a.runOf(ctx, approval)
	if err != nil {
		return nil, err
	}
	policies, err := policystore.For(ctx, a.apiReader, run)
	if err != nil {
		return nil, err
	}
	if problem := editProblem(policies, run, approval.Spec.Request.Tool, edit.Raw); problem != nil {
		return field.ErrorList{strict.Problem(field.NewPath("spec", "editedArguments"),
			"%s. They replace the arguments whole; the Approval is still pending", text.Line(problem.Error(), 1000))}, nil
	}
	return nil, nil
}

func editProblem(policies policystore.Policies, run *v1alpha1.AgentRun, toolName string, edit []byte) error {
	gate, err := policies.Gate()
	if err != nil || policies.Hold != "" {
		return errors.New("they cannot be judged while the run's policy is missing or invalid, or in Audit")
	}
	call := policy.Call{Tool: toolName}
	if call.Args, err = tool.ParseArgs(edit); err != nil {
		return err
	}
	if run.Spec.Deps != nil {
		if call.Deps, err = tool.ParseArgs(run.Spec.Deps.Raw); err != nil {
			return err
		}
	}
	// The manager cannot see the workspace. The agent judges the call again, with its links.
	_, v, err := gate.Decide(call, nil)
	if err != nil {
		return err
	}
	if v.Action == v1alpha1.ActionBlock {
		return fmt.Errorf("the edited call is blocked: %s", v.Explain())
	}
	return nil
}

func decisionWarnings(spec v1alpha1.ApprovalSpec) []string {
	if spec.Scope == v1alpha1.ScopeRun && (spec.Request.RunScope == "" || spec.EditedArguments != nil) {
		return []string{"this call is approved once only: scope run never covers an edited call, or a request without a runScope"}
	}
	return nil
}

func decodeApprovals(req admission.Request) (old, updated *v1alpha1.Approval, err error) {
	old, updated = &v1alpha1.Approval{}, &v1alpha1.Approval{}
	if err := cmp.Or(json.Unmarshal(req.OldObject.Raw, old), json.Unmarshal(req.Object.Raw, updated)); err != nil {
		return nil, nil, fmt.Errorf("decoding the Approval: %w", err)
	}
	return old, updated, nil
}
