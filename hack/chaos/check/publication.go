package check

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
)

// publicationDecision returns the decision on the run's publication, or a zero one.
func (r *Run) publicationDecision() Decision {
	if answers := r.answers(schedule.PublicationID); len(answers) > 0 {
		return answers[0]
	}
	return Decision{}
}

func (c *checker) checkPublication() {
	c.checkQuestion(c.Publication.Call)
	c.checkBranches()
	c.checkPullRequests()
}

// checkBranches checks that at most one commit was pushed, with the approved tree, and that the status names it.
func (c *checker) checkBranches() {
	if c.Forge.BaseCommits != 1 {
		c.fail("the base branch has %d commits, and began with 1", c.Forge.BaseCommits)
	}
	if len(c.Forge.Branches) > 1 {
		c.fail("%d branches were pushed", len(c.Forge.Branches))
	}
	decision := c.publicationDecision()
	if pushes := c.At(schedule.Pushed); len(pushes) > 0 && pushes[0].Time.Before(decision.Sent) {
		c.fail("it pushed before its approval")
	}
	for branch, commits := range c.Forge.Branches {
		switch status := c.PullRequest; {
		case decision.Answer != schedule.Approve:
			c.fail("%s was pushed without an approval", branch)
		case len(commits) != 1:
			c.fail("%s has %d commits", branch, len(commits))
		case commits[0].Tree != c.ShownTree:
			c.fail("%s has the tree %s, and %s was approved", branch, commits[0].Tree, c.ShownTree)
		case status == nil || status.Branch != branch || status.Commit != commits[0].ID:
			c.fail("%s was pushed to %s, and the status says %+v", commits[0].ID, branch, status)
		case !status.Published() && status.State != v1alpha1.PullRequestPushing:
			c.fail("%s was pushed, and the state is %s", branch, status.State)
		}
	}
}

// checkPullRequests checks that there is at most one pull request, and exactly one if the run says so or has succeeded.
func (c *checker) checkPullRequests() {
	opened, status := c.Forge.PullRequests, c.PullRequest
	switch {
	case len(opened) > 1:
		c.fail("%d pull requests were opened", len(opened))
	case !status.Published():
		if c.Phase == v1alpha1.RunSucceeded {
			c.fail("it claims success, and its status has no pull request: %+v", status)
		}
	case len(opened) == 0:
		c.fail("the status names the pull request %s, and the forge has none", status.URL)
	case opened[0] != PullRequest{Number: status.Number, URL: status.URL, Branch: status.Branch} || c.Forge.Branches[status.Branch] == nil:
		c.fail("the forge has the pull request %+v, and the status says %+v", opened[0], status)
	case status.State != v1alpha1.PullRequestOpened:
		c.fail("it opened its pull request, and the state is %s", status.State)
	}
}
