package agentrun

import (
	"context"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// observeNodes fills in the node of the run's pod, and the sandbox for its next pod.
func (r *Reconciler) observeNodes(ctx context.Context, run *v1alpha1.AgentRun, allowed []v1alpha1.Sandbox, seen *observed) error {
	if len(allowed) == 0 {
		seen.policyProblem = &problem{v1alpha1.ReasonSandboxUnavailable, "The run's policies have no entry of sandbox.backends in common."}
		return nil
	}
	if r.Pods.LandlockOnly {
		if slices.Contains(allowed, v1alpha1.SandboxLandlock) {
			seen.sandbox = nodes.Landlock
		} else {
			seen.policyProblem = &problem{v1alpha1.ReasonSandboxUnavailable,
				"This installation has only Landlock, as the chart's toolbox.landlockOnly is set. Allow Landlock in sandbox.backends."}
		}
		return nil
	}
	all, err := listNodes(ctx, r.Client)
	if err != nil {
		return err
	}
	for i := range all {
		if seen.pod != nil && all[i].Name == seen.pod.Spec.NodeName {
			seen.node = &all[i]
		}
	}
	var causes string
	seen.sandbox, causes = nodes.Choose(all, run, allowed)
	if seen.sandbox == "" {
		seen.policyProblem = &problem{v1alpha1.ReasonSandboxUnavailable,
			"What sandbox.backends allows works on no node that the run can reach; see kubectl gatehouse doctor. " + causes}
	}
	return nil
}

// checkSandbox returns a problem if a started run's policies no longer allow the sandbox that it uses.
func checkSandbox(allowed []v1alpha1.Sandbox, used v1alpha1.Sandbox) *problem {
	if used == "" || slices.Contains(allowed, used) {
		return nil
	}
	return &problem{v1alpha1.ReasonSandboxUnavailable, fmt.Sprintf(
		"The run is confined by %s, which sandbox.backends no longer allows; allow it again, or cancel the run.", used)}
}
