package journal

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/internal/text"
)

// shortestText is the length in bytes to which texts are cut before whole entries are dropped.
const shortestText = 128

// EverShorter yields the whole journal and then shorter and shorter versions, so that the caller can take the first
// that fits. It first drops output that the model never saw, then cuts results, then cuts other texts, and finally
// drops entries. Each shortened version has a Cut entry. Each version iterates over entries again.
func EverShorter(entries iter.Seq2[Entry, error]) iter.Seq[iter.Seq2[Entry, error]] {
	return func(yield func(iter.Seq2[Entry, error]) bool) {
		if !yield(entries) {
			return
		}
		for _, c := range cutsFor(entries) {
			if !yield(c.apply(entries)) {
				return
			}
		}
	}
}

// cut is one way to shorten a journal.
type cut struct {
	note Entry
	// shorten changes an entry, and reports whether to keep the entry.
	shorten func(*Entry) bool
	// Of the entries that shorten keeps, those with an index in [gapStart, gapEnd) are dropped too.
	gapStart, gapEnd int
}

// cutsFor returns the cuts that apply to a journal, the mildest first.
func cutsFor(entries iter.Seq2[Entry, error]) (cuts []cut) {
	var last time.Time
	var hasWhole bool
	essential := 0
	for e, err := range entries {
		if err != nil {
			break // The reader of the shortened journal gets the same error.
		}
		last, hasWhole = e.Time, hasWhole || e.Unwrapped().Whole != ""
		if isEssential(&e) {
			essential++
		}
	}
	add := func(c cut, format string, args ...any) {
		c.note = Entry{Version: Version, Time: last, Type: Cut, Text: "To fit its store, this copy of the journal " + fmt.Sprintf(format, args...)}
		cuts = append(cuts, c)
	}
	if hasWhole {
		add(cut{shorten: dropWhole}, "has of each tool result only what the model was shown.")
	}
	for _, limit := range []int{8192, 1024, shortestText} {
		add(cut{shorten: cutResult(limit)}, "has tool results cut to %d bytes.", limit)
	}
	add(cut{shorten: cutTexts}, "has all texts and arguments cut to %d bytes, and only the connections that sent a credential.", shortestText)
	for keep := essential / 4; keep > 0; keep /= 2 {
		add(cut{shorten: cutTexts, gapStart: keep, gapEnd: essential - keep},
			"has only its first and last %d entries, with texts cut to %d bytes.", keep, shortestText)
	}
	return cuts
}

func (c cut) apply(entries iter.Seq2[Entry, error]) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		index := -1
		for e, err := range entries {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			e = e.withOwnEarlier()
			if !c.shorten(cmp.Or(e.Earlier, &e)) {
				continue
			}
			index++
			// A follow-up needs these two, which may stand far from the start.
			if c.gapStart <= index && index < c.gapEnd && e.Type != Continue && e.Type != Workspace {
				continue
			}
			if !yield(e, nil) {
				return
			}
			if index == 0 && !yield(c.note, nil) {
				return
			}
		}
	}
}

// isEssential is false for a connection without a credential, as a tool could make enough of those to push out the
// verdicts. It is also false for a checkpoint, which is useless once the run has ended.
func isEssential(e *Entry) bool {
	return e.Type != Checkpoint && (e.Connection == nil || e.Connection.Credential)
}

func dropWhole(e *Entry) bool {
	e.Whole = ""
	return true
}

func cutResult(limit int) func(*Entry) bool {
	return func(e *Entry) bool {
		if e.Type == Result {
			e.Text = text.Cut(e.Text, limit)
		}
		return dropWhole(e)
	}
}

func cutTexts(e *Entry) bool {
	for _, field := range []*string{&e.Text, &e.Instructions, &e.Tool, &e.Path, &e.Reason} {
		*field = text.Cut(*field, shortestText)
	}
	if e.Type != Continue { // A later follow-up needs the deps that this one took over.
		e.Patch = nil
	}
	e.Whole, e.Reasoning, e.Arguments, e.Calls = "", nil, nil, slices.Clone(e.Calls)
	e.Symlinks = nil
	for i, c := range e.Calls {
		e.Calls[i] = ToolCall{ID: c.ID, Name: text.Cut(c.Name, shortestText), Arguments: text.Cut(c.Arguments, shortestText)}
	}
	return isEssential(e)
}
