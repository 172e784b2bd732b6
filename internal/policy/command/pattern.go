package command

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// pattern is an entry of commands: the name of a program, a path in the workspace, or a glob of either.
type pattern struct {
	// text is the entry. A path is cleaned and made relative to the workspace.
	text         string
	glob, isPath bool
}

var anyName = pattern{text: "*", glob: true}

func newPattern(entry string) pattern {
	p := pattern{text: entry, isPath: strings.Contains(entry, "/")}
	if p.isPath {
		p.text = strings.TrimPrefix(path.Clean(entry), workspace.Root+"/")
	}
	// A lone [ is the test command.
	p.glob = entry != "[" && strings.ContainsAny(entry, `*?[\`)
	if p.glob {
		// The shell negates a class with !, and package path with ^.
		p.text = strings.ReplaceAll(p.text, "[!", "[^")
	}
	return p
}

// matches compares a name with the pattern of a name, or a path with the pattern of a path.
func (p pattern) matches(s string) bool {
	switch {
	case !p.glob:
		return p.text == s
	case p.isPath:
		return doublestar.MatchUnvalidated(p.text, s)
	}
	matched, err := path.Match(p.text, s)
	return matched && err == nil
}

// base returns the pattern for the last element of a path.
func (p pattern) base() pattern { return newPattern(path.Base(p.text)) }

// isWorkspacePath reports whether an entry with a slash stays in the workspace.
func isWorkspacePath(entry string) bool {
	_, inside := workspace.Locate(entry)
	return inside && !strings.HasPrefix(entry, "~") && !strings.HasPrefix(path.Clean(entry), "..")
}

// entryFor returns the entry of `commands` that names a file in the workspace.
func entryFor(file string) string {
	if strings.Contains(file, "/") {
		return file
	}
	return "./" + file
}
