package rundetail

import (
	"archive/tar"
	"io"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/archive"
)

const (
	// maxListed is the most files that each list on the page has.
	maxListed = 300
	// These bound the bytes of diff for a file among the others, for all those files, and for a file alone.
	maxFileDiff   = 32 << 10
	maxPageDiff   = 256 << 10
	maxSingleDiff = 500 << 10
)

// listing holds the first items of a list, and counts all.
type listing[T any] struct {
	items []T
	total int
}

func (l *listing[T]) add(item T) {
	l.total++
	if len(l.items) < maxListed {
		l.items = append(l.items, item)
	}
}

// changes is what a run's archive holds beside the journal.
type changes struct {
	patch             listing[patchFile]
	added, removed    int
	outputs           listing[*tar.Header]
	deleted, unmerged listing[string]
	// only is the index of the one file of the patch to show, or nil.
	only *int
	// err says why the archive cannot be read.
	err error
}

// readChanges returns an error only about the query.
func readChanges(r *web.Request, run *v1alpha1.AgentRun) (c changes, err error) {
	if c.only, err = number(r, "file"); err != nil {
		return c, err
	}
	if run.Status.Outputs != nil {
		c.err = client.WithClaimHint(run, walkArchive(r, run, c.visitor()))
	}
	if c.only != nil && c.err == nil && c.patch.total == 0 {
		return c, web.BadInput("the patch has no file number %d: check the link", *c.only)
	}
	if c.deleted.total == 0 && run.Status.Changes != nil {
		// An archive of release 0.1.0 does not list them.
		for _, name := range run.Status.Changes.Deleted {
			c.deleted.add(name)
		}
	}
	return c, nil
}

func walkArchive(r *web.Request, run *v1alpha1.AgentRun, visitor archive.Visitor) error {
	packed, err := r.Client.Archive(r.Context(), run)
	if err != nil {
		return err
	}
	defer func() { _ = packed.Close() }()
	return visitor.Walk(packed)
}

func (c *changes) visitor() archive.Visitor {
	return archive.Visitor{
		Patch: c.readPatch,
		Output: func(header *tar.Header, _ io.Reader) error {
			if header.Typeflag != tar.TypeDir {
				c.outputs.add(header)
			}
			return nil
		},
		Unmerged: func(name string, _ io.Reader) error {
			c.unmerged.add(name)
			return nil
		},
		Deleted: func(paths []string) {
			for _, name := range paths {
				c.deleted.add(name)
			}
		},
	}
}

func (c *changes) readPatch(patch io.Reader) error {
	left := maxPageDiff
	limit := func(index int) int {
		switch {
		case c.only == nil:
			return min(maxFileDiff, left)
		case *c.only == index:
			return maxSingleDiff
		}
		return 0
	}
	return splitPatch(patch, limit, func(file patchFile) {
		if c.only == nil || *c.only == file.index {
			c.patch.add(file)
			c.added, c.removed, left = c.added+file.added, c.removed+file.removed, left-len(file.hunks)
		}
	})
}

func (c *changes) isEmpty() bool {
	return c.patch.total+c.outputs.total+c.deleted.total+c.unmerged.total == 0
}

func notKeptTone(reason v1alpha1.NotKeptReason) view.Tone {
	switch {
	case reason.Lost():
		return view.Bad
	case reason == v1alpha1.NotKeptInPatch, reason == v1alpha1.NotKeptNotCheckedOut:
		return view.Warning
	}
	return view.Neutral
}
