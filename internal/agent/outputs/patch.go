package outputs

import (
	"context"
	"errors"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/repository"
)

// These bound the bytes of changed files that git reads for a patch. The rest are kept as files.
const (
	maxPatched     = 64 << 20
	maxPatchedInS3 = 1 << 30
)

// addRepository makes the patch of a git workspace. It keeps the changes that the patch cannot hold as files.
func (l *lister) addRepository(ctx context.Context) {
	limit := int64(maxPatched)
	if l.UsesS3() {
		limit = maxPatchedInS3
	}
	unmerged := make(chan []repository.Unmerged, 1)
	go func() { unmerged <- l.findUnmerged(ctx, limit) }()

	repo := l.Workdir.Repository()
	survey, gitErr := repo.Survey(ctx, l.paths)
	changes, marked, err := l.Workdir.Toolbox.Changes(ctx, toolboxrpc.Comparison{Skip: l.Workdir.VolumePaths(), Gitignore: true, Tracked: survey.Added})
	l.omitUnlisted(ctx, err)
	if !marked && gitErr == nil {
		changes, gitErr = repo.Compare(ctx, changes)
	}
	work := l.keepable(changes)

	if gitErr == nil {
		l.outputs.patch, gitErr = repo.Patch(ctx, survey, work, limit)
	}
	l.addUnmerged(ctx, <-unmerged)
	if errors.Is(gitErr, toolboxrpc.ErrLost) {
		l.omitUnlisted(ctx, gitErr)
	}
	if gitErr != nil {
		l.outputs.patchErr = gitErr
		for _, change := range work {
			l.addChange(change, "the patch could not be made: "+gitErr.Error())
		}
		return
	}
	for _, leftOut := range l.outputs.patch.LeftOut {
		l.addChange(leftOut.Change, leftOut.Why)
	}
	patched := map[string]bool{}
	for _, piece := range l.outputs.patch.Pieces {
		for _, name := range piece.Paths {
			patched[name] = true
		}
	}
	l.outputs.changed += len(patched)
}
