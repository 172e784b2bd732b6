package agentbatch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/text"
)

const createsAtOnce = 8

// createRuns creates the planned runs, and lists their UIDs. It returns why one could not be created yet.
func (p *pass) createRuns(ctx context.Context, l ledger) (refusal error) {
	if l.spec.Suspend || !slices.ContainsFunc(l.Runs, func(entry v1alpha1.BatchRun) bool { return entry.UID == "" }) {
		return nil
	}
	if err := p.load(ctx); err != nil {
		return err
	} else if len(p.items) != int(l.Total) {
		return fmt.Errorf("the batch had %d items and now has %d; cancel it", l.Total, len(p.items))
	}
	errs := make([]error, len(l.Runs))
	var creating errgroup.Group
	var futile atomic.Bool
	creating.SetLimit(createsAtOnce)
	for i := range l.Runs {
		creating.Go(func() error {
			if l.Runs[i].UID == "" && !futile.Load() {
				// What is not about the item, such as a quota, would refuse the others too.
				if errs[i] = p.createRun(ctx, &l.Runs[i]); errs[i] != nil && !apierrors.IsInvalid(errs[i]) {
					futile.Store(true)
				}
			}
			return nil
		})
	}
	_ = creating.Wait() // each has left its error in errs
	for i, err := range errs {
		if apierrors.HasStatusCause(err, metav1.CauseTypeTooLong) || apierrors.IsRequestEntityTooLargeError(err) {
			// Nobody can mend that, since items cannot change.
			l.failed[l.Runs[i].Item] = true
			p.Events.Eventf(p.batch, nil, corev1.EventTypeWarning, v1alpha1.ReasonRunRefused, "Run", "%s", text.Line("No run can be made of "+err.Error(), 512))
		} else {
			refusal = cmp.Or(refusal, err)
		}
	}
	return refusal
}

func (p *pass) createRun(ctx context.Context, entry *v1alpha1.BatchRun) error {
	rendered, err := p.template.Render(p.items[entry.Item])
	if err != nil {
		return fmt.Errorf("item %d: %w", entry.Item, err)
	}
	b := p.batch
	run := &v1alpha1.AgentRun{Spec: rendered.Spec, ObjectMeta: owned.FromTemplate(b, v1alpha1.AgentBatchKind, owned.ByBatch(b, *entry), rendered.Metadata,
		map[string]string{v1alpha1.BatchLabel: b.Name, v1alpha1.ItemLabel: fmt.Sprint(entry.Item), v1alpha1.TryLabel: fmt.Sprint(entry.Try)})}
	if err := owned.CreateOrAdopt(ctx, p.Client, p.Live, b, run); err != nil {
		return fmt.Errorf("item %d: %w", entry.Item, err)
	}
	entry.UID = run.UID
	return nil
}
