package workdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/repository"
)

// followUp is what the journal says of a run that continues another.
type followUp struct {
	// carried counts the Earlier entries.
	carried int
	// begun is the Continue entry.
	begun atomic.Pointer[journal.Entry]
	// filled is when the Workspace entry was written.
	filled    time.Time
	inherited inherited
}

func (f *followUp) apply(e journal.Entry) {
	switch e.Type {
	case journal.Earlier:
		f.carried++
	case journal.Continue:
		f.begun.Store(new(e))
	case journal.Workspace:
		f.filled, f.inherited = e.Time, readInherited(e.State)
		if e.Time.IsZero() { // Only an entry that is read back has its time.
			f.filled = time.Now()
		}
	}
}

// Continued returns the pull request that earlier runs have pushed to, and whose branch the workspace was checked out
// from. It is nil if there is none. If its state is Pushing, it may have no URL and no number.
func (w *Workdir) Continued() *v1alpha1.PullRequestStatus {
	begun := w.followUp.begun.Load()
	if begun == nil || begun.Continued == nil {
		return nil
	}
	p := begun.Continued
	return &v1alpha1.PullRequestStatus{
		State: v1alpha1.PullRequestState(p.State), URL: p.URL, Number: p.Number, Base: p.Base, Branch: p.Branch, Commit: p.Commit,
	}
}

// fillFollowUp puts the sources in place, journals the earlier conversation, and then restores the earlier run's changes.
// Those come after the baseline, so that this run's archive holds them again. A pod that finds the Continue entry repeats
// only the last step, as a new baseline would include what was already restored.
func (w *Workdir) fillFollowUp(ctx context.Context) error {
	earlier, err := w.openEarlier(ctx)
	if err != nil {
		return err
	}
	defer earlier.close()
	if earlier.hasPatch {
		if err := earlier.withPatch(func(patch io.Reader) error { return w.Repository().LoadPatch(ctx, patch) }); err != nil {
			return fmt.Errorf("reading the patch of %s: %w", earlier.name, err)
		}
	}
	if w.followUp.begun.Load() == nil {
		if err := w.begin(ctx, earlier); err != nil {
			return err
		}
	}
	begun := w.followUp.begun.Load()
	restored, err := w.restore(ctx, earlier, begun)
	if err != nil {
		return fmt.Errorf("restoring the files of %s: %w", earlier.name, err)
	}
	missing := slices.DeleteFunc(append(describeMissing(earlier, restored), begun.Reason), func(s string) bool { return s == "" })
	if len(missing) > 0 {
		err = w.Session.Progress.Warn(ctx, v1alpha1.ReasonCheckoutIncomplete, "%s", strings.Join(missing, " "))
	}
	note := strings.Join(append(describeChanges(earlier, begun, restored), missing...), " ")
	return errors.Join(err, w.Session.Record(journal.Entry{Type: journal.Workspace, Commit: begun.Commit, Text: note, State: restored.inherited.encode()}))
}

// begin does all that comes before the Continue entry, and records that.
func (w *Workdir) begin(ctx context.Context, earlier *earlierRun) error {
	deps, err := earlier.depsPatch(w.Session.Spec)
	if err != nil {
		return err
	}
	var checkout repository.Checkout
	var pull *journal.PullRequest
	if w.Session.Spec.Git() != nil {
		if checkout, pull, err = w.cloneEarlier(ctx, earlier); err != nil {
			return err
		}
	}
	if err := w.copySourcesOnto(ctx, earlier, pull); err != nil {
		return err
	}
	if err := w.Toolbox.RecordBaseline(ctx, w.VolumePaths()); err != nil {
		return err
	}
	written := 0
	err = earlier.conversation(func(e journal.Entry) error {
		if written++; written <= w.followUp.carried { // An earlier pod has written this one.
			return nil
		}
		return w.Session.Record(journal.Entry{Type: journal.Earlier, Earlier: &e})
	})
	if err != nil {
		return fmt.Errorf("taking over the conversation of %s: %w", earlier.name, err)
	}
	return w.Session.Record(journal.Entry{
		Type: journal.Continue, Run: earlier.name, Text: w.Session.Spec.Prompt, Commit: checkout.Commit, Continued: pull,
		Reason: describeLeftOut(checkout.LeftOut), Patch: deps,
	})
}

// copySourcesOnto copies the spec's files, except those of which the pull request has a later version.
func (w *Workdir) copySourcesOnto(ctx context.Context, earlier *earlierRun, pull *journal.PullRequest) (err error) {
	if pull == nil {
		return w.copySources(ctx, func(string) bool { return false })
	}
	var published []string
	if earlier.hasPatch && earlier.isPublishedIn(pull) {
		if published, err = w.Repository().PatchPaths(ctx); err != nil {
			return fmt.Errorf("reading the patch of %s: %w", earlier.name, err)
		}
	}
	return w.copySources(ctx, func(name string) bool {
		if slices.Contains(published, name) && !slices.Contains(pull.Sources, name) {
			pull.Sources = append(pull.Sources, name)
		}
		return slices.Contains(pull.Sources, name)
	})
}

// cloneEarlier checks out the branch of the chain's pull request if there is one, and else the earlier run's commit.
func (w *Workdir) cloneEarlier(ctx context.Context, earlier *earlierRun) (repository.Checkout, *journal.PullRequest, error) {
	source, pull := *w.Session.Spec.Git(), earlier.inheritedPull
	pushed := earlier.ownPull()
	if earlier.Status.PullRequest.Published() {
		pull, pushed = pushed, nil
	}
	if pull == nil && pushed == nil {
		return w.cloneAtEarlierCommit(ctx, earlier)
	}
	branch := cmp.Or(pull, pushed).Branch
	source.Ref = "refs/heads/" + branch
	if pushed != nil { // The pod was lost around the push, and only the branch's history tells whether that happened.
		source.Depth = 0
	}
	checkout, err := w.clone(ctx, source, "")
	switch gone := errors.Is(err, repository.ErrNoRef); {
	case gone && pull == nil:
		return w.cloneAtEarlierCommit(ctx, earlier)
	case gone:
		return checkout, nil, session.Failure(v1alpha1.ReasonPullRequestClosed,
			"The branch %.255q is gone, so the pull request %s was probably merged or closed. Restore the branch and continue %s again, or start a run without continueFrom.",
			branch, cmp.Or(pull.URL, "of "+earlier.name), earlier.name)
	case err != nil, pushed == nil:
		return checkout, pull, err
	}
	switch arrived, err := w.Repository().Contains(ctx, pushed.Commit); {
	case err != nil, arrived:
		return checkout, pushed, err
	case pull != nil:
		return checkout, pull, nil
	}
	if err := w.Repository().Discard(ctx); err != nil {
		return checkout, nil, err
	}
	return w.cloneAtEarlierCommit(ctx, earlier)
}

func (w *Workdir) cloneAtEarlierCommit(ctx context.Context, earlier *earlierRun) (repository.Checkout, *journal.PullRequest, error) {
	checkout, err := w.clone(ctx, *w.Session.Spec.Git(), earlier.Status.Commit)
	if errors.Is(err, repository.ErrNoRef) && earlier.Status.Commit != "" {
		err = session.Failure(v1alpha1.ReasonWorkspaceFailed, "The repository no longer has the branch or the commit %s that %s started from. "+
			"Restore it, or get the patch with `kubectl gatehouse cp %[2]s --patch` and start a run without continueFrom.", earlier.Status.Commit, earlier.name)
	}
	return checkout, nil, err
}

// outputPaths returns a spec's output paths, cleaned.
func outputPaths(spec *v1alpha1.AgentRunSpec) (paths []string) {
	for _, name := range spec.OutputPaths() {
		paths = append(paths, path.Clean(name))
	}
	return paths
}
