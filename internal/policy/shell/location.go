package shell

import (
	"path"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// runByPath is the doubt that a rule lifts by naming the path. Any other doubt replaces it.
const runByPath = "it is run by a path outside the system's directories"

// runnerDirs are where runners such as uv run and npx look for a program first.
var runnerDirs = []string{".venv/bin", "node_modules/.bin"}

// Location says which file a command's program is. Symbolic links are not followed.
type Location struct {
	// Paths are the clean paths in the workspace that it may be.
	Paths []string
	// Anywhere says that it may also be any other file of its name.
	Anywhere bool
	// Certain says that it is one of Paths, and that nothing else puts it in doubt.
	Certain bool
}

// ByPath reports whether the command names its program by a path outside the system's directories.
func (c *Command) ByPath() bool { return c.file != "" }

// OnlyPathInDoubt reports whether the command is certain to a rule that names its path.
func (c *Command) OnlyPathInDoubt() bool { return c.Doubt == runByPath }

// Location returns where the program may lie in the workspace.
func (c *Command) Location() Location {
	var l Location
	if c.ByPath() {
		l.Certain = l.add(c.dirs, c.file) && c.OnlyPathInDoubt()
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

// add adds file as it is found from each directory. It reports whether all of these lie in the workspace.
func (l *Location) add(dirs places, file string) (inside bool) {
	if path.IsAbs(file) {
		dirs = places{"/"}
	}
	if len(dirs) == 0 || len(file) > maxPath || strings.HasPrefix(file, "~") {
		dirs = anywhere
	}
	inside = true
	for _, dir := range dirs {
		if !path.IsAbs(dir) {
			l.Anywhere, inside = true, false
			continue
		}
		spelled := "/" + strings.TrimLeft(dir+"/"+file, "/")
		rel, found := workspace.Locate(spelled)
		if found && !slices.Contains(l.Paths, rel) {
			l.Paths = append(l.Paths, rel)
		}
		// A path that climbs back in from elsewhere may pass a link that any call could have made.
		detour := climbs(file) && path.Clean(strings.TrimPrefix(spelled, workspace.Root+"/")) != rel
		inside = inside && found && !detour
	}
	return inside
}

// settleSearch notes the directories that the script may put on the PATH.
func (w *walker) settleSearch() {
	var searched places
	if w.loops.changed["PATH"] || w.variables.unnamed {
		searched = anywhere
	}
	for i := range w.found.Commands {
		c := &w.found.Commands[i]
		if c.Name != "source" && c.Name != "." {
			continue
		}
		if script := c.Target(); script != nil && script.Name == "activate" {
			at := script.Location()
			for _, file := range at.Paths {
				searched = searched.union(places{path.Join(workspace.Root, path.Dir(file))})
			}
			if at.Anywhere {
				searched = searched.union(anywhere)
			}
		}
	}
	for i := range w.found.Commands {
		w.found.Commands[i].searched = searched
	}
}
