package shell

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// runByPath is the only doubt that a rule can remove, by naming the path. Any other doubt replaces it.
const runByPath = "it is run by a path outside the system's directories"

// runnerDirs are where runners such as uv run and npx look for a program first.
var runnerDirs = []string{".venv/bin", "node_modules/.bin"}

// Location says which file a command's program is. Symbolic links are not followed.
type Location struct {
	// Paths are the clean workspace paths at which the program may be.
	Paths []string
	// Anywhere is set if the program may also be any other file of that name.
	Anywhere bool
	// Certain is set if the program is one of Paths, and there is no other doubt about it.
	Certain bool
}

// ByPath reports whether the command names its program by a path outside the system's directories.
func (c *Command) ByPath() bool { return c.file != "" }

// Directory returns the directory in which the command runs, relative to the workspace, if that is certain.
func (c *Command) Directory() (rel string, known bool) {
	if len(c.dirs) != 1 || !path.IsAbs(c.dirs[0]) {
		return "", false
	}
	return workspace.Locate(c.dirs[0])
}

// OnlyPathInDoubt reports whether the only doubt about the command is that it is run by a path.
func (c *Command) OnlyPathInDoubt() bool { return c.Doubt == runByPath }

// Location returns where the program may lie in the workspace.
func (c *Command) Location() Location {
	var l Location
	if c.ByPath() {
		inside := l.add(c.dirs, c.file)
		l.Certain = inside && c.OnlyPathInDoubt()
		return l
	}
	if len(c.searched) > 0 {
		l.add(c.searched, c.Name)
	}
	if c.Indirect {
		for _, dir := range runnerDirs {
			l.add(c.dirs, dir+"/"+c.Name)
		}
		if strings.HasSuffix(c.Name, ".py") { // uv run x.py
			l.add(c.dirs, c.Name)
		}
	}
	return l
}

// add adds the path of file from each directory, and reports whether all of these paths are in the workspace.
func (l *Location) add(dirs dirSet, file string) (inside bool) {
	if path.IsAbs(file) {
		dirs = dirSet{"/"}
	}
	if len(dirs) == 0 || len(file) > maxPath || strings.HasPrefix(file, "~") {
		dirs = unknownDir
	}
	inside = true
	for _, dir := range dirs {
		if !path.IsAbs(dir) {
			l.Anywhere, inside = true, false
			continue
		}
		full := "/" + strings.TrimLeft(dir+"/"+file, "/")
		rel, found := workspace.Locate(full)
		if found && !slices.Contains(l.Paths, rel) {
			l.Paths = append(l.Paths, rel)
		}
		// A path that leaves the workspace and returns may pass through a link that any call could have made.
		detour := hasDotDot(file) && path.Clean(strings.TrimPrefix(full, workspace.Root+"/")) != rel
		inside = inside && found && !detour
	}
	return inside
}

// finishSearchPath records on each command the directories that the script may add to PATH.
func (w *walker) finishSearchPath() {
	var searched dirSet
	if w.loops.changed["PATH"] || w.variables.unnamed {
		searched = unknownDir
	}
	for i := range w.found.Commands {
		c := &w.found.Commands[i]
		if c.Name != "source" && c.Name != "." {
			continue
		}
		if script := c.Target(); script != nil && script.Name == "activate" {
			at := script.Location()
			for _, file := range at.Paths {
				searched = searched.union(dirSet{path.Join(workspace.Root, path.Dir(file))})
			}
			if at.Anywhere {
				searched = searched.union(unknownDir)
			}
		}
	}
	for i := range w.found.Commands {
		w.found.Commands[i].searched = searched
	}
}
