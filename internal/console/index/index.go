// Package index keeps the lists that one person looks at. The API server lists by name and cannot search, so a page that
// shows the newest or the most urgent first needs the whole list. Each list is read and watched with the person's own
// rights, and those rights are checked again whenever it is used.
package index

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/internal/client"
)

const (
	// idleTimeout is how long a list is kept after its last use.
	idleTimeout = 5 * time.Minute
	// maxLists is the number of lists above which the unused ones are dropped early. Each holds a watch, and a person can
	// ask for any namespace's name.
	maxLists = 1000
)

// Index holds one person's lists. It is safe for concurrent use.
type Index struct {
	ctx    context.Context
	client *client.Client
	scope  *scope

	mu    sync.Mutex
	lists map[key]*list
}

type key struct {
	source
	namespace string
}

// New returns an empty index that lasts until ctx ends. It looks in namespaces if the person may not list the whole cluster.
func New(ctx context.Context, c *client.Client, namespaces []string) *Index {
	return &Index{ctx: ctx, client: c, scope: newScope(c, namespaces), lists: map[key]*list{}}
}

// Snapshot is a list at one moment.
type Snapshot[T any] struct {
	// Items are in no order. The slice is the caller's; the objects are shared, and must not be changed.
	Items []T
	// Loading is set while only a part of the list has arrived.
	Loading bool
	// Only names the namespaces that were read, if the person asked for all and may not list the whole cluster.
	Only []string
}

// Read returns the objects of a kind in a namespace. An empty namespace means all that the person may list.
// It waits for a new list's first page, and not for the rest.
func Read[T metav1.Object](ctx context.Context, x *Index, kind Kind[T], namespace string) (Snapshot[T], error) {
	var snapshot Snapshot[T]
	namespaces, err := x.scope.allowed(ctx, kind.resource, namespace)
	if err != nil {
		return snapshot, err
	}
	if namespaces[0] != namespace {
		snapshot.Only = namespaces
	}
	lists := acquire(x, kind, namespaces)
	defer x.release(lists)
	for _, l := range lists {
		loading, err := l.each(ctx, func(object metav1.Object) { snapshot.Items = append(snapshot.Items, object.(T)) })
		if err != nil {
			return Snapshot[T]{}, err
		}
		snapshot.Loading = snapshot.Loading || loading
	}
	return snapshot, nil
}

// Watch calls changed at once, and whenever Read may return something new, until ctx ends.
func Watch[T metav1.Object](ctx context.Context, x *Index, kind Kind[T], namespace string, changed func()) error {
	namespaces, err := x.scope.allowed(ctx, kind.resource, namespace)
	if err != nil {
		return err
	}
	lists := acquire(x, kind, namespaces)
	defer x.release(lists)
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range lists {
		group.Go(func() error { return l.watch(ctx, changed) })
	}
	return group.Wait()
}

// Remember adds a namespace to those that are tried for a person who may not list the whole cluster.
func (x *Index) Remember(namespace string) { x.scope.remember(namespace) }

// Namespaces returns the names that a person may want to choose from.
func (x *Index) Namespaces() []string { return x.scope.known() }

// acquire returns a list for each namespace, and starts those that are new. The caller must release them.
func acquire[T metav1.Object](x *Index, kind Kind[T], namespaces []string) (lists []*list) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, namespace := range namespaces {
		k := key{kind.source, namespace}
		l := x.lists[k]
		if l == nil {
			l = startList(x.ctx, x.client.In(namespace), k, func(object metav1.Object) {
				object.SetManagedFields(nil)
				delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
				kind.trim(object.(T))
			})
			l.idle = time.AfterFunc(idleTimeout, func() { x.dropIfUnused(l) })
			x.lists[k] = l
		}
		l.users++
		lists = append(lists, l)
	}
	if len(x.lists) > maxLists {
		for _, l := range x.lists {
			x.dropIfUnusedLocked(l)
		}
	}
	return lists
}

func (x *Index) release(lists []*list) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, l := range lists {
		l.users--
		l.idle.Reset(idleTimeout)
	}
}

func (x *Index) dropIfUnused(l *list) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.dropIfUnusedLocked(l)
}

func (x *Index) dropIfUnusedLocked(l *list) {
	if l.users == 0 && x.lists[l.key] == l {
		l.idle.Stop()
		l.stop()
		delete(x.lists, l.key)
	}
}
