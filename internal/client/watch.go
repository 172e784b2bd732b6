package client

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// retryPause is the wait before a broken stream is opened again.
const retryPause = 500 * time.Millisecond

// selection is some of the objects of one of Gatehouse's kinds.
type selection struct{ resource, namespace, fields string }

func (c *Client) query(s selection, options metav1.ListOptions) *rest.Request {
	options.FieldSelector = s.fields
	return in(c.gatehouse.Get(), s.namespace, s.resource).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list returns the selected objects, and the version from which to watch them.
func list[T metav1.Object](ctx context.Context, c *Client, s selection) (objects []T, version string, err error) {
	listed, err := c.query(s, metav1.ListOptions{}).Do(ctx).Get()
	if err != nil {
		return nil, "", access{"list", s.resource, s.namespace}.explain(err)
	}
	about, err := meta.ListAccessor(listed)
	if err != nil {
		return nil, "", err
	}
	err = meta.EachListItem(listed, func(item runtime.Object) error {
		objects = append(objects, item.(T))
		return nil
	})
	return objects, about.GetResourceVersion(), err
}

// follow gives changed all of the selected objects, at first and after each change, until ctx ends.
// Once it has listed them, it outlasts every failure but a refusal.
func follow[T metav1.Object](ctx context.Context, c *Client, s selection, changed func([]T)) error {
	for reached := false; ; {
		objects, version, err := list[T](ctx, c, s)
		if err == nil {
			reached = true
			changed(objects)
			err = watchFrom(ctx, c, s, objects, version, changed)
		}
		if ctx.Err() == nil && (!reached || refused(err)) {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// followOne is follow for one object. Once that is gone, it ends with the error deleted.
func followOne[T metav1.Object](ctx context.Context, c *Client, resource string, object T, deleted error, changed func(T)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err := follow(ctx, c, selection{resource, object.GetNamespace(), "metadata.name=" + object.GetName()}, func(found []T) {
		if len(found) == 0 || found[0].GetUID() != object.GetUID() {
			stop(deleted)
			return
		}
		changed(found[0])
	})
	if errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

func watchFrom[T metav1.Object](ctx context.Context, c *Client, s selection, listed []T, version string, changed func([]T)) error {
	stream, err := c.query(s, metav1.ListOptions{Watch: true, ResourceVersion: version}).Watch(ctx)
	if err != nil {
		return access{"watch", s.resource, s.namespace}.explain(err)
	}
	defer stream.Stop()
	current := map[types.UID]T{}
	for _, object := range listed {
		current[object.GetUID()] = object
	}
	for event := range stream.ResultChan() {
		switch object, ok := event.Object.(T); {
		case !ok:
			return apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			delete(current, object.GetUID())
		default:
			current[object.GetUID()] = object
		}
		changed(slices.Collect(maps.Values(current)))
	}
	return nil
}

// refused reports whether asking again would get the same error.
func refused(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && slices.Contains([]int32{http.StatusUnauthorized, http.StatusForbidden}, status.ErrStatus.Code)
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(retryPause):
		return nil
	}
}
