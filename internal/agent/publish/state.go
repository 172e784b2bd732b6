package publish

import (
	"cmp"
	"context"
	"log/slog"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// maxVerifyOutput bounds the end of the verification's output that an approver is shown.
const maxVerifyOutput = 2000

// state is what the journal says of publishing.
type state struct {
	// target has the base and the branch.
	target journal.Publication
	verify verification
	// proposal is the latest of the proposals.
	proposal  journal.Entry
	proposals int
	// commit and pushed are the latest entries of their types. They may be those of an earlier proposal.
	commit, pushed journal.Entry
	// completed is the call of the proposal whose pull request has its commit and its description, if any.
	completed string
}

// verification is the latest run of spec.verify.command.
type verification struct {
	call, command, output string
	passed                bool
	// tree is the first tree that was proposed after it had passed.
	tree string
}

// Apply takes in the journal's next entry.
func (s *state) Apply(e journal.Entry) {
	switch e.Type {
	case journal.Target:
		s.target = e.Publication
	case journal.Verify:
		s.verify = verification{call: e.Call, command: e.Text}
	case journal.Result:
		if e.Call == s.verify.call {
			output := string([]rune(e.Text)) // as it is when it is read back from the journal
			s.verify.passed, s.verify.output = !e.IsError, strings.ToValidUTF8(output[max(0, len(output)-maxVerifyOutput):], "")
		}
	case journal.Proposal:
		s.proposal, s.proposals = e, s.proposals+1
		if s.verify.passed && s.verify.tree == "" {
			s.verify.tree = e.Digest
		}
	case journal.Commit:
		s.commit = e
	case journal.Push:
		s.pushed = e
	case journal.PullRequestResult:
		s.completed = cmp.Or(e.Call, s.completed)
	}
}

// status returns what the run's status says of its pull request.
func (p *Publisher) status() v1alpha1.PullRequestStatus {
	if status := p.Session.Progress.Current().PullRequest; status != nil {
		return *status
	}
	return v1alpha1.PullRequestStatus{}
}

func (p *Publisher) record(status v1alpha1.PullRequestStatus) error {
	if status == p.status() {
		return nil
	}
	return p.Session.Record(statusEntry(status))
}

// recordCompleted records the status of a pull request that has the latest proposal's commit and description.
func (p *Publisher) recordCompleted(status v1alpha1.PullRequestStatus) error {
	entry := statusEntry(status)
	entry.Call = p.proposal.Call
	return p.Session.Record(entry)
}

func statusEntry(status v1alpha1.PullRequestStatus) journal.Entry {
	return journal.Entry{
		Type: journal.PullRequestResult, Phase: string(status.State), Text: status.Message, Commit: status.Commit,
		Publication: journal.Publication{Base: status.Base, Branch: status.Branch, URL: status.URL, Number: status.Number},
	}
}

// report returns once the run's status has this, so that it outlasts a pod that is lost.
func (p *Publisher) report(ctx context.Context, status v1alpha1.PullRequestStatus) error {
	if err := p.record(status); err != nil {
		return err
	}
	return p.Session.Progress.Send(ctx)
}

// notPublished returns the status of a change that the forge does not have. A follow-up's still names its pull request.
func (p *Publisher) notPublished(message string) v1alpha1.PullRequestStatus {
	status := v1alpha1.PullRequestStatus{Base: p.target.Base, Branch: p.target.Branch}
	if continued := p.Workdir.Continued(); continued != nil {
		status = *continued
	}
	status.State, status.Message = v1alpha1.PullRequestNotPublished, message
	return status
}

// Conclude says in the status why a run that ends with err has published nothing. It leaves alone the status of a run
// that goes on in another pod, or whose commit the forge may have.
func (p *Publisher) Conclude(err error) {
	end, status := session.EndingOf(err), p.status()
	goesOn := end.Phase == "" && p.Session.Persistent()
	// A damaged journal may have lost what the status already says.
	mayBePushed := status.State == v1alpha1.PullRequestPushing || status.Published() || end.Reason == v1alpha1.ReasonJournalDamaged
	if p.spec == nil || err == nil || goesOn || mayBePushed {
		return
	}
	if err := p.record(p.notPublished(end.Message)); err != nil {
		slog.Warn("The journal does not say that nothing was published", "error", err)
	}
}
