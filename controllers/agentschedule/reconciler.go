// Package agentschedule reconciles AgentSchedules: it starts a run or a batch at each of their times, and
// deletes the old ones.
package agentschedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/adopt"
	"gatehouse.dev/gatehouse/internal/manager/statuswriter"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// retryInterval is the wait after a child could not be created or deleted.
const retryInterval = 5 * time.Second

// Reconciler reconciles AgentSchedules.
type Reconciler struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	Events    events.EventRecorder
}

// SetupWithManager watches schedules, what they have started, and the templates that they name.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	// Watch only for children that finish. A batch changes with every item, and each reconcile reads the schedule from
	// the API server.
	ends := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return childOf(e.ObjectOld).phase.Final() != childOf(e.ObjectNew).phase.Final()
	}})
	return ctrl.NewControllerManagedBy(mgr).For(&v1alpha1.AgentSchedule{}).Owns(&v1alpha1.AgentRun{}, ends).Owns(&v1alpha1.AgentBatch{}, ends).
		Watches(&v1alpha1.AgentTemplate{}, handler.EnqueueRequestsFromMapFunc(r.naming)).Complete(r)
}

// Reconcile creates the run or the batch that is due, writes the schedule's status, and deletes old children.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	// Bypass the cache: with a stale status, a child that has since been deleted would be created again.
	before := &v1alpha1.AgentSchedule{}
	if err := r.APIReader.Get(ctx, req.NamespacedName, before); err != nil || before.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	children, err := r.children(ctx, before)
	if err != nil {
		return ctrl.Result{}, err
	}

	s, now := before.DeepCopy(), time.Now()
	d := decide(s, children, now)
	work, blocked, err := r.resolve(ctx, s)
	if err != nil {
		return ctrl.Result{}, err
	}
	result := ctrl.Result{RequeueAfter: max(d.nextStart.Sub(now), 0)}
	if blocked.Stuck && !d.state.Stuck && !d.exists && !s.Spec.Suspend {
		// The start stays due, and is made once the template is mended.
		d.start, d.cancel, d.state = time.Time{}, nil, blocked
		result.RequeueAfter = retryInterval // no watch reports that the grace period before Stalled is over
	}
	if err := r.start(ctx, s, work, d); err != nil {
		d.start, result.RequeueAfter = time.Time{}, retryInterval
		d.state = runstatus.State{Reason: v1alpha1.ReasonRunRefused, Message: "The start that is due cannot be made: " + err.Error(), Stuck: true}
	}
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Decided the schedule's state", "reason", d.state.Reason, "started", !d.start.IsZero(), "nextStart", d.nextStart,
			"replaced", len(d.cancel), "overHistoryLimit", len(d.delete))
	}
	d.apply(s, children, now)
	if err := r.write(ctx, before, s); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ctrl.Result{}, nil // the watch event of the newer version requeues the object
	} else if err != nil {
		return ctrl.Result{}, err
	}
	for _, old := range d.delete {
		err = errors.Join(err, client.IgnoreNotFound(r.Client.Delete(ctx, old.Object, client.Preconditions{UID: new(old.GetUID())})))
	}
	if err != nil {
		// Returning the error would back off exponentially, and so delay the next start too.
		ctrl.LoggerFrom(ctx).Error(err, "Could not delete what is beyond the history limits")
		result.RequeueAfter = retryInterval
	}
	return result, nil
}

// start creates the child that is due, if any, and then cancels the children that it replaces. In that order, a refused
// create leaves the old children running.
func (r *Reconciler) start(ctx context.Context, s *v1alpha1.AgentSchedule, work work, d decision) error {
	if !d.start.IsZero() && !d.exists {
		err := adopt.CreateOrAdopt(ctx, r.Client, r.APIReader, s, build(s, work, d.start))
		if apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("%w, and is not this schedule's; delete it, or wait for the next start", err)
		} else if err != nil {
			return err
		}
	}
	for _, replaced := range d.cancel {
		if err := r.Client.Patch(ctx, replaced.Object, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"cancel":true}}`))); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// build returns the run or the batch for a scheduled time.
func build(s *v1alpha1.AgentSchedule, work work, start time.Time) client.Object {
	metadata := func(template v1alpha1.TemplateMetadata) metav1.ObjectMeta {
		origin := map[string]string{v1alpha1.ScheduleLabel: s.Name}
		if ref := s.Spec.TemplateRef; ref != nil {
			origin[v1alpha1.TemplateLabel] = ref.Name
		}
		child := owned.FromTemplate(s, v1alpha1.AgentScheduleKind, nameFor(s, start), template, origin)
		owned.SetOrigin(&child, origin)
		return child
	}
	run, batch := work.run, work.batch
	if run != nil {
		return &v1alpha1.AgentRun{ObjectMeta: metadata(run.Metadata), Spec: run.Spec}
	}
	return &v1alpha1.AgentBatch{ObjectMeta: metadata(batch.Metadata), Spec: batch.Spec}
}

func (r *Reconciler) write(ctx context.Context, before, s *v1alpha1.AgentSchedule) error {
	if equality.Semantic.DeepEqual(before.Status, s.Status) {
		return nil
	}
	if err := r.Client.Status().Update(ctx, s); err != nil {
		return fmt.Errorf("writing the schedule's status: %w", err)
	}
	statuswriter.RecordEvent(r.Events, s, stateOf(before), stateOf(s))
	return nil
}

func stateOf(s *v1alpha1.AgentSchedule) runstatus.State {
	if ready := meta.FindStatusCondition(s.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return runstatus.State{Reason: ready.Reason, Message: ready.Message, Stuck: ready.Status != metav1.ConditionTrue}
	}
	return runstatus.State{}
}
