package gateway

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

const (
	// catchUpDelay is how long a new watch gets to deliver the events that were missed, or to fail.
	catchUpDelay = 500 * time.Millisecond
	// rewatchGrace covers the gap between two watches. The API server ends every watch after some minutes.
	rewatchGrace = 2 * time.Second
)

// informer tracks whether its watch is open. HasSynced says only that the first list succeeded.
type informer struct {
	toolscache.SharedIndexInformer

	mu sync.Mutex
	// The cache is current after from, while a watch is open, and before until, after a watch has ended. from is zero
	// while no watch is open.
	from, until time.Time
}

// NewInformer makes informers that track their watches. The gateway's cache must use it.
func NewInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	i, api := &informer{}, toolscache.ToListerWatcherWithContext(source)
	i.SharedIndexInformer = toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return retryWhileDown(ctx, func() (runtime.Object, error) { return api.ListWithContext(ctx, options) })
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			opened, err := retryWhileDown(ctx, func() (watch.Interface, error) { return api.WatchWithContext(ctx, options) })
			if err != nil {
				return nil, err
			}
			return i.observe(opened, options.SendInitialEvents != nil && *options.SendInitialEvents), nil
		},
	}, kind, resync, indexers)
	return i
}

// trackingHandler records the informers that it is added to. A multi-namespace cache has one informer for each
// namespace, and exposes them in no other way.
type trackingHandler struct {
	toolscache.ResourceEventHandler
	informers []*informer
}

func (i *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	if f, ok := handler.(*trackingHandler); ok {
		f.informers = append(f.informers, i)
	}
	return i.SharedIndexInformer.AddEventHandler(handler)
}

// observe wraps a watch to record when it is open. A watch that starts with a list counts as open from the bookmark
// that ends the list.
func (i *informer) observe(source watch.Interface, listing bool) watch.Interface {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		<-proxy.StopChan()
		source.Stop()
	}()
	go func() {
		defer close(events)
		if !listing {
			defer i.markWatching()()
		}
		for event := range source.ResultChan() {
			select {
			case events <- event:
			case <-proxy.StopChan():
				return
			}
			if listing && endsList(event) {
				listing = false
				defer i.markWatching()()
			}
		}
	}()
	return proxy
}

func endsList(event watch.Event) bool {
	object, ok := event.Object.(metav1.Object)
	return ok && event.Type == watch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
}

// markWatching records that a watch is delivering changes. Call the returned function when the watch ends.
func (i *informer) markWatching() (ended func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	from := time.Now().Add(catchUpDelay)
	i.from = from
	return func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		if now := time.Now(); now.After(from) {
			i.until = now.Add(rewatchGrace)
		}
		if i.from.Equal(from) { // the next watch may have begun
			i.from = time.Time{}
		}
	}
}

// isCurrent reports whether the informer's cache can be trusted to be up to date.
func (i *informer) isCurrent() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	now := time.Now()
	return now.Before(i.until) || !i.from.IsZero() && now.After(i.from)
}
