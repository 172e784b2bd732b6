package client

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// CreateBatchWithFile creates a batch, and the ConfigMap that its itemsFrom names. The batch comes first, so that it owns
// the ConfigMap from the start: a runner may neither change nor delete one. If the ConfigMap is refused, the batch is deleted.
func (c *Client) CreateBatchWithFile(ctx context.Context, b *v1alpha1.AgentBatch, file *corev1.ConfigMap, dryRun bool) (*v1alpha1.AgentBatch, error) {
	if err := c.create(ctx, configMaps, file, &corev1.ConfigMap{}, true); err != nil {
		return nil, fmt.Errorf("the items need a ConfigMap: %w", err)
	}
	created, err := c.CreateBatch(ctx, b, dryRun)
	if err != nil || dryRun {
		return created, err
	}
	file = file.DeepCopy()
	file.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentBatchKind, Name: created.Name, UID: created.UID}}
	err = c.create(ctx, configMaps, file, &corev1.ConfigMap{}, false)
	if err == nil {
		return created, nil
	}
	if deleteErr := c.deleteObject(context.WithoutCancel(ctx), agentBatches, created); deleteErr != nil {
		return nil, fmt.Errorf("the batch %s was created without its items, so delete it: %w", created.Name, errors.Join(err, deleteErr))
	}
	return nil, fmt.Errorf("the ConfigMap for the items was not created, so the batch was deleted again: %w", err)
}

// ItemsFile returns what a key of a ConfigMap in the client's namespace holds now.
func (c *Client) ItemsFile(ctx context.Context, ref v1alpha1.ConfigMapKeyReference) (data []byte, found bool, err error) {
	configMap, err := get[corev1.ConfigMap](ctx, c.core, c.Namespace, configMaps, ref.Name)
	if apierrors.IsNotFound(err) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	if content, isText := configMap.Data[ref.Key]; isText {
		return []byte(content), true, nil
	}
	data, found = configMap.BinaryData[ref.Key]
	return data, found, nil
}
