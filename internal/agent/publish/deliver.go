package publish

import (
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
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxQuoted bounds the forge's words in a message.
	maxQuoted = 600
	// writeGrace is how long a write may go on after the run is told to stop, so that the status can say what became of it.
	writeGrace = 8 * time.Second
)

// delivery takes one authorized publication to the forge.
type delivery struct {
	*Publisher
	publication policy.Publication
	granted     dispatch.Authorization
	// facts are those of the commit, once it is made.
	facts provenance.Facts
}

func (d *delivery) deliver(ctx context.Context) (err error) {
	if d.committed() {
		// The pod that made the commit may have died before the object was on disk.
		if err := d.restoreCommit(ctx); err != nil {
			return err
		}
	}
	if d.completed != d.proposal.Call {
		err = d.retry(ctx, d.attempt)
	}
	if status := d.status(); err != nil || !status.Published() || len(d.spec.Labels) == 0 {
		return err
	}
	return d.label(ctx)
}

// attempt looks at what the forge has, and does what is missing.
func (d *delivery) attempt(ctx context.Context, c *connection) error {
	if !d.committed() {
		if err := d.stillAllowed(ctx); err != nil {
			return err
		}
	}
	found, err := c.Find(ctx, d.publication.Branch)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(found, d.isDone); i >= 0 {
		return d.finish(ctx, found[i])
	}
	open, err := openPullRequest(found, d.publication, d.Workdir.Continued())
	if err != nil {
		return err
	}
	pushed, err := d.ensurePushed(ctx, c, found, open)
	if err != nil || pushed.commit == "" {
		return err
	}
	var request forge.PullRequest
	err = d.write(ctx, func(ctx context.Context) (err error) {
		if request, err = d.describe(ctx, c, open); err != nil {
			return err
		}
		failpoint.Reach(failpoint.Created, d.Session.Run.Name, d.proposal.Call)
		return d.recordCompleted(d.published(request, pushed.commit, open == nil, pushed.note))
	})
	if open == nil && isKind(err, forge.Refused) {
		why := fmt.Sprintf("The commit %.12s is on the branch %q, but the forge will not open a pull request: %s",
			pushed.commit, d.publication.Branch, text.Line(err.Error(), maxQuoted))
		return errors.Join(refused("%s", why), d.record(d.notPublished(why)))
	} else if err != nil {
		return err
	}
	return d.Session.Progress.Send(ctx)
}

// isDone reports whether an earlier attempt has left nothing to do for a pull request. One that was closed before the
// commit was made does not count, as some forges go on showing their branch's tip as its commit.
func (d *delivery) isDone(request forge.PullRequest) bool {
	before := d.commit.Publication
	if !d.committed() || request.Number <= before.Latest && request.Number != before.Number {
		return false
	}
	return strings.Contains(request.Description, d.facts.JournalDigest) || request.State != forge.Open && request.Commit == d.commit.Commit
}

// finish reports a pull request that an earlier attempt has completed.
func (d *delivery) finish(ctx context.Context, request forge.PullRequest) error {
	pushed := onBranch{commit: d.commit.Commit}
	if d.pushed.Call == d.proposal.Call {
		pushed = onBranch{commit: d.pushed.Commit, note: d.pushed.Text}
	}
	if request.State != forge.Open {
		pushed.note = fmt.Sprintf("The pull request has been %s since.", request.State)
	}
	opened := request.Number != d.commit.Publication.Number
	if err := d.recordCompleted(d.published(request, pushed.commit, opened, pushed.note)); err != nil {
		return err
	}
	return d.Session.Progress.Send(ctx)
}

// describe opens the pull request, or brings the open one up to date.
func (d *delivery) describe(ctx context.Context, c *connection, open *forge.PullRequest) (forge.PullRequest, error) {
	title, description := provenance.Title(d.granted.Title), provenance.Description(d.granted.Description, d.facts)
	switch {
	case open == nil:
		return c.Create(ctx, forge.Proposal{Base: d.publication.Base, Branch: d.publication.Branch, Title: title, Description: description, Draft: d.spec.Draft})
	case d.Workdir.Continued() != nil:
		// The pull request keeps its title, so the follow-up's starts its section.
		return c.Update(ctx, *open, open.Title, provenance.FollowUp(open.Description, title+"\n\n"+d.granted.Description, d.facts))
	}
	return c.Update(ctx, *open, title, description)
}

func (d *delivery) published(request forge.PullRequest, commit string, opened bool, note string) v1alpha1.PullRequestStatus {
	status := v1alpha1.PullRequestStatus{
		State: v1alpha1.PullRequestUpdated, Message: sentences(note, d.warning), URL: request.URL, Number: request.Number,
		Base: d.publication.Base, Branch: d.publication.Branch, Commit: commit,
	}
	if opened {
		status.State = v1alpha1.PullRequestOpened
	}
	return status
}

// label adds the labels. The pull request exists by now, so a failure is only noted.
func (d *delivery) label(ctx context.Context) error {
	status := d.status()
	var missing []string
	err := d.retry(ctx, func(ctx context.Context, c *connection) (err error) {
		missing, err = c.AddLabels(ctx, status.Number, d.spec.Labels)
		return err
	})
	var note string
	switch {
	case err != nil && ctx.Err() != nil:
		return err
	case err != nil:
		note = "The labels were not added. " + err.Error()
	case len(missing) > 0:
		note = "The forge has no label " + text.List(missing, maxNamed, func(label string) string { return fmt.Sprintf("%.60q", label) }) + "."
	}
	if !strings.Contains(status.Message, note) {
		status.Message = sentences(status.Message, note)
	}
	return d.record(status)
}

// stillAllowed waits while the run is suspended or has no policy, and then judges the publication again.
func (d *delivery) stillAllowed(ctx context.Context) error {
	current, err := d.Dispatcher.Await(ctx)
	if err != nil {
		return err
	}
	verdict := current.Gate.JudgePublication(d.publication)
	if verdict.Action == v1alpha1.ActionBlock || d.Dispatcher.AsksAnew(d.proposal.Call, current, verdict) {
		// The gate gets a new call, so that the journal has the new verdict.
		return askAgain{d.publication.Parent, d.publication.Tree}
	}
	return nil
}

// write changes something on the forge, if the policy still allows it. A run that is told to stop waits briefly for the answer.
func (d *delivery) write(ctx context.Context, change func(context.Context) error) error {
	if err := d.stillAllowed(ctx); err != nil {
		return err
	}
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(writeGrace, cancel) })()
	return d.Session.Shutdown.UnlessRequested(ctx, session.ToolCall, func() error { return change(graced) })
}
