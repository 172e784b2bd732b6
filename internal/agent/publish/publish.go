// Package publish turns a run's changes into a pull request. It has the policy's gate authorize one git tree, and only
// then reads the credential, pushes a commit of that tree and opens the pull request. Each step is safe to repeat, so a
// new pod goes on from the journal. The package knows nothing of the driver that did the work.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/agent/workdir"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/repository"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxNamed bounds the paths that a message names.
	maxNamed = 5
	// maxMoves is how often a follow-up's change is moved onto commits that people have pushed meanwhile.
	maxMoves = 10
)

// Dispatcher is the part of dispatch that publishing needs.
type Dispatcher interface {
	// Await returns the policy once it is in force, and the run is not suspended.
	Await(context.Context) (dispatch.Policy, error)
	AuthorizePublication(ctx context.Context, id string, p policy.Publication) (dispatch.Authorization, error)
	AsksAnew(id string, current dispatch.Policy, verdict policy.Verdict) bool
	StopServerPrograms()
}

// Config is what a Publisher works with.
type Config struct {
	Session    *session.Session
	Workdir    *workdir.Workdir
	Outputs    *outputs.Store
	Dispatcher Dispatcher
	// Branch is the branch to push, unless the run continues a pull request.
	Branch string
}

// Publisher publishes one run. For a run without outputs.pullRequest, it does nothing.
type Publisher struct {
	Config
	spec *v1alpha1.PullRequest
	state
	// warning is what a reviewer should know of the work that the commit lacks.
	warning string
}

// New returns a Publisher. It must be given each entry of the journal, through Apply.
func New(config Config) *Publisher {
	return &Publisher{Config: config, spec: config.Session.Spec.PullRequest()}
}

// Publish takes the driver's outcome, and returns the run's. It publishes only a success.
func (p *Publisher) Publish(ctx context.Context, outcome outputs.Outcome) outputs.Outcome {
	if p.spec == nil || outcome.Err != nil {
		return outcome
	}
	outcome.Err = p.publish(ctx, outcome)
	return outcome
}

func (p *Publisher) publish(ctx context.Context, outcome outputs.Outcome) error {
	p.Dispatcher.StopServerPrograms()
	change, err := p.Outputs.Change(ctx)
	if err != nil {
		return err
	}
	if outcome.Review != nil && p.proposal.Call == "" {
		if end := outcome.Review(session.EndingOf(nil), change.Changes); end.Phase != v1alpha1.RunSucceeded {
			return end
		}
	}
	unmerged := text.List(change.Unmerged, maxNamed, func(ref string) string { return fmt.Sprintf("%.100q", ref) })
	switch continued := p.Workdir.Continued(); {
	case len(change.Missing) > 0:
		return incomplete("A commit would lack some of the work: %s.", text.List(change.Missing, maxNamed, func(s string) string { return s }))
	case change.Tree == "" && unmerged != "":
		return incomplete("The run's work is in %s, which is not checked out.", unmerged)
	case change.Tree == "" && continued != nil && continued.Number == 0:
		// The earlier run pushed its commit and did not get to open the pull request.
		if change.Tree, err = p.Workdir.Repository().ClonedTree(ctx); err != nil {
			return err
		}
	case change.Tree == "":
		return p.report(ctx, p.unchanged())
	case unmerged != "":
		p.warning = fmt.Sprintf("The work in %s is not checked out, so it is only in the run's outputs.", unmerged)
	}
	return p.publishTree(ctx, change, outcome)
}

// publishTree has a tree authorized and delivered. It starts again if that authorization turns out not to be enough.
func (p *Publisher) publishTree(ctx context.Context, change outputs.Change, outcome outputs.Outcome) error {
	source := change.Tree
	if p.proposal.Digest != source {
		if err := p.propose(source, p.Workdir.Commit(), source); err != nil {
			return err
		}
	}
	for range maxMoves {
		d, err := p.authorize(ctx, outcome)
		if err != nil {
			return err
		}
		if !change.InSnapshot {
			p.Outputs.SnapshotNow(ctx)
		}
		err = d.deliver(ctx)
		again, isAgain := errors.AsType[askAgain](err)
		if !isAgain {
			return err
		}
		if err := p.propose(source, again.parent, again.tree); err != nil {
			return err
		}
	}
	return session.Failure(v1alpha1.ReasonBranchTaken, "The branch %q kept changing while the run tried to push. Continue the run once it is quiet.", p.target.Branch)
}

// askAgain says that another tree, or the same one under a new policy, must be authorized.
type askAgain struct{ parent, tree string }

func (askAgain) Error() string { return "the change must be authorized again" }

// propose journals what is to be authorized next. source is the workspace's tree, from which tree was made.
func (p *Publisher) propose(source, parent, tree string) error {
	return p.Session.Record(journal.Entry{
		Type: journal.Proposal, Call: "publish." + strconv.Itoa(p.proposals+1), Digest: source,
		Publication: journal.Publication{Base: p.target.Base, Branch: p.target.Branch, Parent: parent, Tree: tree},
	})
}

// authorize takes the latest proposal through the gate.
func (p *Publisher) authorize(ctx context.Context, outcome outputs.Outcome) (*delivery, error) {
	proposed := p.proposal.Publication
	difference, err := p.Workdir.Repository().Difference(ctx, proposed.Parent, proposed.Tree)
	if err != nil {
		return nil, fmt.Errorf("reading the change: %w", err)
	}
	if len(difference.Filtered) > 0 {
		return nil, incomplete("Gatehouse cannot commit a file that .gitattributes gives to Git LFS or to encryption: %s.",
			text.List(difference.Filtered, maxNamed, func(f repository.FilteredFile) string { return fmt.Sprintf("%.100q (filter=%.40s)", f.Path, f.Filter) }))
	}
	publication := policy.Publication{
		Repository: p.Session.Spec.Git().URL, Base: proposed.Base, Branch: proposed.Branch, Parent: proposed.Parent, Tree: proposed.Tree,
		APIURL: p.spec.APIURL, Draft: p.spec.Draft, Labels: p.spec.Labels, Changes: difference.Changes, Diff: difference.Diff,
	}
	publication.Title, publication.Description = wording(p.Session.Spec, outcome)
	if continued := p.Workdir.Continued(); continued != nil {
		publication.PullRequest = continued.URL
	}
	if p.verify.tree == proposed.Tree {
		publication.Verified, publication.VerifyOutput = p.verify.command, p.verify.output
	}
	granted, err := p.Dispatcher.AuthorizePublication(ctx, p.proposal.Call, publication)
	switch {
	case err != nil:
		return nil, err
	case granted.Granted:
		return &delivery{Publisher: p, publication: publication, granted: granted}, nil
	case granted.Unanswered:
		remedy := "decide its Approval in time, or raise the policy's approvals.timeout"
		if p.Session.Spec.IsUnattended() {
			remedy = "set unattended: false so that a person is asked"
		}
		return nil, session.Failure(v1alpha1.ReasonUnanswered,
			"The pull request needs approval, and nobody answered. The patch is kept. For a new run, let the policy's publishing allow the change, or %s. %s",
			remedy, granted.Refusal)
	case granted.Blocked:
		return nil, session.Failure(v1alpha1.ReasonPublishingBlocked, "%s The patch is kept.", granted.Refusal)
	}
	return nil, session.Failure(v1alpha1.ReasonPublishingRejected, "The patch is kept, and is not published. %s", granted.Refusal)
}

func incomplete(format string, args ...any) error {
	return session.Failure(v1alpha1.ReasonChangeIncomplete, format+" Nothing was published. Take the work from the run's outputs.", args...)
}

// sentences joins the texts that are not empty.
func sentences(texts ...string) string {
	return strings.Join(strings.Fields(strings.Join(texts, " ")), " ")
}

// unchanged is the status of a run that adds nothing. A follow-up's names its pull request, so that the next one finds it.
func (p *Publisher) unchanged() v1alpha1.PullRequestStatus {
	status := *cmp.Or(p.Workdir.Continued(), &v1alpha1.PullRequestStatus{})
	status.State, status.Message = v1alpha1.PullRequestNoChange, "The run changed nothing in the repository."
	return status
}
