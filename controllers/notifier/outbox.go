package notifier

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// key identifies a message by its object and its event.
type key struct {
	types.NamespacedName
	uid   types.UID
	event notify.Event
}

// object returns an object that has only the kind, the name and the UID of the one that the message tells of.
func (k key) object() client.Object {
	identity := metav1.ObjectMeta{Namespace: k.Namespace, Name: k.Name, UID: k.uid}
	switch k.event {
	case notify.RunFailed, notify.RunPublished:
		return &v1alpha1.AgentRun{ObjectMeta: identity}
	case notify.BatchFailed:
		return &v1alpha1.AgentBatch{ObjectMeta: identity}
	default:
		return &v1alpha1.Approval{ObjectMeta: identity}
	}
}

type state int

const (
	unsent state = iota
	sent
	// recorded means that the object's status has the delivery, or that the object is gone.
	recorded
)

type entry struct {
	key
	state   state
	message notify.Message
	// deadline is when the message is no longer worth sending.
	deadline time.Time
}

// outbox holds a receiver's messages in memory. It holds them whole, because a TTL or a history limit may delete a failed
// run before its message is sent.
type outbox struct {
	mu      sync.Mutex
	entries map[key]entry
}

// add reports whether the entry is new.
func (o *outbox) add(e entry) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, found := o.entries[e.key]; found {
		return false
	}
	if o.entries == nil {
		o.entries = map[key]entry{}
	}
	o.entries[e.key] = e
	return true
}

func (o *outbox) get(k key) (entry, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	e, found := o.entries[k]
	return e, found
}

// advance moves an entry to a later state, in which it needs no message.
func (o *outbox) advance(k key, to state) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, found := o.entries[k]; found {
		o.entries[k] = entry{key: k, state: to}
	}
}

func (o *outbox) remove(k key) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.entries, k)
}

// unsentOf returns the unsent entries of an event.
func (o *outbox) unsentOf(event notify.Event) (entries []entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range o.entries {
		if e.event == event && e.state == unsent {
			entries = append(entries, e)
		}
	}
	return entries
}
