// Package searchcache remembers the directories in which a search of the workspace found nothing, so that the next
// search can skip them.
//
// It never says what a directory holds. A directory is skipped only while the kernel watches it and all directories
// below it, and has reported no change in them. In every other case the search reads it. File times are not used: they
// are coarse, and a process can set some of them.
package searchcache

import (
	"os"
	"path"
	"slices"
	"strings"
	"sync"
)

const (
	// MinDirs is how many directories must have been searched before any is watched. A smaller workspace is quick to
	// read, and should not use the inotify limits that the node's pods share.
	MinDirs = 100
	// maxQueries limits what is remembered for one directory, as each change of policy brings new queries.
	maxQueries = 16
)

// Cache serves the searches of one workspace. It is safe for concurrent use. A nil Cache skips nothing.
type Cache struct {
	root *os.Root

	mu sync.Mutex
	// searched holds the first MinDirs directories that were searched.
	searched map[string]bool
	closed   bool
	// watcher is nil while nothing is watched.
	watcher *watcher
	top     *directory
	byWatch map[int]*directory
}

// directory is a path that the Cache has tried to watch. Its parent is watched.
type directory struct {
	parent   *directory
	name     string
	children map[string]*directory
	// watch is 0 if the directory cannot be watched.
	watch int
	// changes counts the changes in the directory and below it.
	changes uint64
	// emptyFor lists the queries that have found nothing since the last change.
	emptyFor []string
}

// New returns a Cache for the workspace at root.
func New(root *os.Root) *Cache { return &Cache{root: root, searched: map[string]bool{}} }

// Close releases the watches. From then on, the Cache skips nothing.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.reset()
}

// Search calls search, unless dir is known to be empty for the query. It reports whether dir is now known to be so.
// dir is a clean path in the workspace.
//
// search reads dir, and reports whether it found nothing there or below. It may say so only if Search said so for each
// subdirectory that it entered, and if the answer depends on nothing but the query and the entries' names and types.
func (c *Cache) Search(dir, query string, search func() (empty bool)) (empty bool) {
	d, changes, known := c.lookUp(dir, query)
	if known {
		return true
	}
	// The watch is in place before dir is read, so a file is either read or reported.
	if empty := search(); !empty || d == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if d.changes != changes {
		return false
	}
	if len(d.emptyFor) == maxQueries {
		d.emptyFor = slices.Delete(d.emptyFor, 0, 1)
	}
	d.emptyFor = append(d.emptyFor, query)
	return true
}

// lookUp applies the changes so far, and returns the watched directory at a path, or nil.
func (c *Cache) lookUp(dir, query string) (d *directory, changes uint64, empty bool) {
	if c == nil {
		return nil, 0, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.searched) < MinDirs {
		c.searched[dir] = true
		return nil, 0, false
	}
	if c.watcher != nil && !c.watcher.readChanges(c.apply) {
		c.reset()
	}
	if c.watcher == nil && !c.start() {
		return nil, 0, false
	}
	d = c.watchPath(dir)
	if c.watcher.exhausted {
		// The user's other processes on the node may need watches to work at all.
		c.closed = true
		c.reset()
		return nil, 0, false
	}
	if d == nil {
		return nil, 0, false
	}
	return d, d.changes, slices.Contains(d.emptyFor, query)
}

func (c *Cache) start() bool {
	if c.closed {
		return false
	}
	w, err := newWatcher(c.root)
	if err != nil {
		c.closed = true
		return false
	}
	c.watcher, c.byWatch = w, map[int]*directory{}
	return true
}

func (c *Cache) reset() {
	if c.watcher != nil {
		c.watcher.close()
	}
	c.watcher, c.top, c.byWatch = nil, nil, nil
}

// watchPath watches dir and the directories above it, from the top down. It returns nil if one cannot be watched.
func (c *Cache) watchPath(dir string) *directory {
	if c.top == nil {
		c.top = c.add(nil, ".")
	}
	d, end := c.top, -1
	for name := range strings.SplitSeq(dir, "/") {
		if d.watch == 0 || dir == "." {
			break
		}
		end += len(name) + 1
		if d.children[name] == nil {
			if len(c.byWatch) >= c.watcher.maxWatches {
				return nil
			}
			if d.children == nil {
				d.children = map[string]*directory{}
			}
			d.children[name] = c.add(d, dir[:end])
		}
		d = d.children[name]
	}
	if d.watch == 0 {
		return nil
	}
	return d
}

func (c *Cache) add(parent *directory, dir string) *directory {
	d := &directory{parent: parent, name: path.Base(dir)}
	// A directory that is mounted twice has one watch, which can serve only one of its paths.
	if watch := c.watcher.add(dir); watch != 0 && c.byWatch[watch] == nil {
		d.watch, c.byWatch[watch] = watch, d
	}
	return d
}

// apply forgets what a change has outdated. name is the entry that changed, or "" for the watched directory itself.
func (c *Cache) apply(watch int, name string) {
	d := c.byWatch[watch]
	if d == nil {
		return
	}
	if name == "" {
		c.remove(d)
	} else if child := d.children[name]; child != nil {
		c.remove(child)
	}
	for ; d != nil; d = d.parent {
		d.changes++
		d.emptyFor = nil
	}
}

// remove forgets a directory and all below it, as their paths may now lead elsewhere, or be closed to the toolbox.
func (c *Cache) remove(d *directory) {
	for _, child := range d.children {
		c.remove(child)
	}
	if d.watch != 0 {
		c.watcher.remove(d.watch)
		delete(c.byWatch, d.watch)
	}
	if d.parent == nil {
		c.top = nil
	} else {
		delete(d.parent.children, d.name)
	}
}
