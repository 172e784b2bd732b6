package agentrun

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/manager/queue"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

var queued = withState(v1alpha1.RunPending, v1alpha1.ReasonQueued,
	"The run waits for a slot: as many runs are active as the chart's activeRuns allows, or as its archives.budget has room for.")

// startQueue rebuilds the queue from the existing runs. It is registered as a source of the controller, so that a new
// leader calls it before any reconcile.
func (r *Reconciler) startQueue(ctx context.Context, work workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	r.slots = queue.New(r.Limits, func(run client.ObjectKey) { work.Add(ctrl.Request{NamespacedName: run}) })
	if err := errors.Join(r.countArchives(ctx), r.countRecords(ctx)); err != nil {
		return err
	}
	runs, err := objectcache.UnfinishedRuns(ctx, r.Client, "")
	waiting := map[client.ObjectKey]time.Time{}
	for i := range runs {
		if run := &runs[i]; active(run) || r.hasUnrecordedPod(ctx, run) {
			r.slots.ForceAcquire(client.ObjectKeyFromObject(run))
		} else if isQueued(runstatus.Of(run)) {
			waiting[client.ObjectKeyFromObject(run)] = run.CreationTimestamp.Time
		}
	}
	r.slots.EnqueueAll(waiting)
	return err
}

// hasUnrecordedPod reports whether a new run has a pod whose status the last leader still held back.
func (r *Reconciler) hasUnrecordedPod(ctx context.Context, run *v1alpha1.AgentRun) bool {
	if run.Status.Phase != "" {
		return false
	}
	pod, _ := readPod(ctx, r.Client, run, owned.Name(run, 1)) // After an error, the run asks for a slot as others do.
	return pod != nil
}

// active reports whether a run has a pod, and so occupies a slot.
func active(run *v1alpha1.AgentRun) bool {
	return !run.Status.Phase.Final() && !runstatus.BetweenPods(run)
}

// createPodOrQueue creates the run's pod if the queue grants a slot. A cancelled run skips the queue, because its
// pod only stores the outputs.
func (r *Reconciler) createPodOrQueue(ctx context.Context, run *v1alpha1.AgentRun, seen observed, now time.Time) (decision, error) {
	r.countArchive(run)
	if !run.Spec.Cancel {
		granted := r.slots.TryAcquire(client.ObjectKeyFromObject(run), run.CreationTimestamp.Time)
		if !granted {
			return r.queuedDecision(run), nil
		}
	}
	return r.createPod(ctx, run, seen, now)
}

// syncSlot updates the queue. A run keeps its slot only while it has a pod, and its place in the queue only while it
// waits for nothing but a slot.
func (r *Reconciler) syncSlot(run *v1alpha1.AgentRun, next decision) {
	r.countArchive(run)
	if key := client.ObjectKeyFromObject(run); active(run) || next.preparing {
		r.slots.ForceAcquire(key)
	} else if !isQueued(next.state) {
		r.slots.Release(key)
	}
}

// waitsForBatch reports whether a batch's run must wait, because the batch's status does not list it yet.
func (r *Reconciler) waitsForBatch(ctx context.Context, run *v1alpha1.AgentRun) (bool, error) {
	owner := metav1.GetControllerOfNoCopy(run)
	if owner == nil || owner.Kind != v1alpha1.AgentBatchKind || run.Status.Phase != "" || run.Spec.Cancel {
		return false, nil
	}
	batch := &v1alpha1.AgentBatch{}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: owner.Name}, batch, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the run's batch: %w", err)
	}
	waits := !batch.Lists(run.UID)
	if log := logr.FromContextOrDiscard(ctx).V(1); waits && log.Enabled() {
		log.Info("Waiting for the batch to list the run", "AgentBatch", klog.KRef(run.Namespace, owner.Name))
	}
	return waits, nil
}

// newlyListed returns the runs that a batch's status lists and that have not been reconciled yet, and those that
// the batch has begun or ceased to hold.
func (r *Reconciler) newlyListed(ctx context.Context, changed client.Object) (requests []ctrl.Request) {
	batch := changed.(*v1alpha1.AgentBatch)
	for _, entry := range batch.Status.Runs {
		key, run := client.ObjectKey{Namespace: batch.Namespace, Name: owned.ByBatch(batch, entry)}, &v1alpha1.AgentRun{}
		if err := r.Client.Get(ctx, key, run, client.UnsafeDisableDeepCopy); err != nil {
			continue
		}
		held := entry.Waiting && run.Status.PendingApproval == ""
		if run.Status.Phase == "" || held != (runstatus.Of(run).Reason == v1alpha1.ReasonBatchBusy) {
			requests = append(requests, ctrl.Request{NamespacedName: key})
		}
	}
	return requests
}

// countArchives reports every run's archive to a new leader's queue, before the queue grants any slot.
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
	r.slots.SetArchive(client.ObjectKeyFromObject(run), queue.ArchiveOf(run, r.DefaultStore))
}

// queuedDecision is the decision for a run that got no slot. The run is stuck if stored archives fill the budget,
// because the end of other runs will not free that.
func (r *Reconciler) queuedDecision(run *v1alpha1.AgentRun) decision {
	if r.slots.RecordsFillBudget(client.ObjectKeyFromObject(run)) {
		return queuedBehindRecords
	}
	if !r.slots.BudgetSpent(client.ObjectKeyFromObject(run)) {
		return queued
	}
	return stuck(v1alpha1.RunPending, &problem{v1alpha1.ReasonArchiveBudgetSpent, fmt.Sprintf(
		"Archives in ConfigMaps fill this installation's budget of %s. Delete runs that are no longer needed, or set the chart's "+
			"archives.s3 or raise its archives.budget, and this run goes on. A run with spec.outputs.s3 does not wait.",
		resource.NewQuantity(r.Limits.ArchiveBytes, resource.BinarySI))})
}

// isQueued reports whether a state says that the run waits in the queue.
func isQueued(state runstatus.State) bool {
	return state.Reason == v1alpha1.ReasonQueued || state.Reason == v1alpha1.ReasonArchiveBudgetSpent
}
