package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/gitignore"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

var errEvicted = errors.New("it was removed when a call that wrote to it passed the storage limit; restore it")

// Comparison says what Changes looks at.
type Comparison struct {
	// Baseline is the file that Mark wrote.
	Baseline string
	// Skip are clean paths that are not looked at.
	Skip []string
	// Gitignore leaves out the new files that a .gitignore names.
	Gitignore bool
	// Tracked are new files that count even if they are ignored, or in a cache.
	Tracked []string
	// Evicted, if set, reports whether the storage limit has removed a file. That is a loss, and no deletion by the run.
	Evicted func(path string) bool
}

// Changes visits what differs from the baseline: files and links, and directories that it does not enter.
// A deleted file comes last, and has only a Path. If marked is false there was no baseline, and every file is new.
func (w *Workspace) Changes(ctx context.Context, c Comparison, visit func(workspace.Change, Entry) error) (marked bool, err error) {
	originals, err := readBaseline(c.Baseline)
	if marked = err == nil; !marked && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	d := &differ{Comparison: c, emit: visit, unseen: originals, tracked: map[string]bool{}, unread: map[string]bool{}, dirs: map[string]directory{}}
	for _, name := range c.Tracked {
		for step := range workspace.Lineage(name) {
			d.tracked[step] = true
		}
	}
	if err := w.Walk(ctx, ".", func(e Entry) error { return d.visit(ctx, e) }); err != nil {
		return marked, err
	}
	return marked, d.emitDeleted()
}

// differ is one walk that compares the workspace with its baseline.
type differ struct {
	Comparison
	emit func(workspace.Change, Entry) error
	// unseen are the originals that the walk has not come to.
	unseen map[string]original
	// tracked has Tracked and the directories above them, and unread the directories that could not be read.
	tracked, unread map[string]bool
	dirs            map[string]directory
}

// directory is what holds for the new entries of one.
type directory struct {
	rules *gitignore.Rules
	// leftOut is Ignored or Cache in a directory that is entered only for its old or tracked files.
	leftOut    workspace.Change
	virtualenv bool
}

func (d *differ) visit(ctx context.Context, e Entry) error {
	was, existed := d.unseen[e.Path]
	isDir := e.Info.IsDir()
	switch {
	case e.Err != nil:
		d.unread[e.Path] = true
		return d.emit(workspace.Unreadable, e)
	case slices.Contains(d.Skip, e.Path):
		return fs.SkipDir
	case e.node.Name == gitDir && existed:
		return fs.SkipDir
	case e.node.Name == gitDir:
		return cmp.Or(d.emit(workspace.History, e), fs.SkipDir)
	case isDir:
		return d.visitDirectory(e, existed && was.Mode.IsDir())
	case e.Info.Mode().Type()&^fs.ModeSymlink != 0:
		return nil // A file that has become a pipe or a socket counts as deleted.
	case existed && !was.Mode.IsDir():
		delete(d.unseen, e.Path)
		if differs, err := was.differs(ctx, e); err == nil && !differs {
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
	tagged := false
	// If it cannot be entered, the walk says so next.
	_ = e.node.enter(func(opened nofollow.Dir) error {
		dir.virtualenv = holds(opened, virtualenvMarker)
		tagged = !existed && holds(opened, cacheMarkers...)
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
	case tagged, slices.Contains(cacheNames, e.node.Name):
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

// leftOut says why a new entry is not work, going by the directory that holds it. It is empty for work.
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

// emitLeftOut gives the parts of a virtualenv the name of its directory, unless that is the workspace.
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
			e.Err = failure(e.Path, err)
			return d.emit(workspace.Unreadable, e)
		}
		_ = file.Close()
	}
	return d.emit(change, e)
}

func (d *differ) emitDeleted() error {
	for _, name := range slices.Sorted(maps.Keys(d.unseen)) {
		gone := !d.unseen[name].Mode.IsDir() && path.Base(name) != gitDir
		for step := range workspace.Lineage(name) {
			gone = gone && !d.unread[step]
		}
		if !gone {
			continue
		}
		change, e := workspace.Deleted, Entry{Path: name}
		if d.Evicted != nil && d.Evicted(name) {
			change, e.Err = workspace.Unreadable, failure(name, errEvicted)
		}
		if err := d.emit(change, e); err != nil {
			return err
		}
	}
	return nil
}
