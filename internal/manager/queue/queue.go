// Package queue limits the number of active runs, shares the slots fairly between namespaces, and starts no more runs
// than the archive budget has room for. Its state is in memory only: a new leader rebuilds it from the runs.
package queue

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// Limits limit the runs that have a pod. Zero means no limit.
type Limits struct {
	Total, PerNamespace int
	// Namespaces overrides PerNamespace for the namespaces that it lists.
	Namespaces map[string]int
	// ArchiveBytes bounds what runs have stored in ConfigMaps, plus the records of decisions, plus what those with a slot may still store.
	ArchiveBytes int64
}

func (l Limits) of(namespace string) int {
	if own, has := l.Namespaces[namespace]; has {
		return own
	}
	return l.PerNamespace
}

// Slots returns how many runs of a namespace may have a pod at most, or 0 for any number. Without a default store,
// each such run reserves a part of the archive budget.
func (l Limits) Slots(namespace string, defaultStore bool) int {
	limits := []int{l.Total, l.of(namespace)}
	if !defaultStore {
		limits = append(limits, int(l.ArchiveBytes/gatewayrpc.MaxArchive))
	}
	limits = slices.DeleteFunc(limits, func(limit int) bool { return limit == 0 })
	if len(limits) == 0 {
		return 0
	}
	return slices.Min(limits)
}

// Queue is safe for concurrent use.
type Queue struct {
	limits Limits
	wake   func(types.NamespacedName)

	mu     sync.Mutex
	active int
	// lastPosition is the position of the namespace that was last moved to the back.
	lastPosition int
	namespaces   map[string]*namespaceQueue

	archives map[types.NamespacedName]Archive
	// stored is the sum over all archives, and reserved that of MayStore over the runs that hold a slot.
	stored, reserved int64
	spent            bool

	// records has the size of each decided Approval, and recorded is their sum.
	records  map[types.UID]int64
	recorded int64
}

// namespaceQueue holds the active and the waiting runs of one namespace.
type namespaceQueue struct {
	namespace string
	holders   map[string]bool
	// waiting is sorted by creation time. waitingByName indexes the same runs.
	waiting       []waiter
	waitingByName map[string]waiter
	// position orders namespaces that hold equally many slots. A namespace moves to the back when it is added, and when
	// it takes or releases a slot.
	position int
}

type waiter struct {
	name    string
	created time.Time
}

func (w waiter) compare(other waiter) int {
	return cmp.Or(w.created.Compare(other.created), strings.Compare(w.name, other.name))
}

// New returns an empty queue. The queue calls wake when a waiting run must be reconciled. wake must not block.
func New(limits Limits, wake func(types.NamespacedName)) *Queue {
	return &Queue{
		limits: limits, wake: wake, namespaces: map[string]*namespaceQueue{}, archives: map[types.NamespacedName]Archive{}, records: map[types.UID]int64{},
	}
}

// TryAcquire takes a slot for a run and reports true, or enqueues the run and reports false.
func (q *Queue) TryAcquire(run types.NamespacedName, created time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	added := q.enqueue(run, created)
	if added {
		q.grantSlots(run)
	}
	return q.namespaceQueue(run.Namespace).holders[run.Name]
}

// EnqueueAll enqueues runs, given their creation times, before it grants any slot. The map's order then does not
// matter.
func (q *Queue) EnqueueAll(runs map[types.NamespacedName]time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for run, created := range runs {
		q.enqueue(run, created)
	}
	q.grantSlots(types.NamespacedName{})
}

// enqueue adds a waiting run. It reports false if the run already waits or holds a slot.
func (q *Queue) enqueue(run types.NamespacedName, created time.Time) bool {
	ns, w := q.namespaceQueue(run.Namespace), waiter{run.Name, created}
	if known, waits := ns.waitingByName[run.Name]; waits && known.compare(w) == 0 || ns.holders[run.Name] {
		return false
	}
	ns.dequeue(run.Name) // an earlier run of that name
	i, _ := slices.BinarySearchFunc(ns.waiting, w, waiter.compare)
	ns.waiting, ns.waitingByName[run.Name] = slices.Insert(ns.waiting, i, w), w
	return true
}

// ForceAcquire gives a run a slot, even beyond the limits.
func (q *Queue) ForceAcquire(run types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if ns := q.namespaceQueue(run.Namespace); !ns.holders[run.Name] {
		ns.dequeue(run.Name)
		ns.holders[run.Name] = true
		q.active++
		q.reserved += q.archives[run].MayStore
	}
}

// Release frees a run's slot, or removes the run from the queue.
func (q *Queue) Release(run types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ns := q.namespaceQueue(run.Namespace)
	if ns.holders[run.Name] {
		delete(ns.holders, run.Name)
		q.active--
		q.reserved -= q.archives[run].MayStore
		q.moveToBack(ns)
		q.grantSlots(run)
	} else {
		ns.dequeue(run.Name)
	}
	if len(ns.holders)+len(ns.waiting) == 0 {
		delete(q.namespaces, run.Namespace)
	}
}

func (q *Queue) namespaceQueue(namespace string) *namespaceQueue {
	if q.namespaces[namespace] == nil {
		q.namespaces[namespace] = &namespaceQueue{namespace: namespace, holders: map[string]bool{}, waitingByName: map[string]waiter{}}
		// If new namespaces went first, two namespaces that run one run at a time could starve a third.
		q.moveToBack(q.namespaces[namespace])
	}
	return q.namespaces[namespace]
}

func (q *Queue) moveToBack(ns *namespaceQueue) {
	q.lastPosition++
	ns.position = q.lastPosition
}

func (ns *namespaceQueue) dequeue(name string) {
	if w, waits := ns.waitingByName[name]; waits {
		i, _ := slices.BinarySearchFunc(ns.waiting, w, waiter.compare)
		ns.waiting = slices.Delete(ns.waiting, i, i+1)
		delete(ns.waitingByName, name)
	}
}

// grantSlots gives each free slot to the namespace with the fewest active runs, or on a tie to the namespace that has
// waited longest. There it picks the oldest run whose archive fits. It wakes each such run except the caller.
func (q *Queue) grantSlots(caller types.NamespacedName) {
	for q.limits.Total == 0 || q.active < q.limits.Total {
		var next *namespaceQueue
		var run types.NamespacedName
		for _, ns := range q.namespaces {
			if limit := q.limits.of(ns.namespace); len(ns.waiting) == 0 || limit > 0 && len(ns.holders) >= limit {
				continue
			}
			if next != nil && cmp.Or(len(ns.holders)-len(next.holders), ns.position-next.position) >= 0 {
				continue
			}
			if first, found := q.firstWithRoom(ns); found {
				next, run = ns, first
			}
		}
		if next == nil {
			return
		}
		next.dequeue(run.Name)
		next.holders[run.Name] = true
		q.reserved += q.archives[run].MayStore
		q.moveToBack(next)
		q.active++
		if run != caller {
			q.wake(run)
		}
	}
}
