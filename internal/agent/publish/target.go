package publish

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// Prepare settles the base and the branch, once the workspace is filled. A run that could never publish fails here,
// before it has cost anything.
func (p *Publisher) Prepare(ctx context.Context) error {
	if p.spec == nil || p.target.Base != "" {
		return nil
	}
	if p.Session.Spec.Git() == nil || p.Branch == "" {
		return errors.New("spec.outputs.pullRequest needs spec.workspace.git, and a manager of the agent's release")
	}
	base, branch, ref := p.spec.Base, p.Branch, strings.TrimPrefix(p.Session.Spec.Git().Ref, "refs/heads/")
	if continued := p.Workdir.Continued(); continued != nil {
		base, branch = cmp.Or(base, continued.Base), continued.Branch
	}
	defaultBranch, exists, err := p.Workdir.Heads(ctx, cmp.Or(base, ref, "HEAD"))
	if err != nil {
		return err
	}
	exists[defaultBranch] = defaultBranch != ""
	chosen := cmp.Or(base, ref, defaultBranch)
	switch {
	case !exists[chosen] && base != "":
		return refused("The repository has no branch %q. In a new run, correct spec.outputs.pullRequest.base.", base)
	case !exists[chosen]:
		return refused("The run starts from %q, which is not a branch. In a new run, name the branch to merge into in spec.outputs.pullRequest.base.", cmp.Or(ref, "HEAD"))
	case branch == chosen, branch == defaultBranch:
		return neverPushed(branch)
	}
	return p.Session.Record(journal.Entry{Type: journal.Target, Publication: journal.Publication{Base: chosen, Branch: branch}})
}

func neverPushed(branch string) error {
	return refused("Gatehouse never pushes to %q, as it is the base or the default branch. In a new run, set another spec.outputs.pullRequest.branch.", branch)
}

func refused(format string, args ...any) error {
	return session.Failure(v1alpha1.ReasonPullRequestRefused, format, args...)
}
