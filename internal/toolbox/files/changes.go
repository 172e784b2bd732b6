package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/gitignore"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

var errEvicted = errors.New("it was removed when a call that wrote to it passed the storage limit; restore it")

// Comparison says what Changes looks at.
type Comparison struct {
	// Baseline is the file that WriteBaseline wrote.
	Baseline string
	// Skip are clean paths that are not looked at.
	Skip []string
	// Gitignore leaves out the new files that a .gitignore names.
	Gitignore bool
	// Tracked are new files that count even if they are ignored, or in a cache.
	Tracked []string
	// Evicted, if set, reports whether a file was removed to keep to the storage limit. Such a file is reported as lost, not as deleted.
	Evicted func(path string) bool
}

// Changes visits what differs from the baseline: files, symlinks, and the directories that it leaves out.
// Deleted files come last, and have only a Path. If there is no baseline, every file is new.
func (w *Workspace) Changes(ctx context.Context, c Comparison, visit func(workspace.Change, Entry) error) (hasBaseline bool, err error) {
	entries, err := readBaseline(c.Baseline)
	hasBaseline = err == nil
	if !hasBaseline && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	d := &differ{Comparison: c, emit: visit, unseen: entries, tracked: map[string]bool{}, unread: map[string]bool{}, dirs: map[string]directory{}}
	d.unchanged = w.unchangedDirs(ctx, entries, c.Skip)
	for _, name := range c.Tracked {
		for step := range workspace.PathAndParents(name) {
			d.tracked[step] = true
		}
	}
	if err := w.Walk(ctx, ".", func(e Entry) error { return d.visit(ctx, e) }); err != nil {
		return hasBaseline, err
	}
	return hasBaseline, d.emitDeleted()
}

// differ is one walk that compares the workspace with its baseline.
type differ struct {
	Comparison
	emit func(workspace.Change, Entry) error
	// unseen are the entries of the baseline that the walk has not found yet.
	unseen map[string]baselineEntry
	// tracked holds Tracked and their parents. unread holds the directories that could not be read.
	tracked, unread map[string]bool
	dirs            map[string]directory
	// unchanged holds the directories that the walk does not enter. Their entries stay in unseen.
	unchanged map[string]bool
}

// directory holds what decides whether the new entries of a directory are left out.
type directory struct {
	rules *gitignore.Rules
	// leftOut is Ignored or Cache in a directory that is entered only for its old or tracked files.
	leftOut    workspace.Change
	virtualenv bool
}

func (d *differ) visit(ctx context.Context, e Entry) error {
	before, existed := d.unseen[e.Path]
	isDir := e.Info.IsDir()
	switch {
	case e.Err != nil:
		d.unread[e.Path] = true
		return d.emit(workspace.Unreadable, e)
	case slices.Contains(d.Skip, e.Path), isDir && d.unchanged[e.Path]:
		return fs.SkipDir
	case e.node.Name == gitDir && existed:
		return fs.SkipDir
	case e.node.Name == gitDir:
		return cmp.Or(d.emit(workspace.History, e), fs.SkipDir)
	case isDir:
		return d.visitDirectory(e, existed && before.Mode.IsDir())
	case e.Info.Mode().Type()&^fs.ModeSymlink != 0:
		return nil // A file that has become a pipe or a socket counts as deleted.
	case existed && !before.Mode.IsDir():
		delete(d.unseen, e.Path)
		if differs, err := before.differs(ctx, e); err == nil && !differs {
			return nil
		}
		return d.emitReadable(workspace.Modified, e)
	}
	if why := d.leftOut(e); why != "" && !d.tracked[e.Path] {
		return d.emitLeftOut(why, e)
	}
	return d.emitReadable(workspace.Created, e)
}

func (d *differ) visitDirectory(e Entry, existed bool) error {
	parent := d.dirs[path.Dir(e.Path)]
	dir := directory{rules: parent.rules}
	hasCacheMarker := false
	// If the directory cannot be opened, the walk reports that next.
	_ = e.node.enter(func(opened nofollow.Dir) error {
		dir.virtualenv = containsAny(opened, virtualenvMarker)
		hasCacheMarker = !existed && containsAny(opened, cacheMarkers...)
		if d.Gitignore {
			if content, err := readRules(opened, ".gitignore", dir.rules.Remaining()); err == nil {
				dir.rules = dir.rules.With(e.Path, content)
			}
		}
		return nil
	})
	switch {
	case e.Path == ".":
	case existed && (parent.leftOut == workspace.Ignored || parent.rules.Ignores(e.Path, true)):
		dir.leftOut = workspace.Ignored
	case existed:
	case hasCacheMarker, slices.Contains(cacheNames, e.node.Name):
		dir.leftOut = workspace.Cache
	default:
		dir.leftOut = d.leftOut(e)
	}
	if dir.leftOut != "" && !existed && !d.tracked[e.Path] {
		return cmp.Or(d.emitLeftOut(dir.leftOut, e), fs.SkipDir)
	}
	d.dirs[e.Path] = dir
	return nil
}

// leftOut returns Ignored or Cache if a new entry is left out because of its parent directory, and otherwise "".
func (d *differ) leftOut(e Entry) workspace.Change {
	switch parent := d.dirs[path.Dir(e.Path)]; {
	case parent.leftOut != "":
		return parent.leftOut
	case d.inVirtualenv(e):
		return workspace.Cache
	case parent.rules.Ignores(e.Path, e.Info.IsDir()):
		return workspace.Ignored
	}
	return ""
}

func (d *differ) inVirtualenv(e Entry) bool {
	return d.dirs[path.Dir(e.Path)].virtualenv && slices.Contains(virtualenvParts, e.node.Name)
}

// emitLeftOut reports a part of a virtualenv under the name of the virtualenv's directory, unless that is the workspace.
func (d *differ) emitLeftOut(why workspace.Change, e Entry) error {
	if dir := path.Dir(e.Path); dir != "." && d.inVirtualenv(e) {
		e.Path = dir
	}
	return d.emit(why, e)
}

// emitReadable emits a file as Unreadable if it cannot be opened.
func (d *differ) emitReadable(change workspace.Change, e Entry) error {
	if e.Info.Mode().IsRegular() {
		file, err := e.node.parent.Open(e.node.Name)
		if err != nil {
			e.Err = pathError(e.Path, err)
			return d.emit(workspace.Unreadable, e)
		}
		_ = file.Close()
	}
	return d.emit(change, e)
}

func (d *differ) emitDeleted() error {
	var missing []string
	for name, before := range d.unseen {
		if !before.Mode.IsDir() && !d.unchanged[path.Dir(name)] {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	for _, name := range missing {
		gone := path.Base(name) != gitDir
		for step := range workspace.PathAndParents(name) {
			gone = gone && !d.unread[step]
		}
		if !gone {
			continue
		}
		change, e := workspace.Deleted, Entry{Path: name}
		if d.Evicted != nil && d.Evicted(name) {
			change, e.Err = workspace.Unreadable, pathError(name, errEvicted)
		}
		if err := d.emit(change, e); err != nil {
			return err
		}
	}
	return nil
}
