package journal

import (
	"fmt"
	"iter"
	"slices"

	"gatehouse.dev/gatehouse/internal/text"
)

// Shortenings yields a journal whole, and then ever shorter, for a caller that must make it fit.
// Tool results are cut first, then other texts, and only then are entries left out. Each shortened
// journal holds a Cut entry that says so.
func Shortenings(entries []Entry) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		if !yield(entries) || len(entries) == 0 {
			return
		}
		noted := func(short []Entry, format string, args ...any) []Entry {
			note := Entry{Version: Version, Time: entries[len(entries)-1].Time, Type: Cut}
			note.Text = "To fit its store, this copy of the journal " + fmt.Sprintf(format, args...)
			return slices.Insert(short, 1, note)
		}
		for _, limit := range []int{8192, 1024, 128} {
			if !yield(noted(cutResults(entries, limit), "has tool results cut to %d bytes.", limit)) {
				return
			}
		}
		const limit = 128
		// A tool can make any number of these, and must not push the verdicts out with them.
		short := slices.DeleteFunc(cutTexts(entries, limit), func(e Entry) bool { return e.Connection != nil && !e.Connection.Credential })
		if !yield(noted(slices.Clone(short), "has all texts and arguments cut to %d bytes, and only the connections that sent a credential.", limit)) {
			return
		}
		for keep := len(short) / 4; keep > 0; keep /= 2 {
			ends := slices.Concat(short[:keep], short[len(short)-keep:])
			if !yield(noted(ends, "has only its first and last %d entries, with texts cut to %d bytes.", keep, limit)) {
				return
			}
		}
	}
}

func cutResults(entries []Entry, limit int) []Entry {
	short := slices.Clone(entries)
	for i, e := range short {
		if e.Type == Result {
			short[i].Text = text.Cut(e.Text, limit)
		}
	}
	return short
}

func cutTexts(entries []Entry, limit int) []Entry {
	short := slices.Clone(entries)
	for i := range short {
		e := &short[i]
		for _, field := range []*string{&e.Text, &e.Instructions, &e.Tool, &e.Path, &e.Reason} {
			*field = text.Cut(*field, limit)
		}
		e.Reasoning, e.Patch, e.Arguments, e.Calls = nil, nil, nil, slices.Clone(e.Calls)
		for j, c := range e.Calls {
			e.Calls[j] = Call{ID: c.ID, Name: text.Cut(c.Name, limit), Arguments: text.Cut(c.Arguments, limit)}
		}
	}
	return short
}
