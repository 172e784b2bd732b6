package client

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

// retryInterval is the wait before a broken watch or log stream is opened again.
const retryInterval = 500 * time.Millisecond

// watchAll calls changed with all selected objects: after the first list, and after each change.
// It ends when ctx does, when the first list fails, or when the user lacks a right. It retries after other errors.
func watchAll[T metav1.Object](ctx context.Context, c *Client, s selection, changed func([]T)) error {
	// The reflector would log its errors to standard error, in the middle of the plugin's output.
	silent := logr.Discard()
	ctx, stop := context.WithCancelCause(logr.NewContext(ctx, silent))
	defer stop(nil)

	listed := false
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// The reflector's options allow a stale list, in which a run that was just created would look deleted.
			objects, err := c.query(s, metav1.ListOptions{}).Do(ctx).Get()
			if err != nil && (!listed || isAuthError(err)) {
				stop(access{"list", s.resource, s.namespace}.explain(err))
			}
			listed = true
			return objects, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			stream, err := c.query(s, options).Watch(ctx)
			if isAuthError(err) {
				stop(access{"watch", s.resource, s.namespace}.explain(err))
			}
			return stream, err
		},
	}
	store := cache.NewUndeltaStore(func(stored []any) {
		objects := make([]T, len(stored))
		for i, object := range stored {
			objects[i] = object.(T)
		}
		changed(objects)
	}, cache.MetaNamespaceKeyFunc)

	var expectedType T
	options := cache.ReflectorOptions{Name: s.resource, Logger: &silent, Backoff: &wait.Backoff{Duration: retryInterval}}
	cache.NewReflectorWithOptions(listThenWatch{source}, expectedType, store, options).RunWithContext(ctx)
	return context.Cause(ctx)
}

// listThenWatch turns off streaming lists, with which a reflector retries an unreachable server for ever.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// watchOne is watchAll for a single object. It returns errDeleted once the object is gone, or is replaced by a new object of the same name.
func watchOne[T metav1.Object](ctx context.Context, c *Client, resource string, object T, errDeleted error, changed func(T)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	return watchAll(ctx, c, selection{resource, object.GetNamespace(), "metadata.name=" + object.GetName()}, func(found []T) {
		if len(found) == 0 || found[0].GetUID() != object.GetUID() {
			stop(errDeleted)
			return
		}
		changed(found[0])
	})
}

// isAuthError reports whether the API server answered 401 or 403, which a retry would not change.
func isAuthError(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && (status.ErrStatus.Code == http.StatusUnauthorized || status.ErrStatus.Code == http.StatusForbidden)
}
