package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
)

// topic is something that a request can wait on.
type topic struct{ kind, namespace, name string }

// podTopic covers the run whose status names a pod.
func podTopic(uid types.UID) topic { return topic{kind: "Pod", name: string(uid)} }

func approvalTopic(namespace, name string) topic {
	return topic{v1alpha1.ApprovalKind, namespace, name}
}

func policyTopic(namespace, name string) topic {
	return topic{v1alpha1.ToolPolicyKind, namespace, name}
}

// candidatesTopic covers every ToolPolicy in Audit in a namespace.
func candidatesTopic(namespace string) topic { return policyTopic(namespace, "") }

func toolPolicyTopic(o client.Object) topic {
	if policystore.InAudit(o.(*unstructured.Unstructured)) {
		return candidatesTopic(o.GetNamespace())
	}
	return policyTopic(o.GetNamespace(), o.GetName())
}

func namespaceTopic(name string) topic { return topic{kind: "Namespace", name: name} }

// guardrailsTopic covers every ClusterToolPolicy.
var guardrailsTopic = topic{kind: v1alpha1.ClusterToolPolicyKind}

// changes wakes the long polls that wait on an object when the cache sees that object change. Other long polls are not
// woken.
type changes struct {
	informers []*informer
	// stopping is closed at shutdown, and ends every wait like a timeout.
	stopping <-chan struct{}

	mu      sync.Mutex
	waiting map[topic]map[chan struct{}]struct{}
}

func watchChanges(ctx context.Context, informers cache.Informers) (*changes, error) {
	c := &changes{stopping: ctx.Done(), waiting: map[topic]map[chan struct{}]struct{}{}}
	sources := map[client.Object]func(client.Object) topic{
		&v1alpha1.AgentRun{}:            func(o client.Object) topic { return podTopic(o.(*v1alpha1.AgentRun).Status.PodUID) },
		&v1alpha1.Approval{}:            func(o client.Object) topic { return approvalTopic(o.GetNamespace(), o.GetName()) },
		&v1alpha1.AgentBatch{}:          func(o client.Object) topic { return batchTopic(o.GetNamespace(), o.GetName()) },
		policystore.ToolPolicy():        toolPolicyTopic,
		policystore.ClusterToolPolicy(): func(client.Object) topic { return guardrailsTopic },
		policystore.Namespace():         func(o client.Object) topic { return namespaceTopic(o.GetName()) },
	}
	for kind, topicOf := range sources {
		handler := &trackingHandler{ResourceEventHandler: c.eventHandler(topicOf)}
		source, err := informers.GetInformer(ctx, kind)
		if err != nil {
			return nil, fmt.Errorf("getting an informer for the gateway: %w", err)
		}
		if _, err := source.AddEventHandler(handler); err != nil {
			return nil, fmt.Errorf("watching for the gateway: %w", err)
		}
		if len(handler.informers) == 0 {
			return nil, errors.New("the cache does not make its informers with gateway.NewInformer")
		}
		c.informers = append(c.informers, handler.informers...)
	}
	return c, nil
}

// isCurrent reports whether all informers are watching, so that no change can be missed.
func (c *changes) isCurrent() bool {
	return !slices.ContainsFunc(c.informers, func(i *informer) bool { return !i.isCurrent() })
}

func (c *changes) eventHandler(topicOf func(client.Object) topic) toolscache.ResourceEventHandler {
	notify := func(changed any) {
		if tombstone, ok := changed.(toolscache.DeletedFinalStateUnknown); ok {
			changed = tombstone.Obj
		}
		object, ok := changed.(client.Object)
		if !ok {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for wake := range c.waiting[topicOf(object)] {
			select {
			case wake <- struct{}{}:
			default: // a wake-up is already pending
			}
		}
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc: notify,
		UpdateFunc: func(old, changed any) {
			notify(old) // if a run has a new pod, wake the old pod's requests too
			notify(changed)
		},
		DeleteFunc: notify,
	}
}

// await calls check now and after each change to one of the topics, until check returns true or an error, or the
// timeout passes.
func (c *changes) await(ctx context.Context, timeout time.Duration, topics []topic, check func(context.Context) (bool, error)) (bool, error) {
	wake := make(chan struct{}, 1)
	unsubscribe := c.subscribe(wake, topics)
	defer unsubscribe()
	for timeUp := time.After(timeout); ; {
		if satisfied, err := check(ctx); satisfied || err != nil {
			return satisfied, err
		}
		select {
		case <-wake:
		case <-timeUp:
			return false, nil
		case <-c.stopping:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

func (c *changes) subscribe(wake chan struct{}, topics []topic) (unsubscribe func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range topics {
		if c.waiting[t] == nil {
			c.waiting[t] = map[chan struct{}]struct{}{}
		}
		c.waiting[t][wake] = struct{}{}
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, t := range topics {
			delete(c.waiting[t], wake)
			if len(c.waiting[t]) == 0 {
				delete(c.waiting, t)
			}
		}
	}
}
