package workspace

import (
	"errors"
	"iter"
	"path"
	"slices"
	"strings"
)

// Clean returns the clean form of a path that plainly names a place in the workspace. For any other
// path, the error says what is wrong with it.
func Clean(p string) (string, error) {
	switch {
	case p == "":
		return "", errors.New(`is empty; "." is the whole workspace`)
	case p[0] == '/':
		return "", errors.New("is absolute; write it relative to the workspace")
	case p[0] == '~':
		return "", errors.New(`starts with "~"; write it relative to the workspace`)
	case strings.Contains(p, `\`):
		return "", errors.New(`holds a backslash; separate directories with "/"`)
	case strings.Contains(p, "\x00"):
		return "", errors.New("holds a NUL character; remove it")
	case strings.Contains(p, "..") && slices.Contains(strings.Split(p, "/"), ".."):
		return "", errors.New(`holds ".."; name the place directly, within the workspace`)
	}
	return path.Clean(p), nil
}

// Locate returns where a path leads if there are no symbolic links, relative to the workspace, and
// whether that is inside it.
func Locate(p string) (rel string, inside bool) {
	if !path.IsAbs(p) {
		p = Root + "/" + p
	}
	p = path.Clean(p)
	if p == Root {
		return ".", true
	}
	return strings.CutPrefix(p, Root+"/")
}

// Lineage yields a clean path in the workspace, and then each directory above it, up to ".".
func Lineage(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(p); end > 0 && p != "."; end = strings.LastIndexByte(p[:end], '/') {
			if !yield(p[:end]) {
				return
			}
		}
		yield(".")
	}
}
