package shell

import (
	"path"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// writesOutside says whether the command changes a file that is in neither the workspace nor /tmp.
func (c *Command) writesOutside() program.Match {
	match := program.No
	for _, target := range program.Changed(c.Name, c.OwnArgs()) {
		match = max(match, c.dirs.isOutside(target))
	}
	return match
}

// isOutside says whether a path, relative to these directories, is in neither the workspace nor /tmp.
func (p dirSet) isOutside(target program.Arg) program.Match {
	switch {
	case target.Computed && !target.Glob:
		return program.Maybe
	case strings.HasPrefix(target.Text, "~"):
		return program.Yes
	case path.IsAbs(target.Text):
		p = dirSet{"/"}
	}
	inside, outside := 0, 0
	for _, dir := range p {
		// The top of the repository is the workspace, or lies in it.
		if rest, inRepository := strings.CutPrefix(dir, workTree); inRepository {
			dir = workspace.Root + rest
		}
		switch name := path.Join(dir, target.Text); {
		case dir == "":
		case workspace.Within(name, workspace.Root), workspace.Within(name, tmpDir):
			inside++
		default:
			outside++
		}
	}
	switch len(p) {
	case inside:
		return program.No
	case outside:
		return program.Yes
	}
	return program.Maybe
}
