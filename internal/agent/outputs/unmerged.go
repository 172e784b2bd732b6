package outputs

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/repository"
)

// findUnmerged makes patches of the work that is in git but not checked out. It changes nothing in l.
func (l *lister) findUnmerged(ctx context.Context, limit int64) []repository.Unmerged {
	leavesOut := func(name string) bool { return l.hidden.covers(name, false) || l.protected.coversCommitted(name) }
	return l.Workdir.Repository().Unmerged(ctx, l.Workdir.Commit(), leavesOut, limit)
}

// addUnmerged keeps what findUnmerged has found. The status lists that work, as the main patch lacks it.
func (l *lister) addUnmerged(ctx context.Context, found []repository.Unmerged) {
	for _, work := range found {
		for _, name := range work.LeftOut {
			if l.hidden.covers(name, false) {
				l.omitHidden(name)
			} else {
				l.omitProtected(name)
			}
		}
		if work.Err != nil {
			l.outputs.omitUnmerged(ctx, work, work.Err)
		} else if work.Patch.Size > 0 {
			l.outputs.unmerged = append(l.outputs.unmerged, work)
			l.outputs.omit(output{Entry: toolboxrpc.Entry{Path: work.Ref}}, v1alpha1.NotKeptInPatch, "it is not checked out, and is kept as "+unmergedName(work))
		}
	}
	slices.SortStableFunc(l.outputs.unmerged, func(a, b repository.Unmerged) int { return cmp.Compare(a.Patch.Size, b.Patch.Size) })
}

func unmergedName(work repository.Unmerged) string {
	return path.Join(archive.UnmergedDir, path.Base(work.Patch.Path))
}

// packUnmerged adds the patches of unmerged work that fit in the room that is left.
func (o *listing) packUnmerged(ctx context.Context, packer *archive.Packer) {
	for _, work := range o.unmerged {
		err := packer.AddFiles(func(w *tar.Writer) error { return o.git.ArchiveEntry(ctx, work.Patch, unmergedName(work), w) })
		if errors.Is(err, archive.ErrTooLarge) {
			err = fmt.Errorf("there is no room for its %d bytes", work.Patch.Size)
		}
		if err != nil {
			o.omitUnmerged(ctx, work, err)
		}
	}
}

// writeUnmerged writes all patches of unmerged work to w. It fails only if w does.
func (o *listing) writeUnmerged(ctx context.Context, w *tar.Writer) error {
	for _, work := range o.unmerged {
		if fileErr := o.git.ArchiveEntry(ctx, work.Patch, unmergedName(work), w); fileErr != nil {
			o.omitUnmerged(ctx, work, fileErr)
			if err := archiveError(ctx, fileErr, w); err != nil {
				return err
			}
		}
	}
	return nil
}

// omitUnmerged records missing unmerged work. That does not fail the run, as the model may have abandoned the work.
func (o *listing) omitUnmerged(ctx context.Context, work repository.Unmerged, cause error) {
	o.omitted = append(o.omitted, omission{
		path: work.Ref, size: work.Patch.Size, reason: v1alpha1.NotKeptNotCheckedOut, message: cause.Error(), outOfTime: ctx.Err() != nil,
	})
}
