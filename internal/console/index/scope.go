package index

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"gatehouse.dev/gatehouse/internal/client"
)

const (
	// denialLifetime is how long a namespace is passed over after a refusal. An allowance is never kept.
	denialLifetime = time.Minute
	parallelChecks = 8
	// maxKnown bounds the namespaces that a session collects from the addresses that it opens.
	maxKnown = 2000
)

// scope finds the namespaces in which a person may list a resource. Kubernetes has no request that says so.
type scope struct {
	client *client.Client

	mu         sync.Mutex
	namespaces sets.Set[string]
	deniedAt   map[[2]string]time.Time // by resource and namespace
}

func newScope(c *client.Client, namespaces []string) *scope {
	return &scope{client: c, namespaces: sets.New(namespaces...), deniedAt: map[[2]string]time.Time{}}
}

func (s *scope) remember(namespaces ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.namespaces.Len() < maxKnown {
		s.namespaces.Insert(namespaces...)
	}
}

func (s *scope) known() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sets.List(s.namespaces)
}

// allowed returns the namespace itself if the person may list there. For the empty namespace it falls back on the
// namespaces that it knows. It returns at least one namespace, or an error.
func (s *scope) allowed(ctx context.Context, resource, namespace string) ([]string, error) {
	refusal := s.client.In(namespace).CheckRight(ctx, "list", resource, "")
	if refusal == nil {
		return []string{namespace}, nil
	}
	if namespace != "" || !client.LacksRight(refusal) {
		return nil, refusal
	}
	all, err := s.client.Namespaces(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	candidates := sets.List(sets.New(all...).Insert(s.known()...))
	var group errgroup.Group
	group.SetLimit(parallelChecks)
	for i, candidate := range candidates {
		group.Go(func() error {
			allowed, err := s.mayList(ctx, resource, candidate)
			if !allowed {
				candidates[i] = ""
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	candidates = slices.DeleteFunc(candidates, func(name string) bool { return name == "" })
	if len(candidates) == 0 {
		return nil, refusal
	}
	s.remember(candidates...)
	return candidates, nil
}

func (s *scope) mayList(ctx context.Context, resource, namespace string) (bool, error) {
	s.mu.Lock()
	deniedAt := s.deniedAt[[2]string{resource, namespace}]
	s.mu.Unlock()
	if time.Since(deniedAt) < denialLifetime {
		return false, nil
	}
	err := s.client.In(namespace).CheckRight(ctx, "list", resource, "")
	if !client.LacksRight(err) {
		return err == nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deniedAt[[2]string{resource, namespace}] = time.Now()
	return false, nil
}
