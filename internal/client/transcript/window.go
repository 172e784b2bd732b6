package transcript

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const (
	// maxWindowBytes makes a window of large turns shorter. It always has one turn.
	maxWindowBytes = 8 << 20
	// maxTurnBytes is where a turn's later entries are left out. A model chooses how many calls a turn has.
	maxTurnBytes = 16 << 20
)

// ErrWindowEnd is returned by Window.Add once no later line can be in the window.
var ErrWindowEnd = errors.New("the window has ended")

// Window picks some consecutive turns from a journal's lines. It keeps and decodes no others. Turn 0 is what comes
// before the model's first reply.
type Window struct {
	// Size is the most turns to keep.
	Size int
	// From, if set, keeps the first turns from that one on. Otherwise the last turns are kept.
	From *int
	// To, if set, leaves out the turns after that one.
	To *int

	// Earlier and Later report whether the journal has turns on that side of the window.
	Earlier, Later bool
	// Cuts are the notes at the start of the journal about what it lacks, which hold for every window.
	Cuts []string

	current int
	turns   []rawTurn
	bytes   int
}

type rawTurn struct {
	number, bytes int
	lines         [][]byte
	cut           bool
}

// Add takes the journal's next line, and may keep it.
func (w *Window) Add(line []byte) error {
	if gjson.GetBytes(line, "v").Int() > journal.Version {
		return journal.ErrNewer
	}
	switch kind := typeOf(line); {
	case kind == journal.Earlier, kind == journal.Checkpoint:
		return nil
	case kind == journal.Cut && w.current == 0:
		w.Cuts = append(w.Cuts, gjson.GetBytes(line, "text").Str)
		return nil
	case kind == journal.Turn && gjson.GetBytes(line, "reason").Str != journal.Aside:
		// An aside may come between a call and its result, so it stays in the turn before it.
		w.current = int(gjson.GetBytes(line, "turn").Int())
	}
	isNew := len(w.turns) == 0 || w.turns[len(w.turns)-1].number != w.current
	switch {
	case w.From != nil && w.current < *w.From:
		w.Earlier = true
		return nil
	case w.To != nil && w.current > *w.To, w.From != nil && isNew && (len(w.turns) == w.Size || w.bytes > maxWindowBytes):
		w.Later = true
		return ErrWindowEnd
	case isNew:
		w.turns = append(w.turns, rawTurn{number: w.current})
	}
	last := &w.turns[len(w.turns)-1]
	if last.bytes > maxTurnBytes {
		last.cut = true
		return nil
	}
	last.lines, last.bytes, w.bytes = append(last.lines, line), last.bytes+len(line), w.bytes+len(line)
	for w.From == nil && (len(w.turns) > w.Size || len(w.turns) > 1 && w.bytes > maxWindowBytes) {
		w.dropFirst()
	}
	return nil
}

func (w *Window) dropFirst() {
	w.bytes -= w.turns[0].bytes
	w.turns, w.Earlier = slices.Delete(w.turns, 0, 1), true
}

// TrimTail is for lines from the end of a log, which may begin anywhere. It drops a turn whose beginning is missing, and
// reports whether more lines would add nothing to the window.
func (w *Window) TrimTail() (isFull bool) {
	if w.Earlier || len(w.turns) > 0 && typeOf(w.turns[0].lines[0]) == journal.Start {
		return true
	}
	w.Earlier = true
	if len(w.turns) > 0 && w.turns[0].number == 0 {
		w.dropFirst()
	}
	return len(w.turns) == w.Size
}

// Len returns how many turns the window holds.
func (w *Window) Len() int { return len(w.turns) }

// Turns decodes the window.
func (w *Window) Turns() []Turn {
	t := timeline{calls: map[string]*Call{}}
	for _, raw := range w.turns {
		t.turns = append(t.turns, Turn{Number: raw.number})
		for _, line := range raw.lines {
			var e journal.Entry
			if err := json.Unmarshal(line, &e); err != nil {
				t.addRow(Row{Item: Item{Kind: Failure, Label: "damaged", Summary: "An entry cannot be read: " + err.Error()}})
				continue
			}
			t.add(e)
		}
		if raw.cut {
			t.addRow(Row{Item: Item{Kind: Failure, Label: "cut", Summary: "The rest of this turn is too large to show. Download the journal to read it."}})
		}
	}
	return t.turns
}

func typeOf(line []byte) journal.Type { return journal.Type(gjson.GetBytes(line, "type").Str) }
