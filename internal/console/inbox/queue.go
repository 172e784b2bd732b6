package inbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// queue is the pending Approvals that a person may see, the most urgent first.
type queue struct {
	// mine are those that the person can approve.
	mine, others []*group
	namespace    string
	loading      bool
	only         []string
}

// group is alike Approvals, the most urgent first. Most groups have one member.
type group struct {
	members []*v1alpha1.Approval
	// likeness names the group in URLs. It is empty for an Approval of no batch, which is like no other.
	likeness string
	access   access
}

// queueNamespace returns the namespace that the person has narrowed the inbox to, or "". The inbox's links pass it on.
func queueNamespace(r *web.Request) string {
	if r.PathValue("namespace") != "" && r.Query("namespace") != r.Namespace {
		return ""
	}
	return r.Namespace
}

func readQueue(r *web.Request) (*queue, error) {
	q := &queue{namespace: queueNamespace(r)}
	snapshot, err := index.Read(r.Context(), r.Session.Index, index.PendingApprovals, q.namespace)
	if err != nil {
		return nil, err
	}
	q.loading, q.only = snapshot.Loading, snapshot.Only
	groups := groupByUrgency(snapshot.Items, time.Now())
	mayPatch, err := patchRights(r, groups)
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		g.access = accessOf(g.first(), r.Session.User, mayPatch[g.first().Namespace])
		if g.access.approve {
			q.mine = append(q.mine, g)
		} else {
			q.others = append(q.others, g)
		}
	}
	return q, nil
}

// groupByUrgency leaves out Approvals that are no longer open, as status.phase lags behind decisions and the clock.
func groupByUrgency(approvals []*v1alpha1.Approval, now time.Time) (groups []*group) {
	approvals = slices.DeleteFunc(approvals, func(a *v1alpha1.Approval) bool { return phaseAt(a, now) != v1alpha1.ApprovalPending })
	slices.SortFunc(approvals, func(a, b *v1alpha1.Approval) int {
		return cmp.Or(a.Spec.Request.ExpiresAt.Compare(b.Spec.Request.ExpiresAt.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	byLikeness := map[string]*group{}
	for _, a := range approvals {
		likeness := likenessOf(a)
		g := byLikeness[likeness]
		if g == nil || likeness == "" {
			g = &group{likeness: likeness}
			byLikeness[likeness], groups = g, append(groups, g)
		}
		g.members = append(g.members, a)
	}
	return groups
}

func phaseAt(a *v1alpha1.Approval, now time.Time) v1alpha1.ApprovalPhase {
	if a.Phase() == v1alpha1.ApprovalPending && !now.Before(a.Spec.Request.ExpiresAt.Time) {
		return v1alpha1.ApprovalExpired
	}
	return a.Phase()
}

func likenessOf(a *v1alpha1.Approval) string {
	if a.Labels[v1alpha1.BatchLabel] == "" {
		return ""
	}
	l := client.LikenessOf(a)
	return fmt.Sprintf("%x", sha256.Sum256(slices.Concat(l.Call[:], l.Step[:], l.Effect[:])))
}

func (g *group) first() *v1alpha1.Approval { return g.members[0] }

func countCalls(groups []*group) (count int) {
	for _, g := range groups {
		count += len(g.members)
	}
	return count
}

// find returns the group of a likeness, or nil.
func (q *queue) find(likeness string) *group {
	for _, g := range slices.Concat(q.mine, q.others) {
		if likeness != "" && g.likeness == likeness {
			return g
		}
	}
	return nil
}

// link returns the page on which a group is decided. Each question needs its own answer.
func (q *queue) link(g *group) string {
	if len(g.members) == 1 || g.first().Spec.Request.Question != nil {
		return q.approvalLink(g.first())
	}
	return q.alikeLink(g)
}

func (q *queue) approvalLink(a *v1alpha1.Approval) string {
	return consolepath.InNamespace(consolepath.Approval(a.Namespace, a.Name), q.namespace)
}

func (q *queue) alikeLink(g *group) string {
	return consolepath.InNamespace(consolepath.Inbox+"/"+g.first().Namespace+"/"+g.likeness, q.namespace)
}

func inboxLink(r *web.Request) string {
	return consolepath.InNamespace(consolepath.Inbox, queueNamespace(r))
}

// id names a group's row.
func (g *group) id() string { return cmp.Or(g.likeness, string(g.first().UID)) }

// origin names the run of a group, or its batch.
func (g *group) origin() string {
	a := g.first()
	if len(g.members) > 1 {
		return a.Namespace + "/" + a.Labels[v1alpha1.BatchLabel]
	}
	return a.Namespace + "/" + a.Spec.Request.Run
}
