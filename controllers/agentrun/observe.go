package agentrun

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// observed is what the cluster holds for a run.
type observed struct {
	// pod is the pod that the run's status names; nil if it names none, or that pod is gone.
	pod *corev1.Pod
	// lastDisruption is what the watch showed of that pod's disruption, if anything.
	lastDisruption *disruption
	// node is the node of that pod, while its agent has not started. It may be nil.
	node *corev1.Node
	// approval is the Approval that is pending, if any.
	approval *v1alpha1.Approval
	// heldByBatch says that the run may not work, until its batch has room for it.
	heldByBatch bool
	// policyProblem is why the run's policies cannot be enforced, or nil.
	policyProblem *problem
	// leadingSince is when this manager began to reconcile.
	leadingSince time.Time
	// defaultStore says that the installation has an S3 store.
	defaultStore bool

	// sandbox and credentials are the settings for the run's next pod.
	sandbox     nodes.Sandbox
	credentials []v1alpha1.SecretKeyReference
}

// disruption returns why Kubernetes or Kueue stopped the run's pod, or nil.
func (o observed) disruption() *disruption {
	if o.pod == nil {
		return o.lastDisruption
	}
	return disruptionOf(o.pod)
}

// problem is the reason and the message of a condition that reports a failure or a stall.
type problem struct{ reason, message string }

func (r *Reconciler) observe(ctx context.Context, run *v1alpha1.AgentRun) (seen observed, err error) {
	r.leading.Do(func() { r.leadingSince = time.Now() })
	seen.leadingSince, seen.defaultStore = r.leadingSince, r.DefaultStore
	seen.pod, err = r.podOf(ctx, run)
	if err != nil || run.Status.Phase.Final() {
		return seen, err
	}
	seen.lastDisruption = r.disruptions.of(run)
	if seen.approval, err = r.pendingApproval(ctx, run); err != nil {
		return seen, err
	}
	if seen.heldByBatch, err = objectcache.HeldByBatch(ctx, r.Client, run); err != nil {
		return seen, err
	}
	if run.Spec.Cancel && run.Status.Sandbox != "" && run.Status.AgentID == "" {
		// The next pod only stores the outputs. It runs no call, and so needs no policy.
		err = r.observeNodes(ctx, run, []v1alpha1.Sandbox{run.Status.Sandbox}, &seen)
		return seen, err
	}
	var gate *policy.Gate
	gate, seen.policyProblem, err = r.checkPolicy(ctx, run)
	if gate == nil {
		return seen, err
	}
	allowed := gate.Backends()
	if used := run.Status.Sandbox; used != "" {
		seen.policyProblem = checkSandbox(allowed, used)
		if seen.policyProblem != nil || run.Status.AgentID != "" {
			return seen, nil
		}
		allowed = []v1alpha1.Sandbox{used} // a run cannot switch, as the backends keep files in different places
	}
	seen.credentials = gate.Credentials()
	err = r.observeNodes(ctx, run, allowed, &seen)
	return seen, err
}

// podOf returns the pod that the run's status names, or nil if that is gone.
func (r *Reconciler) podOf(ctx context.Context, run *v1alpha1.AgentRun) (*corev1.Pod, error) {
	pod, err := readPod(ctx, r.Client, run, run.Status.PodName)
	final := run.Status.Phase.Final()
	if pod == nil && err == nil && !final {
		// The cache may lag, so ask the API server before concluding that the pod is gone.
		pod, err = readPod(ctx, r.APIReader, run, run.Status.PodName)
	}
	if pod == nil && err == nil && (final || runstatus.BetweenPods(run) && suspended(run)) {
		// A pod may have been created whose status write then lost a conflict. Find that pod, so that it gets deleted.
		return readPod(ctx, r.Client, run, owned.Name(run, run.Status.Attempts+1))
	}
	return pod, err
}

func readPod(ctx context.Context, reader client.Reader, run *v1alpha1.AgentRun, name string) (*corev1.Pod, error) {
	if name == "" {
		return nil, nil
	}
	pod := &corev1.Pod{}
	switch err := reader.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, pod); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, fmt.Errorf("reading the pod: %w", err)
	case name == run.Status.PodName && pod.UID == run.Status.PodUID, name != run.Status.PodName && metav1.IsControlledBy(pod, run):
		return pod, nil
	}
	return nil, nil
}

func (r *Reconciler) pendingApproval(ctx context.Context, run *v1alpha1.AgentRun) (*v1alpha1.Approval, error) {
	approvals, err := objectcache.PendingApprovals(ctx, r.Client, run)
	if err != nil || len(approvals) == 0 {
		return nil, err
	}
	return &approvals[0], nil
}

// checkPolicy returns the gate of the run's policies, or the problem that keeps them from loading.
func (r *Reconciler) checkPolicy(ctx context.Context, run *v1alpha1.AgentRun) (*policy.Gate, *problem, error) {
	policies, err := policystore.For(ctx, r.Client, run)
	if err != nil {
		return nil, nil, err
	}
	if policies.Hold != "" {
		return nil, &problem{policies.Reason, policies.Hold}, nil
	}
	gate, invalid := policies.Gate()
	if invalid != nil {
		return nil, &problem{v1alpha1.ReasonPolicyInvalid, fmt.Sprintf("A policy is invalid; mend it, and the run goes on. %v", invalid)}, nil
	}
	return gate, nil, nil
}
