package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

type empty struct{}

// start records the caller as the run's agent. The write has an optimistic lock, so only one of two racing processes
// succeeds.
func (g *gateway) start(ctx context.Context, who caller, request gatewayrpc.Start) (empty, error) {
	pod := &corev1.Pod{}
	if err := g.Client.Get(ctx, client.ObjectKey{Namespace: who.pod.namespace, Name: who.pod.name}, pod); client.IgnoreNotFound(err) != nil {
		return empty{}, fmt.Errorf("reading the pod: %w", err)
	}
	if request.Sandbox == "" && who.run.Status.AgentID == "" {
		if err := g.dismissIfUnproved(ctx, who); err != nil {
			return empty{}, err
		}
	}
	return empty{}, asRefusal(g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) {
		if run.Status.AgentID == "" {
			now := metav1.Now()
			run.Status.AgentID, run.Status.Sandbox, run.Status.StartTime = who.agentID, cmp.Or(request.Sandbox, run.Status.Sandbox), cmp.Or(run.Status.StartTime, &now)
			run.Status.NodeName, run.Status.FailedNodes = pod.Spec.NodeName, nil
			runstatus.Set(run, startState(run, request), now.Time)
		}
	}))
}

// startState fails a run whose agent would silently leave out a part of its spec.
func startState(run *v1alpha1.AgentRun, request gatewayrpc.Start) runstatus.State {
	if run.Spec.PullRequest() != nil && !slices.Contains(request.Features, gatewayrpc.FeaturePullRequest) {
		return tooOldForPullRequest
	}
	if run.Spec.ContinueFrom != nil && !slices.Contains(request.Features, gatewayrpc.FeatureContinue) {
		return tooOldToContinue
	}
	if run.Spec.Harness != nil && !slices.Contains(request.Features, gatewayrpc.FeatureHarness) {
		return runstatus.State{
			Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonAgentError,
			Message: "The agent image is too old for spec.harness. Upgrade the chart's agent.image.",
		}
	}
	w := run.Spec.Workspace
	if w == nil || len(w.BinaryFiles)+len(w.FileModes) == 0 || slices.Contains(request.Features, gatewayrpc.FeatureBinaryFiles) {
		return runstatus.Working
	}
	return runstatus.State{
		Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonWorkspaceFailed,
		Message: "The agent image is too old for spec.workspace.binaryFiles and fileModes. Upgrade the chart's agent.image.",
	}
}

func (g *gateway) progress(ctx context.Context, who caller, request gatewayrpc.Progress) (empty, error) {
	if warning := request.Warning; warning.Reason != "" {
		g.Status.Events.Eventf(who.run, nil, corev1.EventTypeWarning, text.Line(warning.Reason, 64), "Run", "%s", text.Line(warning.Message, 900))
	}
	return empty{}, asRefusal(g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) {
		recordUsage(&run.Status, request.Usage, request.Commit, request.JournalBytes)
		g.recordVerdicts(ctx, run, request.VerdictsByRule)
		recordPullRequest(run, request.PullRequest)
		if waiting := request.Waiting; waiting.Reason != "" {
			runstatus.SetCondition(run, v1alpha1.ConditionAgentWaiting, metav1.ConditionTrue, waiting.Reason, waiting.Message, time.Now())
		} else {
			meta.RemoveStatusCondition(&run.Status.Conditions, v1alpha1.ConditionAgentWaiting)
		}
	}))
}

// finish stores the archive first, so that a run which shows as finished always has its outputs.
func (g *gateway) finish(ctx context.Context, who caller, request gatewayrpc.Finish) (empty, error) {
	if run, err := g.readRun(ctx, who); err != nil || who.hasFinished(run) {
		return empty{}, err
	}
	if request.Phase != "" && !request.Phase.Final() {
		return empty{}, gatewayrpc.Errorf(gatewayrpc.StatusRefused, "a run cannot end as %q", request.Phase)
	}
	outputs, err := g.parts().Put(ctx, who.run, "out", request.Archive)
	if err != nil {
		return empty{}, asRefusal(err)
	}
	write := func() error {
		return g.updateRun(ctx, who, func(run *v1alpha1.AgentRun) { g.recordFinish(ctx, run, request, outputs) })
	}
	err = write()
	// The archive's journal has the answer too, so a status that is too large gives up its copies, and the run still ends.
	for _, shorten := range []func(*gatewayrpc.Finish){dropResult, dropDetails} {
		if objectsize.Exceeded(err) {
			shorten(&request)
			err = write()
		}
	}
	return empty{}, asRefusal(err)
}

func (g *gateway) recordFinish(ctx context.Context, run *v1alpha1.AgentRun, request gatewayrpc.Finish, outputs *v1alpha1.StoredOutputs) {
	status := &run.Status
	recordUsage(status, request.Usage, request.Commit, request.JournalBytes)
	g.recordVerdicts(ctx, run, request.VerdictsByRule)
	recordPullRequest(run, request.PullRequest)
	status.Output, status.Changes = request.Output, cmp.Or(request.Changes, status.Changes)
	if stored := cmp.Or(outputs, inS3(request.Stored)); stored != nil {
		setOutputs(status, stored)
	}
	if request.Result != nil {
		status.Result = &runtime.RawExtension{Raw: request.Result}
	}
	if request.Phase != "" {
		runstatus.Set(run, runstatus.State{Phase: request.Phase, Reason: request.Reason, Message: request.Message}, time.Now())
	} else {
		runstatus.SetCondition(run, v1alpha1.ConditionAgentLeft, metav1.ConditionTrue, cmp.Or(request.Reason, v1alpha1.ReasonPodLost), request.Message, time.Now())
	}
}

// dropResult leaves out status.result. A run that would have succeeded fails, as whoever reads its status would miss the answer.
func dropResult(request *gatewayrpc.Finish) {
	const cause = "The run is too large for etcd to store with its whole status. Read its answer with `kubectl gatehouse logs`. In a new run, " + objectsize.Advice + "."
	request.Result = nil
	if request.Phase == v1alpha1.RunSucceeded {
		request.Phase, request.Cause = v1alpha1.RunFailed, gatewayrpc.Cause{Reason: v1alpha1.ReasonOutputsTooLarge, Message: cause}
	} else {
		request.Message = text.Line(request.Message, 600) + " " + cause
	}
}

// dropDetails leaves out status.output, and the lists of paths and rules. The counts stay.
func dropDetails(request *gatewayrpc.Finish) {
	request.Output, request.VerdictsByRule = "", nil
	if changes := request.Changes; changes != nil {
		changes.Deleted, changes.NotKept = nil, nil
	}
}

// stillStarting matches the temporary refusals of an API server that is still loading its admission plugins, roles,
// CRDs and quotas. They have the same status codes as permanent refusals.
var stillStarting = regexp.MustCompile(
	`not yet ready to handle request|not yet synced to use for admission|cannot \w+ resource|cannot set blockOwnerDeletion|status unknown for quota`)

// asRefusal turns a permanent refusal of the API server into a gateway refusal, which the agent does not retry.
func asRefusal(err error) error {
	if err == nil || stillStarting.MatchString(err.Error()) {
		return err
	}
	if objectsize.Exceeded(err) {
		return gatewayrpc.Errorf(gatewayrpc.StatusRefused, "%v; make the run or the call smaller, or raise etcd's --max-request-bytes", err)
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || errors.Is(err, archivestore.ErrRefused) {
		return gatewayrpc.Errorf(gatewayrpc.StatusRefused, "%v", err)
	}
	return err
}

func (g *gateway) parts() archivestore.ConfigMaps {
	return archivestore.ConfigMaps{Client: g.Client, APIReader: g.APIReader}
}
