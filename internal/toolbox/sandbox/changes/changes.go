// Package changes reads the layers that a rehearsal left, and reports how the layers differ from the workspace.
package changes

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// maxNameBytes leaves room in an entry for the suffix of a directory.
const maxNameBytes = workspace.MaxRehearsalEntryBytes - 64

// Layer holds the writes of a rehearsal to one region of the workspace.
type Layer struct {
	// Path is the region.
	Path string
	// Upper is the upper directory of an overlay or, for a region that is a file, its copy.
	Upper string
	// Mode is the mode that Upper had before the rehearsal.
	Mode fs.FileMode
}

// Summary is how a workspace would differ.
type Summary struct{ Created, Changed, Deleted List }

// List holds the first of its entries in sorted order, and counts the rest.
type List struct {
	Entries []string
	More    int
}

// add lists a path. For a directory, suffix is a slash and perhaps a count of its entries.
func (l *List) add(name, suffix string) {
	entry := display(name) + suffix
	at, _ := slices.BinarySearch(l.Entries, entry)
	l.Entries = slices.Insert(l.Entries, at, entry)
	if len(l.Entries) > workspace.MaxRehearsalEntries {
		l.Entries = l.Entries[:workspace.MaxRehearsalEntries]
		l.More++
	}
}

// display quotes a name that is not plain text or could pass for another entry, and shortens a long one.
func display(name string) string {
	odd := func(r rune) bool { return r == '"' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if strings.ContainsFunc(name, odd) || strings.Contains(name, "/ ") {
		name = strconv.Quote(name)
	}
	if len(name) > maxNameBytes {
		name = strings.ToValidUTF8(name[:maxNameBytes/2]+"[...]"+name[len(name)-maxNameBytes/2:], "")
	}
	return name
}
