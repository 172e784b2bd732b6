package agentrun

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/queue"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// countArchives tells a new leader's queue what every run has stored, before it gives out a slot.
func (r *Reconciler) countArchives(ctx context.Context) error {
	var runs v1alpha1.AgentRunList
	if err := r.Client.List(ctx, &runs, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing runs to count their archives: %w", err)
	}
	for i := range runs.Items {
		r.countArchive(&runs.Items[i])
	}
	return nil
}

func (r *Reconciler) countArchive(run *v1alpha1.AgentRun) {
	r.slots.Count(client.ObjectKeyFromObject(run), queue.ArchiveOf(run, r.DefaultStore))
}

// waitInLine is the step of a run that got no slot. It is stuck if the end of other runs will not bring one.
func (r *Reconciler) waitInLine(run *v1alpha1.AgentRun) step {
	if !r.slots.BudgetSpent(client.ObjectKeyFromObject(run)) {
		return queued
	}
	return stuck(v1alpha1.RunPending, &trouble{v1alpha1.ReasonArchiveBudgetSpent, fmt.Sprintf(
		"Archives in ConfigMaps fill this installation's budget of %s. Delete runs that are no longer needed, or set the chart's "+
			"archives.s3 or raise its archives.budget, and this run goes on. A run with spec.outputs.s3 does not wait.",
		resource.NewQuantity(r.Limits.ArchiveBytes, resource.BinarySI))})
}

// inLine reports whether a state is that of a run which waits in the queue.
func inLine(state runstatus.State) bool {
	return state.Reason == v1alpha1.ReasonQueued || state.Reason == v1alpha1.ReasonArchiveBudgetSpent
}
