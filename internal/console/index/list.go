package index

import (
	"context"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"gatehouse.dev/gatehouse/internal/client"
)

const (
	pageSize      = 500
	retryInterval = time.Second
	// pollInterval is the least wait between two lists for a person who may not watch.
	pollInterval = 5 * time.Second
)

// list mirrors one resource of one namespace. Unlike a reflector, it shows its first page before the last has arrived,
// tells its readers when the API server is away, and works without the right to watch.
type list struct {
	key    key
	client *client.Client
	trim   func(metav1.Object)
	stop   context.CancelFunc
	// users and idle are guarded by the Index.
	users int
	idle  *time.Timer

	mu       sync.Mutex
	objects  map[types.UID]metav1.Object // nil before the first page
	complete bool
	err      error
	changed  chan struct{} // closed and replaced at each change
}

func startList(ctx context.Context, c *client.Client, k key, trim func(metav1.Object)) *list {
	l := &list{key: k, client: c, trim: trim, changed: make(chan struct{})}
	ctx, l.stop = context.WithCancel(ctx)
	go l.run(ctx)
	return l
}

func (l *list) run(ctx context.Context) {
	for ctx.Err() == nil {
		start := time.Now()
		version, err := l.load(ctx)
		loadTime, wait := time.Since(start), retryInterval
		if err != nil {
			l.update(func() { l.err = err })
		} else if err := l.follow(ctx, version); client.LacksRight(err) {
			wait = max(pollInterval, 10*loadTime)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	// The idle timer may hold the list for minutes after its session has ended.
	l.update(func() { l.objects, l.err = nil, ctx.Err() })
}

// load reads the whole list, and returns its resource version. A complete list is replaced only by a complete list.
func (l *list) load(ctx context.Context) (version string, err error) {
	objects := map[types.UID]metav1.Object{}
	for options := (metav1.ListOptions{FieldSelector: l.key.fields, LabelSelector: l.key.labels, Limit: pageSize}); ; {
		page, err := l.client.ListPage(ctx, l.key.resource, options)
		if err != nil {
			return "", err
		}
		// Each item is copied, so that it does not keep its whole page in memory.
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			object := item.(metav1.Object)
			l.trim(object)
			objects[object.GetUID()] = object
			return nil
		})
		if err != nil {
			return "", err
		}
		position := page.(metav1.ListInterface)
		options.Continue = position.GetContinue()
		if options.Continue == "" {
			l.update(func() { l.objects, l.complete, l.err = objects, true, nil })
			return position.GetResourceVersion(), nil
		}
		if !l.complete {
			l.update(func() { l.objects, l.err = maps.Clone(objects), nil })
		}
	}
}

// follow applies changes until a watch fails. The API server ends each watch after a while, which is no failure.
func (l *list) follow(ctx context.Context, version string) error {
	for {
		stream, err := l.client.Watch(ctx, l.key.resource, metav1.ListOptions{FieldSelector: l.key.fields, LabelSelector: l.key.labels, ResourceVersion: version, AllowWatchBookmarks: true})
		if err != nil {
			return err
		}
		next, err := l.apply(stream)
		if err != nil || next == "" {
			return err // The client reports a lost connection as a watch without events.
		}
		version = next
	}
}

// apply returns the resource version of a watch's last event.
func (l *list) apply(stream watch.Interface) (version string, err error) {
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return "", apierrors.FromObject(event.Object)
		}
		object := event.Object.(metav1.Object)
		version = object.GetResourceVersion()
		switch event.Type {
		case watch.Deleted:
			l.update(func() { delete(l.objects, object.GetUID()) })
		case watch.Added, watch.Modified:
			l.trim(object)
			l.update(func() { l.objects[object.GetUID()] = object })
		}
	}
	return version, nil
}

func (l *list) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	close(l.changed)
	l.changed = make(chan struct{})
}

// each waits for the first page, and calls visit for each object.
func (l *list) each(ctx context.Context, visit func(metav1.Object)) (loading bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.objects == nil && l.err == nil {
		first := l.changed
		l.mu.Unlock()
		select {
		case <-first:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	if l.err != nil {
		return false, l.err
	}
	for _, object := range l.objects {
		visit(object)
	}
	return !l.complete, ctx.Err()
}

func (l *list) watch(ctx context.Context, changed func()) error {
	for {
		l.mu.Lock()
		next := l.changed
		l.mu.Unlock()
		changed()
		select {
		case <-next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
