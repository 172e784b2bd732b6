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
	// catchUpDelay is how long a new watch is given to deliver what was missed, or to say that it cannot.
	catchUpDelay = 500 * time.Millisecond
	// rewatchGrace bridges the gap between a watch that ends, as each does after minutes, and the next.
	rewatchGrace = 2 * time.Second
)

// informer knows whether it is following the API server. HasSynced says only that it once was.
type informer struct {
	toolscache.SharedIndexInformer

	mu sync.Mutex
	// from and until bound the time in which the open watch, or the last one, vouches for the cache.
	// from is zero while no watch is delivering changes.
	from, until time.Time
}

// NewInformer makes the informers of a cache that a gateway can work with.
func NewInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	i, api := &informer{}, toolscache.ToListerWatcherWithContext(source)
	i.SharedIndexInformer = toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: api.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			opened, err := api.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return i.observe(opened, options.SendInitialEvents != nil && *options.SendInitialEvents), nil
		},
	}, kind, resync, indexers)
	return i
}

// trackingHandler is a handler that learns which informers it was added to. A cache of several namespaces has
// one for each, and shows them in no other way.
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

// observe passes a watch on. One that begins by listing counts from the bookmark that ends the list.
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

// markWatching notes that a watch delivers changes, until it has ended.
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

// isCurrent reports whether the informer's cache can be taken for the state of the cluster.
func (i *informer) isCurrent() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	now := time.Now()
	return now.Before(i.until) || !i.from.IsZero() && now.After(i.from)
}
