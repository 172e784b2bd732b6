package toolboxrpc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxListingLines = 1000
	maxListingBytes = 32 << 10
	// A note names up to maxNotedNames paths in an empty listing, and fewer in a listing that has results.
	maxNotedNames, maxNamesBesideResults = 10, 3
	maxNotedBytes                        = 200

	cutNotice = "[Cut after %d lines. For the rest, use find_files or search_files with a narrower path or pattern.]"
)

var errListingFull = errors.New("the listing is full")

// notes tell the model what a listing lacks. They follow the listing in this order.
var notes = []struct {
	omission Omission
	format   string
}{
	{OmittedIgnored, "[What git ignores was left out: %s. To look in one of these, give it as path.]"},
	{OmittedLink, "[Links that were not followed: %s. To look in one of these, give it as path.]"},
	{OmittedBinary, "[Binary files were not searched: %s.]"},
	{OmittedNotUTF8, "[These files are not UTF-8, so only their ASCII text can match or be shown: %s.]"},
}

// listing collects the lines of a tool that lists or searches. It drops hidden paths before it counts
// lines, so that neither the text nor the place where the text is cut reveals a hidden path.
type listing struct {
	visible func(path string) bool
	text    strings.Builder
	lines   int
	// omitted holds the first few names that were left out, for each reason.
	omitted map[Omission][]string

	// via is the symlink whose target is being searched, if any. links is the queue of symlinks.
	via   queuedLink
	links []queuedLink
	// shownVia maps each listed path to the name of the symlink through which it was first reached.
	shownVia map[string]string
}

func newListing(visible func(path string) bool) *listing {
	return &listing{visible: visible, omitted: map[Omission][]string{}, shownVia: map[string]string{}}
}

func (l *listing) shows(name string) bool {
	return isLocal(name) && (l.visible == nil || l.visible(name))
}

// add takes a line, or the name of something that was left out.
func (l *listing) add(reply Reply) error {
	name, omission := string(reply.Path), reply.Omission
	if len(l.omitted[omission]) > maxNotedNames && omission != OmittedLink {
		return nil
	}
	alias := l.via.Rename(name)
	if !l.shows(name) || alias != name && !l.shows(alias) {
		return nil
	}
	switch first, shown := l.shownVia[name]; {
	case omission == OmittedLink:
		l.addLink(name, string(reply.Data), reply.Text)
	case omission != "":
		l.omit(omission, reply.Text)
	case shown && first != l.via.Name: // The listing already has this file, under another name.
	case l.lines == maxListingLines || l.text.Len()+len(reply.Text) >= maxListingBytes:
		return errListingFull
	default:
		l.text.WriteString(reply.Text + "\n")
		l.shownVia[name] = l.via.Name
		l.lines++
	}
	return nil
}

func (l *listing) omit(omission Omission, shown string) {
	if len(l.omitted[omission]) <= maxNotedNames {
		l.omitted[omission] = append(l.omitted[omission], text.Cut(shown, maxNotedBytes))
	}
}

// notes returns one line for each reason for which something was left out.
func (l *listing) notes() (lines []string) {
	most := maxNotedNames
	if l.lines > 0 {
		most = maxNamesBesideResults
	}
	for _, note := range notes {
		names := l.omitted[note.omission]
		if len(names) > most {
			names = append(slices.Clone(names[:most]), "and more")
		}
		if len(names) > 0 {
			lines = append(lines, fmt.Sprintf(note.format, strings.Join(names, ", ")))
		}
	}
	return lines
}

// endingWith returns the lines, the notes, and then last.
func (l *listing) endingWith(last string) string {
	return l.text.String() + strings.Join(append(l.notes(), last), "\n")
}
