package inbox

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/session"
	"gatehouse.dev/gatehouse/internal/console/web"
)

const (
	rightsLifetime   = 30 * time.Second
	parallelRequests = 8
)

// access is what a person may do with an Approval. Admission has the last word.
type access struct {
	approve, reject bool
	// reason says why they cannot approve.
	reason string
}

func accessOf(a *v1alpha1.Approval, user authenticationv1.UserInfo, mayPatch bool) access {
	request := &a.Spec.Request
	switch {
	case !mayPatch:
		return access{reason: "You may not patch Approvals in the namespace " + a.Namespace + ". The ClusterRole gatehouse-approver has that right."}
	case request.MayDecide(v1alpha1.DecisionReject, user.Username, user.Groups) != nil:
		return access{reason: "Only these may decide: " + request.Approvers.String() + "."}
	case request.MayDecide(v1alpha1.DecisionApprove, user.Username, user.Groups) == nil:
		return access{approve: true, reject: true}
	case slices.Contains(request.ApprovedBy, user.Username):
		return access{reject: true, reason: "You have already approved this call, and it needs another person. You can still reject it."}
	}
	return access{reject: true, reason: "You started this run, and a policy forbids self-approval. You can still reject the call."}
}

// rightsCache holds whether the person may patch Approvals, by namespace. It only sorts the queue into two lists: an
// Approval's page asks again, and the API server judges each decision.
type rightsCache struct {
	mu       sync.Mutex
	since    time.Time
	mayPatch map[string]bool
}

// patchRights asks once for the whole cluster, and failing that once for each namespace of the groups.
func patchRights(r *web.Request, groups []*group) (map[string]bool, error) {
	cache := session.Value[rightsCache](r.Session)
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Since(cache.since) > rightsLifetime {
		cache.since, cache.mayPatch = time.Now(), map[string]bool{}
	}
	namespaces := sets.New[string]()
	for _, g := range groups {
		namespaces.Insert(g.first().Namespace)
	}
	err := cache.fill(r, []string{""})
	if err == nil && !cache.mayPatch[""] {
		err = cache.fill(r, namespaces.UnsortedList())
	}
	rights := map[string]bool{}
	for namespace := range namespaces {
		rights[namespace] = cache.mayPatch[""] || cache.mayPatch[namespace]
	}
	return rights, err
}

func (c *rightsCache) fill(r *web.Request, namespaces []string) error {
	namespaces = slices.DeleteFunc(namespaces, func(namespace string) bool {
		_, known := c.mayPatch[namespace]
		return known
	})
	allowed := make([]bool, len(namespaces))
	var checks errgroup.Group
	checks.SetLimit(parallelRequests)
	for i, namespace := range namespaces {
		checks.Go(func() (err error) {
			allowed[i], err = mayPatch(r, namespace, "")
			return err
		})
	}
	if err := checks.Wait(); err != nil {
		return err
	}
	for i, namespace := range namespaces {
		c.mayPatch[namespace] = allowed[i]
	}
	return nil
}

func mayPatch(r *web.Request, namespace, name string) (bool, error) {
	err := r.Client.In(namespace).CheckRight(r.Context(), "patch", "approvals", name)
	if client.LacksRight(err) {
		return false, nil
	}
	return err == nil, err
}
