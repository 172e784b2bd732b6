package client

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

// runsPerPage is small, as a run may hold a megabyte of files.
const runsPerPage = 250

// CreateBatch creates a batch in the client's namespace. With dryRun, the batch only passes admission.
func (c *Client) CreateBatch(ctx context.Context, b *v1alpha1.AgentBatch, dryRun bool) (*v1alpha1.AgentBatch, error) {
	created := &v1alpha1.AgentBatch{}
	return created, c.create(ctx, agentBatches, b, created, dryRun)
}

// Batch returns a batch of the client's namespace.
func (c *Client) Batch(ctx context.Context, name string) (*v1alpha1.AgentBatch, error) {
	return get[v1alpha1.AgentBatch](ctx, c.gatehouse, c.Namespace, agentBatches, name)
}

// Batches returns the batches of the client's namespace.
func (c *Client) Batches(ctx context.Context) ([]*v1alpha1.AgentBatch, error) {
	return list[*v1alpha1.AgentBatch](ctx, c, selection{agentBatches, c.Namespace, ""})
}

// WatchBatch calls changed with the batch, at once and after each change, until ctx ends or the batch is deleted.
func (c *Client) WatchBatch(ctx context.Context, b *v1alpha1.AgentBatch, changed func(*v1alpha1.AgentBatch)) error {
	return watchOne(ctx, c, agentBatches, b, errors.New("the batch was deleted"), changed)
}

// CancelBatch sets spec.cancel on a batch, and not on a later one of the same name.
func (c *Client) CancelBatch(ctx context.Context, b *v1alpha1.AgentBatch) error {
	return c.patchSpec(ctx, agentBatches, b, "cancel", true)
}

// SuspendBatch sets or clears spec.suspend on a batch, and not on a later one of the same name.
func (c *Client) SuspendBatch(ctx context.Context, b *v1alpha1.AgentBatch, suspend bool) error {
	return c.patchSpec(ctx, agentBatches, b, "suspend", suspend)
}

// Items returns a batch's items. For spec.itemsFrom it reads the batch's own copy, as the source may have changed since.
func (c *Client) Items(ctx context.Context, b *v1alpha1.AgentBatch) ([]v1alpha1.BatchItem, error) {
	source, name := b.Spec.ItemsFrom, b.Status.ItemsConfigMap
	if source == nil {
		return b.Spec.Items, nil
	}
	if name == "" {
		return nil, commandError{
			fmt.Errorf("the batch %s has not read its items from the ConfigMap %s", b.Name, source.ConfigMapKeyRef.Name),
			fmt.Sprintf("see why with: kubectl describe agentbatch %s -n %s", b.Name, b.Namespace),
		}
	}
	configMap, err := get[corev1.ConfigMap](ctx, c.core, b.Namespace, configMaps, name)
	if err != nil {
		return nil, fmt.Errorf("reading the batch's copy of its items: %w", err)
	}
	items, err := batch.Unpack(configMap.BinaryData, *source)
	if err != nil || len(items) != int(b.Status.Total) || !metav1.IsControlledBy(configMap, b) {
		return nil, errors.Join(fmt.Errorf("the ConfigMap %s is no longer the batch's copy of its %d items", name, b.Status.Total), err)
	}
	return items, nil
}

// ItemsOrBlanks is Items, except that a started batch whose items can no longer be read gets empty ones. It then calls unreadable.
func (c *Client) ItemsOrBlanks(ctx context.Context, b *v1alpha1.AgentBatch, unreadable func(error)) ([]v1alpha1.BatchItem, error) {
	items, err := c.Items(ctx, b)
	if err == nil || b.Status.StartTime == nil {
		return items, err
	}
	unreadable(err)
	return make([]v1alpha1.BatchItem, b.Status.Total), nil
}

// BatchRuns returns the runs that a batch controls. It drops each spec except for cancel and outputs, so that thousands
// of runs fit in memory.
func (c *Client) BatchRuns(ctx context.Context, b *v1alpha1.AgentBatch) (runs []*v1alpha1.AgentRun, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.query(selection{agentRuns, b.Namespace, ""}, options).Do(ctx).Get()
	})
	pages.PageSize, pages.PageBufferSize = runsPerPage, 0
	err = pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: v1alpha1.BatchLabel + "=" + b.Name}, func(object runtime.Object) error {
		// Runs left by an earlier batch of the same name have the label too.
		if run := object.(*v1alpha1.AgentRun); metav1.IsControlledBy(run, b) {
			runs = append(runs, &v1alpha1.AgentRun{
				ObjectMeta: metav1.ObjectMeta{Name: run.Name, Namespace: run.Namespace, Labels: run.Labels},
				Spec:       v1alpha1.AgentRunSpec{Cancel: run.Spec.Cancel, Outputs: run.Spec.Outputs},
				Status:     run.Status,
			})
		}
		return nil
	})
	return runs, access{"list", agentRuns, b.Namespace}.explain(err)
}
