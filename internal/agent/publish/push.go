package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/publish/provenance"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/repository"
	"gatehouse.dev/gatehouse/internal/text"
)

// onBranch is the commit on the forge that holds the change, and what a reviewer should know of it.
type onBranch struct{ commit, note string }

// ensurePushed puts the change on its branch. It returns no commit if a follow-up's change turns out to be there already.
func (d *delivery) ensurePushed(ctx context.Context, c *connection, found []forge.PullRequest, open *forge.PullRequest) (onBranch, error) {
	server, err := c.server(ctx)
	if err != nil {
		return onBranch{}, err
	}
	var own string
	if d.committed() {
		own = d.commit.Commit
	}
	p := d.publication
	b, err := server.Inspect(ctx, p.Base, p.Branch, p.Parent, own)
	if err == nil && !b.HoldsCommit {
		err = d.checkBranches(ctx, b, open)
	}
	switch status := d.status(); {
	case errors.Is(err, errAlreadyThere) && status.Published(): // An earlier proposal's commit is the tip.
		return onBranch{commit: b.Tip.ID}, d.ensureCommit(ctx, found, open)
	case errors.Is(err, errAlreadyThere):
		return onBranch{}, d.report(ctx, d.unchanged())
	case err != nil:
		return onBranch{}, err
	}
	if err := d.ensureCommit(ctx, found, open); err != nil {
		return onBranch{}, err
	}
	pushed := onBranch{commit: d.commit.Commit}
	sameChange := open != nil && b.Tip.Ours && b.Tip.Tree == p.Tree && b.Tip.Parents == p.Parent
	if !b.HoldsCommit && (sameChange || len(p.Changes) == 0) {
		pushed.commit = b.Tip.ID
	}
	if pushed.note, err = d.describeBase(ctx, b, pushed.commit); err != nil {
		return onBranch{}, err
	}
	if b.HoldsCommit || pushed.commit == b.Tip.ID {
		err = d.recordPush(pushed, open)
	} else {
		err = d.push(ctx, server, b.Tip.ID, pushed, open)
	}
	if err != nil {
		return onBranch{}, err
	}
	return pushed, d.report(ctx, d.status())
}

var errAlreadyThere = errors.New("the branch has the change already")

// checkBranches returns nil if the commit may take the place of the branch's tip.
func (d *delivery) checkBranches(ctx context.Context, b repository.Branches, open *forge.PullRequest) error {
	p, followUp := d.publication, d.Workdir.Continued() != nil
	status := d.status()
	isPushed := func(c repository.BranchCommit) bool { return c.ID == status.Commit }
	if status.State == v1alpha1.PullRequestPushing && b.Base != "" && !isPushed(b.Tip) && !slices.ContainsFunc(b.Own, isPushed) {
		// An earlier attempt's push has not arrived.
		if err := d.record(d.notPublished("The commit has not been pushed yet.")); err != nil {
			return err
		}
	}
	if err := checkBase(b, p, followUp); err != nil {
		return err
	}
	switch {
	case !followUp:
		return cmp.Or(checkReplaceable(b, p.Branch, d.spec.Branch == ""), checkNoFollowUp(b, open))
	case b.Tip.ID == "":
		return session.Failure(v1alpha1.ReasonPullRequestClosed, "The branch %q has been deleted. The patch is kept. Create a run without continueFrom.", p.Branch)
	case b.Tip.ID == p.Parent:
		return nil
	}
	switch tree, err := d.Workdir.Repository().Move(ctx, d.proposal.Digest, b.Tip.ID); {
	case err != nil:
		return fmt.Errorf("putting the change on the branch's new commits: %w", err)
	case tree == "":
		return session.Failure(v1alpha1.ReasonBranchTaken, "The branch %q has moved to the commit %.12s, which conflicts with the run's change. "+
			"The patch is kept. Continue this run, to bring its change onto that commit.", p.Branch, b.Tip.ID)
	case tree == b.Tip.Tree && open != nil:
		return errAlreadyThere
	default:
		return askAgain{b.Tip.ID, tree}
	}
}

// committed reports whether the latest proposal has its commit.
func (d *delivery) committed() bool { return d.commit.Call == d.proposal.Call }

// ensureCommit makes the commit, once. It journals all that the commit depends on, and which pull requests the branch had before it.
func (d *delivery) ensureCommit(ctx context.Context, found []forge.PullRequest, open *forge.PullRequest) (err error) {
	if d.committed() {
		return nil
	}
	made := d.proposal.Publication
	if d.facts, err = d.gatherFacts(0); err != nil {
		return err
	}
	made.Time, made.Entries = time.Now().Unix(), d.facts.JournalEntries
	for _, request := range found {
		made.Latest = max(made.Latest, request.Number)
	}
	if open != nil {
		made.Number = open.Number
	}
	message := strings.ToValidUTF8(provenance.CommitMessage(d.granted.Title, d.granted.Description, d.facts), "")
	commit, err := d.Workdir.Repository().Commit(ctx, made.Parent, made.Tree, message, made.Time)
	if err != nil {
		return fmt.Errorf("making the commit: %w", err)
	}
	if err := d.Session.Record(journal.Entry{Type: journal.Commit, Call: d.proposal.Call, Commit: commit, Text: message, Publication: made}); err != nil {
		return err
	}
	failpoint.Reach(failpoint.Committed, d.Session.Run.Name, d.proposal.Call)
	return nil
}

func (d *delivery) restoreCommit(ctx context.Context) error {
	made := d.commit.Publication
	commit, err := d.Workdir.Repository().Commit(ctx, made.Parent, made.Tree, d.commit.Text, made.Time)
	if err != nil {
		return fmt.Errorf("making the commit again: %w", err)
	}
	if commit != d.commit.Commit {
		return fmt.Errorf("the journal has the commit %s, and the same parts now give %s", d.commit.Commit, commit)
	}
	d.facts, err = d.gatherFacts(made.Entries)
	return err
}

// push moves the branch from tip to the commit. The status says so first, as the pod may not live to say it afterwards.
func (d *delivery) push(ctx context.Context, server repository.Server, tip string, pushed onBranch, open *forge.PullRequest) error {
	branch, commit := d.publication.Branch, d.commit.Commit
	err := d.write(ctx, func(ctx context.Context) error {
		before := d.afterPush(pushed, open)
		before.State, before.Message = v1alpha1.PullRequestPushing, fmt.Sprintf("The commit %.12s is being pushed, and may be on the branch %q.", commit, branch)
		if err := d.report(ctx, before); err != nil {
			return err
		}
		if err := server.Push(ctx, branch, commit, tip); err != nil {
			if ctx.Err() != nil || errors.Is(err, repository.ErrUnavailable) || d.Workdir.Lost() {
				return err // The push may have arrived.
			}
			return errors.Join(err, d.record(d.notPublished("The commit has not been pushed yet.")))
		}
		failpoint.Reach(failpoint.Pushed, d.Session.Run.Name, d.proposal.Call)
		return d.recordPush(pushed, open)
	})
	switch {
	case errors.Is(err, repository.ErrPushRefused):
		return session.Failure(v1alpha1.ReasonBranchProtected, "The branch %q was not pushed, and the patch is kept. Change the forge's rule, "+
			"or set another spec.outputs.pullRequest.branch in a new run. The cause: %s", branch, text.Line(err.Error(), maxQuoted))
	case errors.Is(err, repository.ErrNameClash):
		return session.Failure(v1alpha1.ReasonBranchTaken, "The branch %q was not pushed, and the patch is kept. "+
			"Set another spec.outputs.pullRequest.branch in a new run. The cause: %s", branch, text.Line(err.Error(), maxQuoted))
	}
	return err
}

func (d *delivery) recordPush(pushed onBranch, open *forge.PullRequest) error {
	if d.pushed.Call != d.proposal.Call || d.pushed.Commit != pushed.commit {
		if err := d.Session.Record(journal.Entry{Type: journal.Push, Call: d.proposal.Call, Commit: pushed.commit, Text: pushed.note}); err != nil {
			return err
		}
	}
	return d.record(d.afterPush(pushed, open))
}

// afterPush returns the status of a commit that is on its branch. An open pull request has it from then on.
func (d *delivery) afterPush(pushed onBranch, open *forge.PullRequest) v1alpha1.PullRequestStatus {
	if open != nil {
		note := sentences("The pull request has the commit, and its description has not been updated.", pushed.note)
		return d.published(*open, pushed.commit, false, note)
	}
	return v1alpha1.PullRequestStatus{
		State: v1alpha1.PullRequestPushing, Base: d.publication.Base, Branch: d.publication.Branch, Commit: pushed.commit,
		Message: fmt.Sprintf("The commit %.12s is on the branch %q. The forge has not confirmed a pull request.", pushed.commit, d.publication.Branch),
	}
}

// describeBase says how far the base has moved ahead of a commit, or returns "".
func (d *delivery) describeBase(ctx context.Context, b repository.Branches, commit string) (string, error) {
	if b.Behind == 0 {
		return "", nil
	}
	behind := fmt.Sprintf("The branch is %d commits behind %q", b.Behind, d.publication.Base)
	if b.Behind == 1 {
		behind = fmt.Sprintf("The branch is 1 commit behind %q", d.publication.Base)
	}
	switch conflicts, err := d.Workdir.Repository().Conflicts(ctx, commit, b.Base); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return behind + ", and git cannot merge the two.", nil //nolint:nilerr // The note is no reason to hold the commit back.
	case conflicts:
		return behind + ", and conflicts with it.", nil
	}
	return behind + ", and merges without a conflict.", nil
}
