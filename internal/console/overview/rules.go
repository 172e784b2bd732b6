package overview

import (
	"cmp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
)

// rule is a named rule of a policy. Without a name it stands for the rest of the policy. A ClusterToolPolicy has no namespace.
type rule struct{ namespace, policy, name string }

func (r rule) path() string {
	if r.namespace == "" {
		return consolepath.ClusterPolicy(r.policy)
	}
	return consolepath.Policy(r.namespace, r.policy)
}

type ruleCount struct {
	rule
	calls int64
}

// ruleCounts counts the calls that got one kind of verdict.
type ruleCounts struct {
	byRule map[rule]int64
	// total includes the calls for which a run's status names no policy, which unattributed counts.
	total, unattributed int64
}

func (c *ruleCounts) add(run *v1alpha1.AgentRun, count func(v1alpha1.Verdicts) int32) {
	left := int64(count(run.Status.Usage.Verdicts))
	c.total += left
	for _, entry := range run.Status.VerdictsByRule {
		calls := int64(count(entry.Verdicts))
		if calls == 0 || entry.Audit {
			continue
		}
		kind, policy, _ := strings.Cut(entry.Policy, "/")
		key := rule{policy: policy, name: entry.Rule}
		if kind != "ClusterToolPolicy" {
			key.namespace = run.Namespace
		}
		if c.byRule == nil {
			c.byRule = map[rule]int64{}
		}
		c.byRule[key] += calls
		left -= calls
	}
	c.unattributed += max(left, 0)
}

func (c ruleCounts) mostFirst() (sorted []ruleCount) {
	for key, calls := range c.byRule {
		sorted = append(sorted, ruleCount{key, calls})
	}
	slices.SortFunc(sorted, func(a, b ruleCount) int {
		return cmp.Or(cmp.Compare(b.calls, a.calls), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.policy, b.policy), cmp.Compare(a.name, b.name))
	})
	return sorted
}
