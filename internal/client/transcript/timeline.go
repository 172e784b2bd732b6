package transcript

import (
	"cmp"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Turn is a reply of the model, and all that happened until the next.
type Turn struct {
	Number int
	// Reply is the Turn entry. It is empty for turn 0.
	Reply journal.Entry
	Rows  []Row
}

// Row is a call with all its entries, or else one item.
type Row struct {
	Call *Call
	Item Item
}

type timeline struct {
	turns []Turn
	calls map[string]*Call
}

func (t *timeline) add(e journal.Entry) {
	switch e.Type {
	case journal.Turn:
		t.addReply(e)
	case journal.Verify:
		t.callOf(e.Call, verifyTool).subject = e.Text
	case journal.Proposal:
		t.callOf(e.Call, tool.Publish).subject = e.Publication.Branch + " into " + e.Publication.Base
	case journal.Call, journal.Verdict, journal.Approval, journal.Rehearsal, journal.Intent, journal.Result:
		t.callOf(e.Call, e.Tool).add(e)
	default:
		if c := t.calls[e.Call]; c != nil && e.Type != journal.PullRequestResult {
			c.add(e)
			return
		}
		for _, item := range timelineItems(e) {
			t.addRow(Row{Item: item})
		}
	}
}

func (t *timeline) addReply(e journal.Entry) {
	if e.Reason == journal.Aside {
		t.addRow(Row{Item: Of(e)[0]})
		return
	}
	t.turns[len(t.turns)-1].Reply = e
	for _, asked := range e.Calls {
		t.callOf(asked.ID, asked.Name).setArguments([]byte(asked.Arguments))
	}
}

func (t *timeline) addRow(row Row) {
	turn := &t.turns[len(t.turns)-1]
	turn.Rows = append(turn.Rows, row)
}

// callOf returns a call, and gives it a row if it is new.
func (t *timeline) callOf(id, name string) *Call {
	c := t.calls[id]
	if c == nil {
		c = &Call{ID: id}
		t.calls[id] = c
		t.addRow(Row{Call: c})
	}
	c.Tool = cmp.Or(c.Tool, name)
	return c
}

// timelineItems is Of, with the entries that a terminal's transcript leaves out.
func timelineItems(e journal.Entry) []Item {
	switch e.Type {
	case journal.Continue:
		return []Item{{Kind: Heading, Label: "continue", Summary: "from " + e.Run, Body: e.Text}}
	case journal.Target:
		return []Item{{Kind: Detail, Label: "target", Summary: e.Publication.Branch + " into " + e.Publication.Base}}
	case journal.Commit:
		return []Item{{Kind: Detail, Label: "commit", Summary: e.Commit, Body: e.Text}}
	case journal.PullRequestResult:
		item := Item{Kind: Warning, Label: "pull request", Summary: strings.TrimSpace(e.Phase + " " + e.Publication.URL), Body: e.Text}
		if status := (v1alpha1.PullRequestStatus{State: v1alpha1.PullRequestState(e.Phase)}); status.Published() {
			item.Kind = Success
		}
		return []Item{item}
	case journal.Workspace, journal.Notice, journal.Cut, journal.Connection:
		return Of(e) // These have no item if they have nothing to say.
	}
	if items := Of(e); items != nil {
		return items
	}
	return []Item{{Kind: Detail, Label: "other", Summary: "An entry of the type " + string(e.Type), Body: e.Text}}
}
