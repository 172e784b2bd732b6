package toolboxrpc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxListingLines = 1000
	maxListingBytes = 32 << 10
	// A note names fewer paths beside results than in their place.
	maxNotedNames, maxNamesBesideResults = 10, 3
	maxNotedBytes                        = 200
)

var errListingFull = errors.New("the listing is full")

// notes say what a listing lacks, in the order in which they follow it.
var notes = []struct {
	omission wire.Omission
	format   string
}{
	{wire.Ignored, "[What git ignores was left out: %s. To look in one of these, give it as path.]"},
	{wire.Link, "[Links that were not followed: %s. To look in one of these, give it as path.]"},
	{wire.Binary, "[Binary files were not searched: %s.]"},
	{wire.NotUTF8, "[These files are not UTF-8, so only their ASCII text can match or be shown: %s.]"},
}

// listing gathers the lines of a tool that walks a tree. It filters before it counts, so that
// neither the text nor the place where it is cut depends on what must not be seen.
type listing struct {
	visible func(path string) bool
	text    strings.Builder
	lines   int
	// omitted names the first of what was left out, for each cause.
	omitted map[wire.Omission][]string

	// via is the link whose target is being walked, if any, and links are those that wait for their turn.
	via   link
	links []link
	// shownVia has, for each path with a line, the name of the link by which it was first reached.
	shownVia map[string]string
}

func newListing(visible func(path string) bool) *listing {
	return &listing{visible: visible, omitted: map[wire.Omission][]string{}, shownVia: map[string]string{}}
}

func (l *listing) shows(name string) bool {
	return isLocal(name) && (l.visible == nil || l.visible(name))
}

// add takes a line, or the name of something that was left out.
func (l *listing) add(reply wire.Reply) error {
	name, omission := string(reply.Path), wire.Omission(reply.Omission)
	if len(l.omitted[omission]) > maxNotedNames && omission != wire.Link {
		return nil
	}
	alias := l.via.Rename(name)
	if !l.shows(name) || alias != name && !l.shows(alias) {
		return nil
	}
	switch first, shown := l.shownVia[name]; {
	case omission == wire.Link:
		l.addLink(name, string(reply.Data), reply.Text)
	case omission != "":
		l.omit(omission, reply.Text)
	case shown && first != l.via.Name:
	case l.lines == maxListingLines || l.text.Len()+len(reply.Text) >= maxListingBytes:
		return errListingFull
	default:
		l.text.WriteString(reply.Text + "\n")
		l.shownVia[name] = l.via.Name
		l.lines++
	}
	return nil
}

func (l *listing) omit(omission wire.Omission, shown string) {
	if len(l.omitted[omission]) <= maxNotedNames {
		l.omitted[omission] = append(l.omitted[omission], text.Cut(shown, maxNotedBytes))
	}
}

// notes returns a line for each cause for which something was left out.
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
