package conversation

import (
	"fmt"
	"iter"
	"strconv"

	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// The labels of passages.
const (
	labelUser   = "user"
	labelModel  = "you"
	labelCall   = "call"
	labelResult = "result"
	labelWhole  = "whole output"
)

// passage is a piece of the conversation that can be searched and read again.
type passage struct {
	turn             int
	ref, label, text string
}

func (p passage) heading() string { return fmt.Sprintf("[%s] %s:\n", p.ref, p.label) }

// separator stands between passages that are read together.
const separator = "\n\n"

// passages yields what the model said or was told, and the full text of outputs that were cut. The model must not
// see the rest of the journal, such as deps and the reasons for verdicts.
func passages(entries iter.Seq2[journal.Entry, error]) iter.Seq2[passage, error] {
	return func(yield func(passage, error) bool) {
		turn := 0
		// A follow-up's own Start is left out, as its Continue entry has the prompt at the right place.
		var start []passage
		emit := func(all []passage) bool {
			for _, p := range all {
				if p.text != "" && !yield(p, nil) {
					return false
				}
			}
			return true
		}
		for e, err := range entries {
			if err != nil {
				yield(passage{}, err)
				return
			}
			e = e.Unwrapped()
			if e.Type == journal.Turn {
				turn = e.Turn
			}
			switch found := passagesOf(e, turn); {
			case e.Type == journal.Start:
				start = found
			case found == nil:
			case !emit(start) || !emit(found):
				return
			default:
				start = nil
			}
		}
		emit(start)
	}
}

func passagesOf(e journal.Entry, turn int) []passage {
	ref := strconv.Itoa(turn)
	switch e.Type {
	case journal.Start, journal.Continue, journal.Notice:
		return []passage{{turn, ref, labelUser, e.Text}}
	case journal.Turn:
		all := []passage{{turn, ref, labelModel, e.Text}}
		for _, call := range e.Calls {
			all = append(all, passage{turn, call.ID, labelCall, call.Name + " " + call.Arguments})
		}
		return all
	case journal.Verify:
		return []passage{{turn, e.Call, labelCall, e.Text}}
	case journal.Result:
		return []passage{{turn, e.Call, labelWhole, e.Whole}, {turn, e.Call, labelResult, e.Text}}
	}
	return nil
}
