// Package adopt lets a reconciler create an object again without harm. An earlier pass may have made it, whose
// status write was lost or has not reached the cache.
package adopt

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OrCreate creates an object, or gives it the UID of the one of that name which its owner already controls.
// Any error may hide that one, as admission and quotas speak first. live reads past the cache.
func OrCreate(ctx context.Context, c client.Client, live client.Reader, owner, object client.Object) error {
	refusal := c.Create(ctx, object)
	if refusal == nil {
		return nil
	}
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	existing := &metav1.PartialObjectMetadata{}
	existing.SetGroupVersionKind(kind)
	switch {
	case live.Get(ctx, client.ObjectKeyFromObject(object), existing) != nil, !metav1.IsControlledBy(existing, owner):
		return refusal
	case existing.DeletionTimestamp != nil:
		return errors.New("one of that name is still being deleted")
	}
	object.SetUID(existing.UID)
	return nil
}
