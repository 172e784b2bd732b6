package shell

import (
	"path"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell/program"
)

// writesOutside says whether the command names a file to change that is in neither the workspace nor /tmp.
func (c *Command) writesOutside() program.Match {
	match := program.No
	for _, target := range program.Changed(c.Name, c.OwnArgs()) {
		match = max(match, c.dirs.leadOutside(target))
	}
	return match
}

// leadOutside says whether a path, taken from these directories, is in neither the workspace nor /tmp.
func (p places) leadOutside(target program.Arg) program.Match {
	switch {
	case target.Computed && !target.Glob:
		return program.Maybe
	case strings.HasPrefix(target.Text, "~"):
		return program.Yes
	case path.IsAbs(target.Text):
		p = places{"/"}
	}
	inside, outside := 0, 0
	for _, dir := range p {
		// The top of the repository is the workspace, or lies in it.
		if rest, inRepository := strings.CutPrefix(dir, workTree); inRepository {
			dir = workspace.Root + rest
		}
		switch name := path.Join(dir, target.Text); {
		case dir == "":
		case workspace.Within(name, workspace.Root), workspace.Within(name, scratch):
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
