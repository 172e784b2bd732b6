// Package queue shares a cluster's slots for active runs fairly between namespaces, and starts no more runs than
// the budget for archives has room for. It keeps no state that the runs do not have: a new leader tells it who
// holds a slot, who waits, and what each has stored.
package queue

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Limits bound the runs that have a pod. Zero is no bound.
type Limits struct {
	Total, PerNamespace int
	// Namespaces replace PerNamespace for some.
	Namespaces map[string]int
	// ArchiveBytes bounds what runs have stored in ConfigMaps, plus what those with a slot may still store.
	ArchiveBytes int64
}

func (l Limits) of(namespace string) int {
	if own, has := l.Namespaces[namespace]; has {
		return own
	}
	return l.PerNamespace
}

// Queue is safe for concurrent use.
type Queue struct {
	limits Limits
	wake   func(types.NamespacedName)

	mu     sync.Mutex
	active int
	// turns counts the times that a lane has gone to the back.
	turns int
	lanes map[string]*lane

	archives map[types.NamespacedName]Archive
	// stored is the sum over all archives, and reserved that of MayStore over the runs that hold a slot.
	stored, reserved int64
	spent            bool
}

// lane has the runs of one namespace, by name.
type lane struct {
	namespace string
	holders   map[string]bool
	// waiting is in order of creation, and inLine has the same by name.
	waiting []waiter
	inLine  map[string]waiter
	// turn is when it last came, or took or gave back a slot.
	turn int
}

type waiter struct {
	name    string
	created time.Time
}

func (w waiter) compare(other waiter) int {
	return cmp.Or(w.created.Compare(other.created), strings.Compare(w.name, other.name))
}

// New returns an empty queue, which calls wake for a run that has waited and now has a slot. wake must not block.
func New(limits Limits, wake func(types.NamespacedName)) *Queue {
	return &Queue{limits: limits, wake: wake, lanes: map[string]*lane{}, archives: map[types.NamespacedName]Archive{}}
}

// Ask reports whether a run has a slot, and otherwise puts it in line.
func (q *Queue) Ask(run types.NamespacedName, created time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.join(run, created) {
		q.serve(run)
	}
	return q.lane(run.Namespace).holders[run.Name]
}

// AskAll puts runs in line by their times of creation, and only then serves them, so that it does not matter
// which comes first.
func (q *Queue) AskAll(runs map[types.NamespacedName]time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for run, created := range runs {
		q.join(run, created)
	}
	q.serve(types.NamespacedName{})
}

// join puts a run in line, and reports whether it is new there.
func (q *Queue) join(run types.NamespacedName, created time.Time) bool {
	l, w := q.lane(run.Namespace), waiter{run.Name, created}
	if known, waits := l.inLine[run.Name]; waits && known.compare(w) == 0 || l.holders[run.Name] {
		return false
	}
	l.leaveLine(run.Name) // an earlier run of that name
	i, _ := slices.BinarySearchFunc(l.waiting, w, waiter.compare)
	l.waiting, l.inLine[run.Name] = slices.Insert(l.waiting, i, w), w
	return true
}

// Hold counts a run as active, whatever the limits.
func (q *Queue) Hold(run types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if l := q.lane(run.Namespace); !l.holders[run.Name] {
		l.leaveLine(run.Name)
		l.holders[run.Name] = true
		q.active++
		q.reserved += q.archives[run].MayStore
	}
}

// Release takes a run's slot, or its place in line.
func (q *Queue) Release(run types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lane(run.Namespace)
	if l.holders[run.Name] {
		delete(l.holders, run.Name)
		q.active--
		q.reserved -= q.archives[run].MayStore
		q.toBack(l)
		q.serve(run)
	} else {
		l.leaveLine(run.Name)
	}
	if len(l.holders)+len(l.waiting) == 0 {
		delete(q.lanes, run.Namespace)
	}
}

func (q *Queue) lane(namespace string) *lane {
	if q.lanes[namespace] == nil {
		q.lanes[namespace] = &lane{namespace: namespace, holders: map[string]bool{}, inLine: map[string]waiter{}}
		// If newcomers went first, two namespaces that run one at a time could shut out a third.
		q.toBack(q.lanes[namespace])
	}
	return q.lanes[namespace]
}

func (q *Queue) toBack(l *lane) {
	q.turns++
	l.turn = q.turns
}

func (l *lane) leaveLine(name string) {
	if w, waits := l.inLine[name]; waits {
		i, _ := slices.BinarySearchFunc(l.waiting, w, waiter.compare)
		l.waiting = slices.Delete(l.waiting, i, i+1)
		delete(l.inLine, name)
	}
}

// serve gives each free slot to the namespace that has the fewest, or else has waited longest for one, and
// there to the oldest run whose archive has room. It wakes all but the caller.
func (q *Queue) serve(caller types.NamespacedName) {
	for q.limits.Total == 0 || q.active < q.limits.Total {
		var next *lane
		var run types.NamespacedName
		for _, l := range q.lanes {
			if limit := q.limits.of(l.namespace); len(l.waiting) == 0 || limit > 0 && len(l.holders) >= limit {
				continue
			}
			if next != nil && cmp.Or(len(l.holders)-len(next.holders), l.turn-next.turn) >= 0 {
				continue
			}
			if first, found := q.firstWithRoom(l); found {
				next, run = l, first
			}
		}
		if next == nil {
			return
		}
		next.leaveLine(run.Name)
		next.holders[run.Name] = true
		q.reserved += q.archives[run].MayStore
		q.toBack(next)
		if q.active++; run != caller {
			q.wake(run)
		}
	}
}
