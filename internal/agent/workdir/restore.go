package workdir

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// restored is what became of an earlier run's changes.
type restored struct {
	inherited inherited
	// patched says that the patch was applied. conflicts are the files to which it did not apply.
	patched   bool
	conflicts []string
	// moved says that the checkout is another commit than the earlier run's.
	moved bool
	// given are the files of the spec that are new in this run.
	given []string
}

// checkName refuses a name in an archive that could lead out of the workspace.
func checkName(name string) error {
	if name == "" || path.IsAbs(name) || strings.ContainsRune(name, 0) || slices.Contains(strings.Split(name, "/"), "..") {
		return fmt.Errorf("its archive holds the name %.200q, which is not in the workspace", name)
	}
	return nil
}

// restore applies the earlier run's patch, deletes what it had deleted, and puts back its files. It can be repeated.
func (w *Workdir) restore(ctx context.Context, earlier *earlierRun, begun *journal.Entry) (done restored, err error) {
	done.moved = begun.Commit != earlier.Status.Commit
	if earlier.hasPatch && !earlier.isPublishedIn(begun.Continued) {
		applied, err := w.Repository().Apply(ctx)
		if err != nil {
			return done, err
		}
		done.patched, done.conflicts, done.inherited = true, applied.Conflicts, inherited{Files: applied.Changed, Deleted: applied.Deleted}
	}
	deleted := earlier.deletedFiles()
	wanted, err := w.selectFiles(ctx, earlier, slices.Concat(earlier.files, deleted), done.moved)
	if err != nil {
		return done, err
	}
	for _, name := range deleted {
		if err := checkName(name); err != nil {
			return done, err
		}
		if name := path.Clean(name); wanted(name, false) {
			done.inherited.Deleted = append(done.inherited.Deleted, name)
		}
	}
	files := toolboxrpc.Restorer{Client: w.Toolbox}
	for _, name := range done.inherited.Deleted {
		if err := files.Remove(ctx, name); err != nil {
			return done, err
		}
	}
	err = archive.Visitor{Output: func(header *tar.Header, content io.Reader) error {
		entry, isKnown := entryOf(header)
		if !isKnown || !wanted(entry.Path, entry.Mode.IsDir()) {
			return nil
		}
		if !entry.Mode.IsDir() {
			done.inherited.Files = append(done.inherited.Files, entry.Path)
		}
		return files.Put(ctx, entry, content)
	}}.Walk(fromStart(earlier.archive))
	if err == nil {
		err = files.Flush(ctx)
	}
	if err != nil {
		return done, err
	}
	done.given, err = w.putGivenFiles(ctx, &earlier.Spec)
	return done, err
}

// selectFiles returns a test for which of the names to restore. A volume has its own, later files. What a tool left in .git
// could run in this pod, or show hidden files. On another commit, the files that git tracks are as people have left them.
func (w *Workdir) selectFiles(ctx context.Context, earlier *earlierRun, names []string, moved bool) (func(name string, isDir bool) bool, error) {
	untracked := func(string) bool { return true }
	if moved && w.Session.Spec.Git() != nil && len(names) > 0 {
		var err error
		if untracked, err = w.Repository().Untracked(ctx, names, append(outputPaths(&earlier.Spec), earlier.deletedSources()...)); err != nil {
			return nil, err
		}
	}
	volumes, earlierVolumes := w.VolumePaths(), volumePaths(&earlier.Spec)
	return func(name string, isDir bool) bool {
		touchesVolume := slices.ContainsFunc(volumes, func(volume string) bool {
			return workspace.Within(name, volume) || !isDir && workspace.Within(volume, name)
		})
		wasOnVolume := slices.ContainsFunc(earlierVolumes, func(volume string) bool { return workspace.Within(name, volume) })
		return name != "." && !touchesVolume && !wasOnVolume && !workspace.InGitDir(name) && untracked(name)
	}, nil
}

// entryOf reports false for a special file or a hard link, which no agent stores.
func entryOf(header *tar.Header) (toolboxrpc.Entry, bool) {
	entry := toolboxrpc.Entry{Path: path.Clean(header.Name), Mode: fs.FileMode(header.Mode).Perm()}
	switch header.Typeflag {
	case tar.TypeReg:
	case tar.TypeDir:
		entry.Mode |= fs.ModeDir
	case tar.TypeSymlink:
		entry.Mode, entry.Target = entry.Mode|fs.ModeSymlink, header.Linkname
	default:
		return entry, false
	}
	return entry, true
}

// deletedFiles falls back on the status for an archive of release 0.1.0, which has no list.
func (r *earlierRun) deletedFiles() []string {
	if r.deleted != nil || r.Status.Changes == nil || r.noFiles {
		return r.deleted
	}
	return r.Status.Changes.Deleted
}

// deletedSources returns the deleted files that had come from the spec or its ConfigMaps. No commit records their deletion.
func (r *earlierRun) deletedSources() []string {
	sources := cmp.Or(r.Spec.Workspace, &v1alpha1.Workspace{})
	given := map[string]bool{}
	for name := range sources.Files {
		given[path.Clean(name)] = true
	}
	for name := range sources.BinaryFiles {
		given[path.Clean(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(r.deletedFiles()), func(name string) bool {
		return !given[name] && !slices.ContainsFunc(sources.ConfigMaps, func(c v1alpha1.ConfigMapSource) bool { return path.Clean(c.Path) == path.Dir(name) })
	})
}

// putGivenFiles writes the files of the spec that the earlier spec lacks, or has with other content. They replace what the
// earlier run left there.
func (w *Workdir) putGivenFiles(ctx context.Context, earlier *v1alpha1.AgentRunSpec) (given []string, err error) {
	own, before := cmp.Or(w.Session.Spec.Workspace, &v1alpha1.Workspace{}), cmp.Or(earlier.Workspace, &v1alpha1.Workspace{})
	for name, content := range own.Files {
		if old, had := before.Files[name]; !had || old != content {
			given = append(given, path.Clean(name))
		}
	}
	for name, content := range own.BinaryFiles {
		if old, had := before.BinaryFiles[name]; !had || !bytes.Equal(old, content) {
			given = append(given, path.Clean(name))
		}
	}
	slices.Sort(given)
	return given, w.putFiles(ctx, own, func(name string) bool { return !slices.Contains(given, name) })
}
