// Package adopt lets a reconciler create an object again without harm.
package adopt

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CreateOrAdopt creates an object. If the owner already controls an object of that name, because an earlier reconcile
// created it and then failed to write the status, CreateOrAdopt sets that object's UID instead. It checks after any
// error, because admission and quotas refuse a create before the name is found to be taken.
func CreateOrAdopt(ctx context.Context, c client.Client, apiReader client.Reader, owner, object client.Object) error {
	createErr := c.Create(ctx, object)
	if createErr == nil {
		return nil
	}
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	existing := &metav1.PartialObjectMetadata{}
	existing.SetGroupVersionKind(kind)
	switch err := apiReader.Get(ctx, client.ObjectKeyFromObject(object), existing); {
	case err != nil, !metav1.IsControlledBy(existing, owner):
		return createErr
	case existing.DeletionTimestamp != nil:
		return errors.New("one of that name is still being deleted")
	}
	object.SetUID(existing.UID)
	return nil
}
