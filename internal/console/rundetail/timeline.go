package rundetail

import (
	"errors"
	"strconv"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/console/web"
)

const windowTurns = 20

// logTails are the numbers of a log's lines that are tried in turn for the latest window.
var logTails = []int{300, 3000}

// timeline is one window of a run's journal.
type timeline struct {
	window transcript.Window
	turns  []transcript.Turn
	source client.JournalSource
	// single is set on the page of one turn.
	single bool
	// err says why the journal, or the rest of it, cannot be read.
	err error
}

// readTimeline reads the turns that the query's turn, from or to asks for, or else the latest. Its error is about the query.
func readTimeline(r *web.Request, run *v1alpha1.AgentRun) (timeline, error) {
	turn, turnErr := number(r, "turn")
	from, fromErr := number(r, "from")
	to, toErr := number(r, "to")
	if err := errors.Join(turnErr, fromErr, toErr); err != nil {
		return timeline{}, err
	}
	if turn != nil {
		from, to = turn, turn
	}
	t := timeline{single: turn != nil}
	read := func(tail int) {
		t.window = transcript.Window{Size: windowTurns, From: from, To: to}
		t.source, t.err = r.Client.JournalLines(r.Context(), run, tail, t.window.Add)
	}
	found := false
	if from == nil && to == nil {
		for i := 0; i < len(logTails) && !found; i++ {
			read(logTails[i])
			found = t.source != client.FromLog || t.err != nil || t.window.TrimTail()
		}
	}
	if !found && t.window.Len() == 0 {
		read(0)
	}
	if errors.Is(t.err, transcript.ErrWindowEnd) {
		t.err = nil
	}
	t.turns = t.window.Turns()
	return t, nil
}

// number returns a parameter of the query, or nil if it is missing.
func number(r *web.Request, name string) (*int, error) {
	typed := r.Query(name)
	if typed == "" {
		return nil, nil
	}
	n, err := strconv.Atoi(typed)
	if err != nil || n < 0 {
		return nil, web.BadInput("%s is %.40q: give a whole number, such as 12", name, typed)
	}
	return &n, nil
}

func (t timeline) isLatest() bool { return t.window.From == nil && t.window.To == nil }
func (t timeline) first() int     { return t.turns[0].Number }
func (t timeline) last() int      { return t.turns[len(t.turns)-1].Number }

func (t timeline) title() string {
	first := t.first()
	if first == 0 && len(t.turns) > 1 {
		first = t.turns[1].Number // a follow-up counts on from its parent's turns
	}
	switch {
	case t.last() == 0:
		return "Before the first turn"
	case first == t.last():
		return "Turn " + view.Number(first)
	default:
		return "Turns " + view.Number(first) + " to " + view.Number(t.last())
	}
}

// problem says why the journal cannot be shown, and what to do.
func (t timeline) problem(run *v1alpha1.AgentRun) string {
	switch {
	case errors.Is(t.err, client.ErrNoPod) && run.Spec.Persistence != nil:
		return "The run has no pod now. Its journal is on its volume, and is shown once the run goes on."
	case errors.Is(t.err, client.ErrNoPod):
		return "The run has no pod now, so its log cannot be read."
	case client.LacksRight(t.err) && !run.Status.Phase.Final():
		return "You may not read this run's journal while it goes on: " + t.err.Error() + "."
	}
	return view.Sentence(client.WithClaimHint(run, t.err)) + "."
}
