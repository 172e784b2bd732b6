package workdir

import (
	"encoding/json"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// maxInherited bounds each list in the journal.
const maxInherited = 200

// inherited is the State of a follow-up's Workspace entry: the first of the paths that it took over from earlier runs.
type inherited struct {
	Files   []string `json:"files,omitempty"`
	Deleted []string `json:"deleted,omitempty"`
}

func (i inherited) encode() json.RawMessage {
	for _, list := range []*[]string{&i.Files, &i.Deleted} {
		*list = (*list)[:min(len(*list), maxInherited)]
	}
	state, _ := json.Marshal(i) // Strings always encode.
	return state
}

func readInherited(state json.RawMessage) (i inherited) {
	_ = json.Unmarshal(state, &i) // A run that is no follow-up has no state.
	return i
}

// Inherited reports whether a follow-up's change is as an earlier run left it. In doubt, it is.
func (w *Workdir) Inherited(c toolboxrpc.Change) bool {
	f := &w.followUp
	listed := func(list []string) bool { return len(list) == maxInherited || slices.Contains(list, c.Path) }
	switch {
	case c.Kind == workspace.Deleted:
		return listed(f.inherited.Deleted)
	case c.Target != "": // A restored link has the time at which it was restored.
		return listed(f.inherited.Files)
	}
	return c.ModTime.Unix() < f.filled.Unix()
}

// WasInherited reports whether a follow-up is known to have taken a file over from an earlier run.
func (w *Workdir) WasInherited(name string) bool {
	return slices.Contains(w.followUp.inherited.Files, name)
}
