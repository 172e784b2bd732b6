package batchresult

import (
	"fmt"
	"maps"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
	"gatehouse.dev/gatehouse/internal/resource/pullrequest"
)

// An item's default branch follows from its batch's name and from its own name or index, which a rerun changes. A rerun
// therefore writes each branch into its item, so that the item updates its pull request instead of opening another.
const (
	branchKey      = "gatehouse.dev/branch"
	branchFromItem = "{{ item." + branchKey + " }}"
)

// Branches has the branch of each item of a batch, by index. It is nil if a rerun has the same branches anyway.
type Branches []string

// SplitBranches returns the branches of a batch's items. It also returns the batch and the items without the branches that
// an earlier rerun wrote into them, as the user's file of items does not have those.
func SplitBranches(b *v1alpha1.AgentBatch, items []v1alpha1.BatchItem) (Branches, *v1alpha1.AgentBatch, []v1alpha1.BatchItem) {
	pr := b.Spec.Template.Spec.PullRequest()
	if pr == nil || pr.Branch != "" && pr.Branch != branchFromItem {
		return nil, b, items
	}
	branches, plain := make(Branches, len(items)), make([]v1alpha1.BatchItem, len(items))
	for i, item := range items {
		plain[i] = maps.Clone(item)
		if pr.Branch == "" {
			branches[i] = defaultBranch(b, i, item)
		} else {
			branches[i] = item[branchKey]
			delete(plain[i], branchKey)
		}
	}
	b = b.DeepCopy()
	b.Spec.Template.Spec.PullRequest().Branch = ""
	return branches, b, plain
}

// defaultBranch needs no run, as the item's may be deleted or may never have started.
func defaultBranch(b *v1alpha1.AgentBatch, index int, item v1alpha1.BatchItem) string {
	origin := owned.Origin(b)
	origin[v1alpha1.BatchLabel], origin[v1alpha1.ItemLabel] = b.Name, fmt.Sprint(index)
	if key := pullrequest.ItemKey(item); key != "" {
		origin[pullrequest.ItemKeyLabel] = key
	}
	run := &v1alpha1.AgentRun{Spec: b.Spec.Template.Spec}
	run.Namespace = b.Namespace
	owned.SetOrigin(&run.ObjectMeta, origin)
	return pullrequest.Branch(run)
}

// Keep gives each item of a rerun its branch. results are those from which Rerun made it.
func (branches Branches) Keep(rerun *v1alpha1.AgentBatch, results []Result) {
	if branches == nil {
		return
	}
	rerun.Spec.Template.Spec.PullRequest().Branch = branchFromItem
	for i, result := range results {
		rerun.Spec.Items[i][branchKey] = branches[result.Index]
	}
}
