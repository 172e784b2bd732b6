package approval

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// decide sets an Approval's status, and returns the time until it expires if it is still pending.
func decide(approval *v1alpha1.Approval, waiting bool, now time.Time) (left time.Duration) {
	phase := approval.Phase()
	if phase == v1alpha1.ApprovalPending {
		switch expiry := approval.Spec.Request.ExpiresAt.Time; {
		case !waiting:
			phase = v1alpha1.ApprovalCancelled
		case !now.Before(expiry):
			phase = v1alpha1.ApprovalExpired
		default:
			left = expiry.Sub(now)
		}
	}

	status := &approval.Status
	status.ObservedGeneration, status.Phase, status.Grant = approval.Generation, phase, approval.Grant()
	pending := phase == v1alpha1.ApprovalPending
	for _, c := range []metav1.Condition{
		{Type: v1alpha1.ConditionDecided, Status: runstatus.ConditionStatus(!pending)},
		{Type: v1alpha1.ConditionReconciling, Status: runstatus.ConditionStatus(pending)},
	} {
		c.Reason, c.Message = string(phase), describe(approval)
		c.ObservedGeneration, c.LastTransitionTime = approval.Generation, metav1.Time{Time: now}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	return left
}

// maxMessage keeps a message, including the note that it was cut, within the 1024 bytes of an Event.
const maxMessage = 960

func describe(approval *v1alpha1.Approval) string {
	if approval.Spec.Request.Question != nil && approval.Status.Phase != v1alpha1.ApprovalCancelled {
		return describeQuestion(approval)
	}
	switch phase := approval.Status.Phase; phase {
	case v1alpha1.ApprovalPending:
		// The kubectl command comes first, so that text from a model cannot be mistaken for it.
		request := &approval.Spec.Request
		how := "To approve: " + notify.PatchCommand(approval, v1alpha1.DecisionApprove)
		call := text.Name(strings.TrimSpace(request.Tool + " " + request.Summary))
		return how + " The call: " + text.Cut(call, maxMessage-len(how))
	case v1alpha1.ApprovalExpired:
		return "Nobody decided in time, so the call is rejected."
	case v1alpha1.ApprovalCancelled:
		return "The run no longer waits for an answer."
	default:
		return fmt.Sprintf("%s by %s.", phase, text.Line(approval.Spec.DecidedBy, 256))
	}
}

func describeQuestion(approval *v1alpha1.Approval) string {
	switch by := text.Line(approval.Spec.DecidedBy, 256); approval.Status.Phase {
	case v1alpha1.ApprovalApproved:
		return "Answered by " + by + "."
	case v1alpha1.ApprovalRejected:
		return "Declined by " + by + "."
	case v1alpha1.ApprovalExpired:
		return "Nobody answered in time, so the model goes on without an answer."
	default:
		how := "To answer: " + notify.AnswerCommand(approval)
		return how + " The question: " + text.Cut(text.Name(approval.Spec.Request.Summary), maxMessage-len(how))
	}
}
