package agentrun

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/manager/queue"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

var queued = showing(v1alpha1.RunPending, v1alpha1.ReasonQueued,
	"The run waits for a slot: as many runs are active as the chart's activeRuns allows, or as its archives.budget has room for.")

// startQueue is a source of the controller, and so runs on a new leader before any run is reconciled.
func (r *Reconciler) startQueue(ctx context.Context, work workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	r.slots = queue.New(r.Limits, func(run client.ObjectKey) { work.Add(ctrl.Request{NamespacedName: run}) })
	if err := r.countArchives(ctx); err != nil {
		return err
	}
	runs, err := objectcache.UnfinishedRuns(ctx, r.Client, "")
	waiting := map[client.ObjectKey]time.Time{}
	for i := range runs {
		if run := &runs[i]; active(run) {
			r.slots.Hold(client.ObjectKeyFromObject(run))
		} else if inLine(runstatus.Of(run)) {
			waiting[client.ObjectKeyFromObject(run)] = run.CreationTimestamp.Time
		}
	}
	r.slots.AskAll(waiting)
	return err
}

// active reports whether a run has a pod, which is what takes a slot.
func active(run *v1alpha1.AgentRun) bool {
	return !run.Status.Phase.Final() && !runstatus.BetweenPods(run)
}

// mayStart asks for a slot. A cancelled run needs its pod only to store its outputs, and does not wait.
func (r *Reconciler) mayStart(run *v1alpha1.AgentRun) bool {
	r.countArchive(run)
	return run.Spec.Cancel || r.slots.Ask(client.ObjectKeyFromObject(run), run.CreationTimestamp.Time)
}

// settleSlot lets only a run that has a pod keep its slot, and only one that waits for nothing else its place in line.
func (r *Reconciler) settleSlot(run *v1alpha1.AgentRun, next step) {
	r.countArchive(run)
	if key := client.ObjectKeyFromObject(run); active(run) || next.preparing {
		r.slots.Hold(key)
	} else if !inLine(next.state) {
		r.slots.Release(key)
	}
}

// unlisted reports whether a run must wait until its batch has put it on record.
func (r *Reconciler) unlisted(ctx context.Context, run *v1alpha1.AgentRun) (bool, error) {
	owner := metav1.GetControllerOfNoCopy(run)
	if owner == nil || owner.Kind != v1alpha1.AgentBatchKind || run.Status.Phase != "" || run.Spec.Cancel {
		return false, nil
	}
	batch := &v1alpha1.AgentBatch{}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: owner.Name}, batch, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the run's batch: %w", err)
	}
	return !batch.Lists(run.UID), nil
}

// newlyListed returns the runs of a batch that have waited to be put on its record.
func (r *Reconciler) newlyListed(ctx context.Context, changed client.Object) (requests []ctrl.Request) {
	batch := changed.(*v1alpha1.AgentBatch)
	for _, entry := range batch.Status.Runs {
		key, run := client.ObjectKey{Namespace: batch.Namespace, Name: owned.ByBatch(batch, entry)}, &v1alpha1.AgentRun{}
		if r.Client.Get(ctx, key, run, client.UnsafeDisableDeepCopy) == nil && run.Status.Phase == "" {
			requests = append(requests, ctrl.Request{NamespacedName: key})
		}
	}
	return requests
}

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
