package wire

import (
	"path"
	"strings"
)

// Omission is why a listing lacks a path, or a part of its content.
type Omission string

// The kinds of omission.
const (
	// Ignored is what git ignores.
	Ignored Omission = "ignored"
	// Link is a symbolic link. The caller may ask for a walk of its target.
	Link   Omission = "link"
	Binary Omission = "binary"
	// NotUTF8 is a file that was searched, but whose other characters could not match or be shown.
	NotUTF8 Omission = "notUTF8"
)

// Alias is a link's name and resolved target. The zero value is no link.
type Alias struct{ Name, Target string }

// Rename returns the path by which a path at or below the target is reached through the link.
func (a Alias) Rename(name string) string {
	if a.Name == "" {
		return name
	}
	return path.Join(a.Name, strings.TrimPrefix(name+"/", a.Target+"/"))
}

// IncludeGlobArg is the argument of search_files that selects files by name.
const IncludeGlobArg = "include_glob"
