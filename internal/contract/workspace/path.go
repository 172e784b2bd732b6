package workspace

import (
	"errors"
	"iter"
	"path"
	"slices"
	"strings"
)

// Clean returns the clean form of a relative path that stays in the workspace and has no "..". For any other path, the error
// says what is wrong.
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

// Locate resolves a path without following symbolic links. It returns the path relative to the workspace, and whether the
// path is inside the workspace.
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

// PathAndParents yields a clean path in the workspace, and then each directory above it, up to ".".
func PathAndParents(p string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(p); end > 0 && p != "."; end = strings.LastIndexByte(p[:end], '/') {
			if !yield(p[:end]) {
				return
			}
		}
		yield(".")
	}
}

// Link says that the path Name resolves to the path Target through symbolic links. Both are clean, and in the workspace.
type Link struct{ Name, Target string }

// AnyName is the Name of a Link to a git directory whose history is unknown. Such a directory may hold any file's content.
const AnyName = ""

// Written is a path that a command may write or move.
type Written struct {
	// Path is absolute, as a process sees it. It is not cleaned, as ".." may follow a link.
	Path string `json:"path"`
	// Tree means that the command may also write everything below Path.
	Tree bool `json:"tree,omitempty"`
}
