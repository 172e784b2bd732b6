package manager

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/manager/queue"
)

// rightsInterval is how often a manager with a list of namespaces polls for its rights. It may not watch RoleBindings.
var rightsInterval = 10 * time.Second

// Scope is the part of the cluster that a manager serves. The zero value is the whole cluster.
type Scope struct {
	// Namespaces lists the namespaces to serve. Empty means all.
	Namespaces []string
	// Secondary leaves the nodes' proofs and the status of ClusterToolPolicies to another manager.
	Secondary bool
}

func (s Scope) check(limits queue.Limits) error {
	if len(s.Namespaces) == 0 {
		if s.Secondary {
			return errors.New("a secondary manager would serve the primary's namespaces too: name its own with -serve-namespace")
		}
		return nil
	}
	for _, name := range s.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf(`-serve-namespace is %q: name one namespace, in at most 63 lower-case letters, digits and "-"`, name)
		}
	}
	for name := range limits.Namespaces {
		if !slices.Contains(s.Namespaces, name) {
			return fmt.Errorf("activeRuns has a limit for %q, which this manager does not serve: give it to the one that does", name)
		}
	}
	return nil
}

// limit restricts a cache to the scope's namespaces.
func (s Scope) limit(options *cache.Options) error {
	if len(s.Namespaces) == 0 {
		return nil
	}
	options.DefaultNamespaces = map[string]cache.Config{}
	for _, name := range s.Namespaces {
		options.DefaultNamespaces[name] = cache.Config{}
	}
	served, err := labels.NewRequirement(corev1.LabelMetadataName, selection.In, s.Namespaces)
	if err != nil {
		return err
	}
	options.ByObject[policystore.Namespace()] = cache.ByObject{Label: labels.NewSelector().Add(*served)}
	return nil
}

// runLimited serves the listed namespaces in which the manager has rights, and restarts the manager when that set
// changes. Deleting a namespace deletes its RoleBinding. The forbidden watch would then keep the cache from syncing,
// and no agent would get a lease.
func runLimited(ctx context.Context, cluster *rest.Config, o Options) error {
	api, err := authorizationclient.NewForConfig(cluster)
	if err != nil {
		return fmt.Errorf("creating the client for access reviews: %w", err)
	}
	listed := o.Scope.Namespaces
	served, err := authorizedNamespaces(ctx, api, listed)
	for err == nil && ctx.Err() == nil {
		if len(served) == 0 {
			return fmt.Errorf("the manager has rights in none of its namespaces (%s): create them, and upgrade the release", strings.Join(listed, ", "))
		}
		for _, name := range listed {
			if !slices.Contains(served, name) {
				ctrl.Log.Info("Not serving a namespace that is gone or lacks the manager's RoleBinding; create it, and upgrade the release", "namespace", name)
			}
		}
		o.Scope.Namespaces = served
		running, stop := context.WithCancel(ctx)
		next := make(chan []string, 1)
		go func(served []string) {
			defer stop()
			next <- awaitRightsChange(running, api, listed, served)
		}(served)
		err = run(running, cluster, o)
		stop()
		served = <-next
	}
	return err
}

// awaitRightsChange polls until the authorized namespaces differ from served or ctx ends, and returns them.
func awaitRightsChange(ctx context.Context, api authorizationclient.SelfSubjectAccessReviewsGetter, listed, served []string) []string {
	_ = wait.PollUntilContextCancel(ctx, rightsInterval, false, func(ctx context.Context) (bool, error) {
		now, err := authorizedNamespaces(ctx, api, listed)
		changed := err == nil && !slices.Equal(now, served) // ignore an outage of the API server
		if changed {
			served = now
		}
		return changed, nil
	})
	return served
}

func authorizedNamespaces(ctx context.Context, api authorizationclient.SelfSubjectAccessReviewsGetter, namespaces []string) (served []string, err error) {
	for _, name := range namespaces {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: name, Verb: "watch", Group: v1alpha1.GroupVersion.Group, Resource: "agentruns",
		}
		if review, err = api.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("asking for the manager's rights in %s: %w", name, err)
		}
		if review.Status.Allowed {
			served = append(served, name)
		}
	}
	return served, nil
}
