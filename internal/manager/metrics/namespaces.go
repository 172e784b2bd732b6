package metrics

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// maxNamespaces bounds the series where anyone can make namespaces.
	maxNamespaces = 200
	// otherNamespace is the label of all further namespaces. It is not a valid namespace name.
	otherNamespace = "_other"
)

var namespaces = namespaceLabels{own: map[string]*time.Timer{}, retention: 5 * time.Minute}

// namespaceLabels gives the first maxNamespaces namespaces that use Gatehouse a label value of their own.
type namespaceLabels struct {
	// retention is how long the series of a deleted namespace stay, so that their last values are scraped.
	retention time.Duration

	mu sync.Mutex
	// own holds the namespaces that have their own series. A deleted namespace has the timer that drops them.
	own map[string]*time.Timer
}

// admit gives a namespace its series, if there is room.
func (n *namespaceLabels) admit(namespace string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken := len(n.own)
	if _, overflowed := n.own[otherNamespace]; overflowed {
		taken--
	}
	if _, known := n.own[namespace]; !known && taken >= maxNamespaces {
		namespace = otherNamespace
	}
	if _, known := n.own[namespace]; !known {
		startAtZero(namespace)
	}
	n.own[namespace] = nil
}

// retire drops the series of a deleted namespace after a while, unless it is admitted again.
func (n *namespaceLabels) retire(namespace string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, known := n.own[namespace]; !known {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(n.retention, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.own[namespace] != timer {
			return
		}
		delete(n.own, namespace)
		rules.forget(namespace)
		for _, c := range counters {
			c.DeletePartialMatch(prometheus.Labels{"namespace": namespace})
		}
	})
	n.own[namespace] = timer
}

func (n *namespaceLabels) label(namespace string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, known := n.own[namespace]; known {
		return namespace
	}
	return otherNamespace
}

func (n *namespaceLabels) all() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Collect(maps.Keys(n.own))
}
