package agentrequest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// decision is what a request should show, and what the reconciler should do.
type decision struct {
	// run is the run to mirror. If it is nil, or has no status yet, the request shows state.
	run                  *v1alpha1.AgentRun
	state                runstatus.State
	createRun, cancelRun bool
}

// decide says what to do about a request, given its run or nil.
func decide(request *v1alpha1.AgentRequest, run *v1alpha1.AgentRun) decision {
	status, cancel := &request.Status, request.Spec.Cancel
	switch {
	case status.Phase.Final():
		return decision{state: stateOf(request)}
	case run != nil && (run.DeletionTimestamp == nil || run.Status.Phase.Final()):
		next := withRun(run)
		next.cancelRun = cancel && !run.Stopping()
		return next
	case status.RunUID != "" && cancel:
		return ended(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, "The request was cancelled, and its run was deleted.")
	case status.RunUID != "", run != nil:
		return ended(v1alpha1.RunFailed, v1alpha1.ReasonRunDeleted, "The run was deleted before the request saw it end. To run it again, make a new request.")
	case cancel:
		return ended(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, "The request was cancelled before it had a run.")
	case v1alpha1.Restored(request) && request.Spec.ContinueFrom != nil:
		return stuck(v1alpha1.ReasonRestored, "This is a copy, as from a backup, of a follow-up, and cannot run. Cancel it, and make a new request.")
	case v1alpha1.Restored(request):
		return stuck(v1alpha1.ReasonRestored, fmt.Sprintf(
			"This is a copy, as from a backup, of a request that may have had its run. To run it: kubectl annotate agentrequest %s %s-",
			request.Name, v1alpha1.AdmittedAnnotation))
	default:
		return decision{createRun: true}
	}
}

// decideRefused says what to do about a run that could not be created. Only a verdict on the run itself ends the request.
func decideRefused(err error) decision {
	message := "The run cannot be created: " + err.Error()
	switch {
	case apierrors.IsForbidden(err) && strings.Contains(message, "exceeded quota"):
		return stuck(v1alpha1.ReasonQuotaExceeded, message)
	case guardrailInvalid(err):
		return stuck(v1alpha1.ReasonPolicyInvalid, message)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err), objectsize.Exceeded(err),
		apierrors.IsForbidden(err) && (strings.Contains(message, "denied the request") || strings.Contains(message, "denied request")):
		return ended(v1alpha1.RunFailed, v1alpha1.ReasonRunRefused, message)
	default:
		return stuck(v1alpha1.ReasonRunRefused, message)
	}
}

// guardrailInvalid reports whether admission forbade the whole spec, as it does while a ClusterToolPolicy cannot be loaded.
func guardrailInvalid(err error) bool {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && refusal.ErrStatus.Details != nil {
		causes := refusal.ErrStatus.Details.Causes
		return len(causes) == 1 && causes[0].Type == metav1.CauseTypeForbidden && causes[0].Field == "spec"
	}
	return false
}

func withRun(run *v1alpha1.AgentRun) decision {
	return decision{run: run, state: runstatus.State{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonRunCreated, Message: "The run " + run.Name + " was created."}}
}

func ended(phase v1alpha1.RunPhase, reason, message string) decision {
	return decision{state: runstatus.State{Phase: phase, Reason: reason, Message: message}}
}

func stuck(reason, message string) decision {
	return decision{state: runstatus.State{Phase: v1alpha1.RunPending, Reason: reason, Message: message, Stuck: true}}
}

// apply writes the decision into the request's status.
func (d decision) apply(request *v1alpha1.AgentRequest, now time.Time) {
	status := &request.Status
	if d.run != nil && d.run.Status.Phase != "" {
		*status = progressOf(d.run)
		status.Output, status.Result, status.Usage = d.run.Status.Output, d.run.Status.Result, d.run.Status.Usage
	} else {
		status.Phase, status.PendingApproval = d.state.Phase, ""
		d.state.SetConditions(&status.Conditions, request.Generation, now)
	}
	if d.run != nil {
		status.RunName, status.RunUID = d.run.Name, d.run.UID
	}
	if status.Phase.Final() {
		status.CompletionTime = cmp.Or(status.CompletionTime, &metav1.Time{Time: now})
	}
	status.ObservedGeneration = request.Generation
	for i := range status.Conditions {
		status.Conditions[i].ObservedGeneration = request.Generation // kubectl wait ignores a condition of another generation
	}
}

// retryAfter returns when to try again to create the run, as no watch reports that a cause is gone. The pause grows with
// the request's age.
func (d decision) retryAfter(request *v1alpha1.AgentRequest, now time.Time) time.Duration {
	if !d.state.Stuck || d.state.Reason == v1alpha1.ReasonRestored {
		return 0
	}
	return min(max(now.Sub(request.CreationTimestamp.Time)/4, time.Second), 30*time.Second)
}

// progressOf returns the part of a run's status whose changes a request repeats at once.
func progressOf(run *v1alpha1.AgentRun) v1alpha1.AgentRequestStatus {
	progress := v1alpha1.AgentRequestStatus{
		Phase: run.Status.Phase, PendingApproval: run.Status.PendingApproval, PullRequest: run.Status.PullRequest, CompletionTime: run.Status.CompletionTime,
	}
	for _, c := range run.Status.Conditions {
		switch c.Type {
		case v1alpha1.ConditionFinished, v1alpha1.ConditionSucceeded, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled, v1alpha1.ConditionStuck:
			progress.Conditions = append(progress.Conditions, c)
		}
	}
	return progress
}

// dropResult leaves out a result for which etcd has no room beside the request's parameters.
func dropResult(status *v1alpha1.AgentRequestStatus) {
	status.Result = nil
	for i := range status.Conditions {
		status.Conditions[i].Message = "The result is too large for the request: read it in the run " + status.RunName + "."
	}
}

// worthWriting reports whether two statuses differ in more than their usage.
func worthWriting(before, after v1alpha1.AgentRequestStatus) bool {
	after.Usage = before.Usage
	return !equality.Semantic.DeepEqual(before, after)
}

func stateOf(request *v1alpha1.AgentRequest) runstatus.State {
	return runstatus.FromConditions(request.Status.Phase, request.Status.Conditions)
}
