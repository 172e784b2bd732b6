package publish

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/repository"
)

// openPullRequest returns the branch's open pull request, or nil. It fails if a push would change a pull request that the
// approval does not cover, or would not reach the one that a follow-up continues.
func openPullRequest(found []forge.PullRequest, p policy.Publication, continued *v1alpha1.PullRequestStatus) (open *forge.PullRequest, err error) {
	for i, request := range found {
		switch {
		case request.State != forge.Open:
		case request.Base != p.Base:
			return nil, session.Failure(v1alpha1.ReasonBranchTaken,
				"The branch %q has the open pull request %s into %q, not into %q. Close it, or set spec.outputs.pullRequest.base or branch in a new run. The patch is kept.",
				p.Branch, request.URL, request.Base, p.Base)
		case open == nil:
			open = &found[i]
		}
	}
	if continued == nil || continued.Number == 0 || open != nil && open.Number == continued.Number {
		return open, nil
	}
	state := forge.Closed
	if i := slices.IndexFunc(found, func(request forge.PullRequest) bool { return request.Number == continued.Number }); i >= 0 {
		state = found[i].State
	}
	return nil, session.Failure(v1alpha1.ReasonPullRequestClosed,
		"The pull request %s is %s, so nothing was pushed. The patch is kept. For a new pull request, create a run without continueFrom.", continued.URL, state)
}

// checkBase fails unless a pull request would bring the base only the approved commit. A follow-up's also brings the
// commits that it has already.
func checkBase(b repository.Branches, p policy.Publication, followUp bool) error {
	switch {
	case p.Branch == b.Default:
		return neverPushed(p.Branch)
	case b.Base == "":
		return session.Failure(v1alpha1.ReasonBaseMoved, "The base %q no longer exists. The patch is kept. Create a run with another base.", p.Base)
	case b.Unmerged > 0 && !followUp:
		return session.Failure(v1alpha1.ReasonBaseMoved, "The base %q does not hold the commit %.12s that the run started from, so a pull request would bring "+
			"commits that nobody approved. The patch is kept. Create a run whose spec.workspace.git.ref is the base.", p.Base, p.Parent)
	}
	return nil
}

// checkReplaceable fails if replacing the branch could lose someone's work, or move a branch that has another purpose.
// defaultName says that Gatehouse chose the branch's name.
func checkReplaceable(b repository.Branches, branch string, defaultName bool) error {
	foreign := b.Tip
	if i := slices.IndexFunc(b.Own, func(c repository.BranchCommit) bool { return !c.Ours }); i >= 0 {
		foreign = b.Own[i]
	} else if b.Tip.ID == "" || b.Tip.Ours || defaultName && len(b.Own) == 0 {
		return nil
	}
	return session.Failure(v1alpha1.ReasonBranchTaken, "The branch %q has the commit %.12s, which Gatehouse did not make, so nothing was pushed. The patch is kept. "+
		"Continue the run that made the branch, delete the branch, or set another spec.outputs.pullRequest.branch.", branch, foreign.ID)
}

// checkNoFollowUp fails if replacing the branch would take from an open pull request what a person asked for in a follow-up.
// Any other run leaves exactly one commit on its branch.
func checkNoFollowUp(b repository.Branches, open *forge.PullRequest) error {
	if open == nil || len(b.Own) < 2 {
		return nil
	}
	return session.Failure(v1alpha1.ReasonBranchTaken, "The pull request %s has a follow-up's commit %.12s, which this run would replace, so nothing was pushed. "+
		"The patch is kept. Merge or close the pull request, continue that follow-up, or set another spec.outputs.pullRequest.branch.", open.URL, b.Tip.ID)
}
