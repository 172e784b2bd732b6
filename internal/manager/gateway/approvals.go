package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// nonceAnnotation holds the nonce of the request that an Approval was made for.
const nonceAnnotation = "gatehouse.dev/nonce"

// ask creates an Approval. The protocol has no field for a decision, so an agent cannot approve its own call.
func (g *gateway) ask(ctx context.Context, who caller, ask gatewayrpc.Ask) (gatewayrpc.Answer, error) {
	if ask.Nonce == "" {
		return gatewayrpc.Answer{}, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "the request has no nonce")
	}
	request, err := g.newRequest(ctx, who.run, ask)
	if err != nil {
		return gatewayrpc.Answer{}, asRefusal(err)
	}
	approval := &v1alpha1.Approval{ObjectMeta: owned.ApprovalMeta(who.run, ask.Number), Spec: v1alpha1.ApprovalSpec{Request: request}}
	// An owner would take the record of the decision with it. The reconciler deletes what stays undecided.
	approval.OwnerReferences = nil
	approval.Annotations = map[string]string{nonceAnnotation: ask.Nonce}

	// This may be a retry whose first response was lost. A full quota then gives Forbidden instead of AlreadyExists.
	err = g.Client.Create(ctx, approval)
	if apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err) {
		existing := &v1alpha1.Approval{}
		if readErr := g.APIReader.Get(ctx, client.ObjectKeyFromObject(approval), existing); !apierrors.IsNotFound(readErr) {
			approval, err = existing, readErr
		}
	}
	switch {
	case err != nil:
		return gatewayrpc.Answer{}, asRefusal(err)
	case approval.Annotations[nonceAnnotation] != ask.Nonce || !sameCall(approval.Spec.Request, request):
		return gatewayrpc.Answer{}, callMismatch(approval)
	}
	return answerOf(approval.Name, approval), nil
}

func sameCall(a, b v1alpha1.ApprovalRequest) bool {
	return a.CallID == b.CallID && a.Tool == b.Tool && a.ResolvedPath == b.ResolvedPath && a.ArgumentsDigest == b.ArgumentsDigest
}

func callMismatch(approval *v1alpha1.Approval) error {
	return gatewayrpc.Errorf(gatewayrpc.StatusRefused, "the Approval %s is about another call", approval.Name)
}

// await responds when the Approval is no longer pending, or when the long poll times out.
func (g *gateway) await(ctx context.Context, who caller, ref gatewayrpc.ApprovalRef) (answer gatewayrpc.Answer, err error) {
	name := owned.Name(who.run, ref.Number)
	topics := []topic{approvalTopic(who.run.Namespace, name), batchTopic(who.run.Namespace, objectcache.BatchOf(who.run))}
	_, err = g.changes.await(ctx, gatewayrpc.LongPoll, topics, func(ctx context.Context) (bool, error) {
		approval, err := readApproval(ctx, g.Client, who, ref)
		// The cache may lag, so ask the API server before concluding that the Approval was deleted. The cache also lacks
		// an edit, and the end of a long comment.
		if err == nil && (approval == nil || approval.Spec.EditedArguments != nil || approval.Spec.Comment != "") {
			approval, err = readApproval(ctx, g.APIReader, who, ref)
		}
		if err == nil {
			answer, err = g.unlessHeld(ctx, who.run, answerOf(name, approval))
		}
		return answer.Phase != v1alpha1.ApprovalPending, err
	})
	return answer, err
}

// claim marks an approval as used by the caller. To save a round trip, it reads the run while it writes the claim. If
// the run has been cancelled, the caller gets Cancelled, even though the approval is used up.
func (g *gateway) claim(ctx context.Context, who caller, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	var answer gatewayrpc.Answer
	var claiming errgroup.Group
	claiming.Go(func() (err error) {
		answer, err = g.writeClaim(ctx, who, ref)
		return err
	})
	run, err := g.readRun(ctx, who)
	if err == nil {
		err = who.checkOwns(run)
	}
	claimErr := claiming.Wait()
	if err == nil && !run.Stopping() {
		return answer, claimErr
	}
	return gatewayrpc.Answer{Name: owned.Name(who.run, ref.Number), Phase: v1alpha1.ApprovalCancelled}, err
}

func (g *gateway) writeClaim(ctx context.Context, who caller, ref gatewayrpc.ApprovalRef) (_ gatewayrpc.Answer, err error) {
	name, claimant := owned.Name(who.run, ref.Number), cmp.Or(ref.Claimant, who.agentID)
	// A decision is final, so the cached Approval is enough to try the write. If the write fails, read from the API
	// server to learn why.
	for _, reader := range []client.Reader{g.Client, g.APIReader} {
		var approval *v1alpha1.Approval
		if approval, err = readApproval(ctx, reader, who, ref); err != nil {
			return gatewayrpc.Answer{}, err
		}
		switch answer := answerOf(name, approval); {
		case answer.Phase == v1alpha1.ApprovalApproved && approval.Status.ClaimedBy == "":
			if err = g.Client.Status().Patch(ctx, approval, claimPatch(approval.UID, claimant)); err == nil {
				return answerOf(name, approval), nil
			}
		case reader != g.APIReader:
		case answer.Phase == v1alpha1.ApprovalApproved && approval.Status.ClaimedBy != claimant:
			return gatewayrpc.Answer{}, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "the Approval %s has been used already", name)
		default:
			return answer, nil
		}
	}
	err = fmt.Errorf("claiming the approval: %w", err)
	if objectsize.Exceeded(err) { // Edited arguments have filled the Approval.
		err = asRefusal(err)
	}
	return gatewayrpc.Answer{}, err
}

// claimPatch succeeds only on the Approval with this UID, and only while it is unclaimed. An optimistic lock would
// conflict with the reconciler, which writes the status at the same moment.
func claimPatch(uid types.UID, claimant string) client.Patch {
	patch, _ := json.Marshal([]map[string]any{ // strings always encode
		{"op": "test", "path": "/metadata/uid", "value": uid},
		{"op": "test", "path": "/status/claimedBy", "value": nil},
		{"op": "add", "path": "/status/claimedBy", "value": claimant},
	})
	return client.RawPatch(types.JSONPatchType, patch)
}

// readApproval returns the Approval that ref names, or nil if it no longer exists. It returns an error if the Approval
// is for another call.
func readApproval(ctx context.Context, reader client.Reader, who caller, ref gatewayrpc.ApprovalRef) (*v1alpha1.Approval, error) {
	approval := &v1alpha1.Approval{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: who.run.Namespace, Name: owned.Name(who.run, ref.Number)}, approval)
	switch request := approval.Spec.Request; {
	case err != nil:
		return nil, client.IgnoreNotFound(err)
	case request.ArgumentsDigest != ref.Digest || request.RunUID != who.run.UID:
		return nil, callMismatch(approval)
	case approval.UID != ref.UID && (ref.UID != "" || approval.Annotations[nonceAnnotation] != ref.Nonce):
		return nil, nil
	}
	return approval, nil
}

func answerOf(name string, approval *v1alpha1.Approval) gatewayrpc.Answer {
	// A deleted Approval rejects its call, even while a finalizer keeps the object.
	if approval == nil || approval.DeletionTimestamp != nil {
		return gatewayrpc.Answer{Name: name, Phase: gatewayrpc.ApprovalDeleted}
	}
	answer := gatewayrpc.Answer{Name: name, UID: approval.UID, Phase: approval.Phase()}
	if spec := approval.Spec; spec.Decision != "" {
		answer.DecidedBy, answer.Comment, answer.Scope = spec.DecidedBy, spec.Comment, spec.Scope
		if spec.EditedArguments != nil {
			answer.EditedArguments = spec.EditedArguments.Raw
		}
	}
	return answer
}
