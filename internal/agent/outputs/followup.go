package outputs

import (
	"archive/tar"
	"context"

	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// writeDeleted lists all deleted files in the archive, for a follow-up. The status has only the first few.
func (o listing) writeDeleted(w *tar.Writer) error {
	if len(o.deleted) == 0 {
		return nil
	}
	return archive.WriteDeleted(w, o.deleted)
}

func (o *listing) packDeleted(ctx context.Context, packer *archive.Packer) {
	if len(o.deleted) == 0 {
		return
	}
	if err := packer.AddFiles(o.writeDeleted); err != nil {
		o.omitFor(ctx, output{Entry: toolboxrpc.Entry{Path: archive.DeletedName}}, err)
	}
}

// ownChanges returns the run's changes, without those that a follow-up took over. Those do not show that its work was done.
func (s *Store) ownChanges(listed listing) Changes {
	if s.Session.Spec.ContinueFrom == nil {
		return listed.summary()
	}
	var own Changes
	for _, c := range listed.work {
		if !s.Workdir.Inherited(c) {
			own.Paths, own.Edited = append(own.Paths, c.Path), own.Edited || c.Kind != workspace.Created || s.Workdir.WasInherited(c.Path)
		}
	}
	own.Count = len(own.Paths)
	// An output that .gitignore names is no part of the work, but counts.
	for _, file := range listed.files {
		if !file.Mode.IsDir() && !s.Workdir.Inherited(toolboxrpc.Change{Entry: file.Entry}) {
			own.Count = max(own.Count, 1)
		}
	}
	return own
}
