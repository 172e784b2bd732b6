package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/owned"
	"gatehouse.dev/gatehouse/internal/protocol"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/tool"
)

// ask creates an Approval. Nothing in the protocol can carry a decision.
func (g *gateway) ask(ctx context.Context, who caller, request protocol.Ask) (protocol.Answer, error) {
	arguments, err := json.Marshal(request.Args)
	if err != nil {
		return protocol.Answer{}, fmt.Errorf("encoding the arguments: %w", err)
	}
	if len(arguments) > protocol.MaxArguments {
		return protocol.Answer{}, protocol.Errorf(protocol.StatusRefused,
			"the arguments have %d bytes; an Approval shows at most %d", len(arguments), protocol.MaxArguments)
	}
	ref := protocol.ApprovalRef{Number: request.Number, Digest: tool.Digest(request.Args)}
	approval := &v1alpha1.Approval{
		ObjectMeta: owned.Meta(who.run, ref.Number),
		Spec: v1alpha1.ApprovalSpec{Request: v1alpha1.ApprovalRequest{
			Run: who.run.Name, RunUID: who.run.UID, CallID: request.CallID, Tool: request.Tool,
			Arguments: runtime.RawExtension{Raw: arguments}, ArgumentsDigest: ref.Digest,
			ResolvedPath: text.Escape(request.ResolvedPath), Reason: text.Escape(request.Reason),
			// A stored time has whole seconds, and the wait must not be shorter than the policy says.
			ExpiresAt: metav1.NewTime(time.Now().Add(request.Timeout + time.Second).Truncate(time.Second)),
		}},
	}
	asked := approval.Spec.Request
	err = g.Client.Create(ctx, approval)
	if apierrors.IsAlreadyExists(err) {
		approval, err = g.approval(ctx, g.Live, who, ref)
	}
	if err != nil {
		return protocol.Answer{}, refuseInvalid(err)
	}
	if approval != nil && !sameCall(approval.Spec.Request, asked) {
		return protocol.Answer{}, aboutAnotherCall(approval)
	}
	return answerOf(who, ref, approval), nil
}

// sameCall compares what the digest of the arguments does not cover.
func sameCall(a, b v1alpha1.ApprovalRequest) bool {
	return a.CallID == b.CallID && a.Tool == b.Tool && a.ResolvedPath == b.ResolvedPath
}

func aboutAnotherCall(approval *v1alpha1.Approval) error {
	return protocol.Errorf(protocol.StatusRefused, "the Approval %s is about another call", approval.Name)
}

// await answers once the Approval is no longer pending, or the poll is over.
func (g *gateway) await(ctx context.Context, who caller, ref protocol.ApprovalRef) (answer protocol.Answer, err error) {
	topics := []topic{approvalTopic(who.run.Namespace, owned.Name(who.run, ref.Number))}
	_, err = g.changes.await(ctx, protocol.LongPoll, topics, func(ctx context.Context) (bool, error) {
		approval, err := g.approval(ctx, g.Client, who, ref)
		if approval == nil && err == nil {
			// The cache may not have it yet, and only the API server can say that it was deleted.
			approval, err = g.approval(ctx, g.Live, who, ref)
		}
		answer = answerOf(who, ref, approval)
		return answer.Phase != v1alpha1.ApprovalPending, err
	})
	return answer, err
}

// claim gives an approval to the caller. The write is guarded, so no other process can have it too.
// A run that was cancelled since the decision gets none.
func (g *gateway) claim(ctx context.Context, who caller, ref protocol.ApprovalRef) (answer protocol.Answer, err error) {
	run, err := g.liveRun(ctx, who)
	if err != nil {
		return answer, err
	}
	if err := who.mayServe(run); err != nil {
		return answer, err
	}
	if run.Stopping() {
		return protocol.Answer{Name: owned.Name(run, ref.Number), Phase: v1alpha1.ApprovalCancelled}, nil
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		approval, err := g.approval(ctx, g.Live, who, ref)
		if answer = answerOf(who, ref, approval); err != nil || answer.Phase != v1alpha1.ApprovalApproved {
			return err
		}
		switch approval.Status.ClaimedBy {
		case who.agentID:
			return nil
		case "":
			patch := client.MergeFromWithOptions(approval.DeepCopy(), client.MergeFromWithOptimisticLock{})
			approval.Status.ClaimedBy = who.agentID
			return g.Client.Status().Patch(ctx, approval, patch)
		default:
			return protocol.Errorf(protocol.StatusRefused, "the Approval %s has been used already", approval.Name)
		}
	})
	return answer, err
}

// approval reads one of the caller's Approvals, or returns nil if it does not exist. It refuses one
// that is not about the call that the caller has in mind.
func (g *gateway) approval(ctx context.Context, reader client.Reader, who caller, ref protocol.ApprovalRef) (*v1alpha1.Approval, error) {
	approval := &v1alpha1.Approval{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: who.run.Namespace, Name: owned.Name(who.run, ref.Number)}, approval); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	request := approval.Spec.Request
	if shown, err := tool.ParseArgs(request.Arguments.Raw); err != nil || tool.Digest(shown) != ref.Digest || request.RunUID != who.run.UID {
		return nil, aboutAnotherCall(approval)
	}
	return approval, nil
}

func answerOf(who caller, ref protocol.ApprovalRef, approval *v1alpha1.Approval) protocol.Answer {
	answer := protocol.Answer{Name: owned.Name(who.run, ref.Number), Phase: protocol.ApprovalDeleted}
	// A finalizer may keep a deleted Approval around; it rejects its call all the same.
	if approval == nil || approval.DeletionTimestamp != nil {
		return answer
	}
	answer.Phase = approval.Phase()
	if approval.Spec.Decision != "" {
		answer.DecidedBy, answer.Comment = approval.Spec.DecidedBy, approval.Spec.Comment
	}
	return answer
}
