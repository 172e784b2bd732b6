package outputs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/text"
)

// Change is the work in a git workspace, as a git tree.
type Change struct {
	Changes
	// Tree is the cloned commit's tree with the patch applied. It is empty if the patch is.
	Tree string
	// Missing describes each piece of work that belongs in the patch, and is not there.
	Missing []string
	// Unmerged names the branches and stashes whose work is not checked out.
	Unmerged []string
	// InSnapshot says that a stored snapshot has the patch.
	InSnapshot bool
}

// Change makes the patch, and stores its tree where no tool can change it. It also stores a snapshot, so that an approver
// can read the whole patch.
func (s *Store) Change(ctx context.Context) (Change, error) {
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	listed := s.list(ctx)
	switch {
	case ctx.Err() != nil:
		return Change{}, context.Cause(ctx)
	case s.Workdir.Lost(), errors.Is(listed.problem(), toolboxrpc.ErrLost):
		return Change{}, toolboxrpc.ErrLost
	}
	change := Change{Changes: s.ownChanges(listed)}
	missing := func(name, why string) {
		change.Missing = append(change.Missing, fmt.Sprintf("%.100q (%s)", name, text.Line(why, maxErrorBytes)))
	}
	if listed.patchErr != nil {
		missing(".", "the patch could not be made: "+listed.patchErr.Error())
	}
	for _, leftOut := range listed.patch.LeftOut {
		if leftOut.Why != "" {
			missing(leftOut.Path, leftOut.Why)
		}
	}
	for _, m := range listed.omissions() {
		switch m.reason {
		case v1alpha1.NotKeptUnreadable:
			missing(m.path, m.message)
		case v1alpha1.NotKeptNotCheckedOut:
			change.Unmerged = append(change.Unmerged, m.path)
		}
	}
	for _, work := range listed.unmerged {
		change.Unmerged = append(change.Unmerged, work.Ref)
	}
	slices.Sort(change.Unmerged)
	if listed.patch.Size == 0 {
		return change, nil
	}
	var err error
	if change.Tree, err = s.Workdir.Repository().Tree(ctx); err != nil {
		return Change{}, err
	}
	change.InSnapshot = s.storeSnapshot(ctx, s.countSteps(), listed)
	return change, nil
}

// SnapshotNow stores the work so far, unless the last snapshot has it. A failure only records a warning.
func (s *Store) SnapshotNow(ctx context.Context) { s.snapshot(ctx) }

func (o listing) summary() Changes {
	return Changes{Count: o.changed, Paths: o.workPaths(), Edited: o.edited}
}
