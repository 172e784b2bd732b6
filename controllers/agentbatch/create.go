package agentbatch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/adopt"
	"gatehouse.dev/gatehouse/internal/manager/eventseries"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/pullrequest"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxConcurrentCreates = 8

// createRuns creates the planned runs and records their UIDs in the status. It returns the first error that a later
// reconcile may get past.
func (rc *reconciliation) createRuns(ctx context.Context, t tracker) (refusal error) {
	if t.spec.Suspend || !slices.ContainsFunc(t.Runs, func(entry v1alpha1.BatchRun) bool { return entry.UID == "" }) {
		return nil
	}
	if err := rc.load(ctx); err != nil {
		return err
	}
	if len(rc.items) != int(t.Total) {
		return fmt.Errorf("the batch had %d items and now has %d; cancel it", t.Total, len(rc.items))
	}
	errs := make([]error, len(t.Runs))
	var creating errgroup.Group
	var giveUp atomic.Bool
	creating.SetLimit(maxConcurrentCreates)
	for i := range t.Runs {
		creating.Go(func() error {
			if t.Runs[i].UID != "" || giveUp.Load() {
				return nil
			}
			errs[i] = rc.createRun(ctx, &t.Runs[i])
			if errs[i] != nil && !apierrors.IsInvalid(errs[i]) && !objectsize.Exceeded(errs[i]) {
				giveUp.Store(true) // an error that is not about the item, such as a quota, would hit the other runs too
			}
			return nil
		})
	}
	_ = creating.Wait() // each has left its error in errs
	for i, err := range errs {
		if apierrors.HasStatusCause(err, metav1.CauseTypeTooLong) || objectsize.Exceeded(err) {
			// Items are immutable, so this run will always be too large.
			t.failed[t.Runs[i].Item] = true
			eventseries.ByMessage{Next: rc.Events}.Eventf(rc.batch, nil, corev1.EventTypeWarning, v1alpha1.ReasonRunRefused, "Run",
				"No run can be made of %s. Shorten the item or the template.", text.Line(err.Error(), 512))
		} else {
			refusal = cmp.Or(refusal, err)
		}
	}
	return refusal
}

func (rc *reconciliation) createRun(ctx context.Context, entry *v1alpha1.BatchRun) error {
	rendered, err := rc.template.Render(rc.items[entry.Item])
	if err != nil {
		return fmt.Errorf("item %d: %w", entry.Item, err)
	}
	b := rc.batch
	run := &v1alpha1.AgentRun{Spec: rendered.Spec, ObjectMeta: owned.FromTemplate(b, v1alpha1.AgentBatchKind, owned.ByBatch(b, *entry), rendered.Metadata,
		map[string]string{v1alpha1.BatchLabel: b.Name, v1alpha1.ItemLabel: fmt.Sprint(entry.Item), v1alpha1.TryLabel: fmt.Sprint(entry.Try)})}
	owned.CopyLabels(&run.ObjectMeta, b, v1alpha1.ScheduleLabel)
	origin := owned.Origin(b)
	origin[v1alpha1.BatchLabel], origin[v1alpha1.ItemLabel] = b.Name, fmt.Sprint(entry.Item)
	if ref := b.Spec.TemplateRef; ref != nil {
		origin[v1alpha1.TemplateLabel] = ref.Name
		metav1.SetMetaDataLabel(&run.ObjectMeta, v1alpha1.TemplateLabel, ref.Name)
	}
	if key := pullrequest.ItemKey(rc.items[entry.Item]); key != "" && run.Spec.PullRequest() != nil {
		origin[pullrequest.ItemKeyLabel] = key
	}
	owned.SetOrigin(&run.ObjectMeta, origin)
	metav1.SetMetaDataAnnotation(&run.ObjectMeta, v1alpha1.ItemAnnotation, rc.template.Summary(rc.items[entry.Item]))
	if err := adopt.CreateOrAdopt(ctx, rc.Client, rc.APIReader, b, run); err != nil {
		return fmt.Errorf("item %d: %w", entry.Item, err)
	}
	entry.UID = run.UID
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Created a run", "AgentRun", klog.KObj(run), "item", entry.Item, "try", entry.Try)
	}
	return nil
}
