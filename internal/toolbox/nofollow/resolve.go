package nofollow

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Linux's own limits on a path.
const (
	maxLinks = 40
	// MaxPath is the length of the longest path.
	MaxPath = 4096
)

// Resolve returns where name leads for a process that works in root and sees it at workspace.Root. The result is clean
// and relative to root. It starts with ".." if it is outside root or too long to follow. Resolve looks at nothing
// outside root.
//
// A component that is missing or unreadable, or a symlink beyond maxLinks, is kept as written. The result is still safe
// to judge, because opening it follows no symlink.
func Resolve(root *os.Root, name string) string { return Trace(root, name, func(string) {}) }

// ResolveAnyForm is Resolve for file tools: a missing component stands for the entry that differs from it only in
// Unicode normalization. Do not use it for a path that a process opens, because the kernel does not normalize.
func ResolveAnyForm(root *os.Root, name string) string {
	return resolve(root, name, func(local string) string {
		dir, base := path.Dir(local), path.Base(local)
		if utf8.RuneCountInString(base) == len(base) {
			return local
		}
		base, _ = FindEntry(root, dir, base, norm.NFC.String)
		return path.Join(dir, base)
	})
}

// FindEntry returns name if the directory has it, or else its first entry with the same key. If there
// is none, it returns name and false.
func FindEntry(root *os.Root, dir, name string, key func(name string) string) (string, bool) {
	parent, err := OpenDir(root, dir)
	if err != nil {
		return name, false
	}
	defer func() { _ = parent.Close() }()
	if _, err := parent.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return name, err == nil
	}
	opened, err := NewDir(parent)
	if err != nil {
		return name, false
	}
	defer func() { _ = opened.Close() }()
	wanted := key(name)
	for entry, err := range opened.Entries() {
		if err == nil && key(entry.Name) == wanted {
			return entry.Name, true
		}
	}
	return name, false
}

// Trace is Resolve, and calls step with each path in root on which the result depends.
func Trace(root *os.Root, name string, step func(path string)) string {
	return resolve(root, name, func(local string) string {
		step(local)
		return local
	})
}

// resolve calls step with each path in root that it comes to, and goes on from the one that step returns.
func resolve(root *os.Root, name string, step func(local string) string) string {
	at, rest, links := workspace.Root, name, 0
	if path.IsAbs(name) {
		at = "/"
	}
	for rest != "" && len(at) <= MaxPath {
		var component string
		component, rest, _ = strings.Cut(rest, "/")
		at = path.Join(at, component)
		local, inside := strings.CutPrefix(at, workspace.Root+"/")
		if !inside || links == maxLinks {
			continue
		}
		local = step(local)
		at = workspace.Root + "/" + local
		target, err := root.Readlink(local)
		if err != nil {
			continue
		}
		links++
		target = filepath.ToSlash(target)
		at, rest = path.Dir(at), target+"/"+rest
		if path.IsAbs(target) {
			at = "/"
		}
	}
	if len(at) > MaxPath {
		return ".."
	}
	if local, inside := strings.CutPrefix(at+"/", workspace.Root+"/"); inside {
		return path.Clean(local)
	}
	return path.Clean(".." + at)
}
