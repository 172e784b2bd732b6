package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
)

// past is what the journal says of a run's earlier pods, beside the conversation.
type past struct {
	started, filled, instructed bool
	// calls has the last checkpoint of each call of the latest turn.
	calls map[string]checkpoint
	// unpatched are the calls whose change to deps has not been made yet.
	unpatched []*call
}

// checkpoint is the State of a journal entry. A run may be parked across an upgrade, so fields may only be added.
type checkpoint struct {
	// Arguments are set if a person has edited them.
	Arguments string   `json:"arguments,omitempty"`
	Notes     string   `json:"notes,omitempty"`
	Consent   consent  `json:"consent,omitzero"`
	Inquiry   *inquiry `json:"inquiry,omitempty"`

	Asked    int64             `json:"asked"`
	Standing standingApprovals `json:"standing,omitzero"`
}

func (a *agent) persistent() bool { return a.spec.Persistence != nil }

// checkpoint puts on disk how far a call has come with its approvals.
func (a *agent) checkpoint(c *call) error {
	if !a.persistent() {
		return nil
	}
	saved := checkpoint{Notes: c.notes, Consent: c.consent, Inquiry: c.inquiry, Asked: a.asked.Load(), Standing: *a.standing.Load()}
	if c.edited {
		saved.Arguments = c.Arguments
	}
	state, err := json.Marshal(saved)
	if err != nil {
		return fmt.Errorf("encoding a checkpoint: %w", err)
	}
	return a.record(journal.Entry{Type: journal.Checkpoint, Call: c.ID, State: state})
}

// restore gives a call what an earlier pod had of it.
func (a *agent) restore(c *call) *call {
	if saved, known := a.past.calls[c.ID]; known {
		c.notes, c.consent, c.inquiry = saved.Notes, saved.Consent, saved.Inquiry
		if c.edited = saved.Arguments != ""; c.edited {
			c.Arguments, c.cutOff = saved.Arguments, false
		}
	}
	return c
}

// begin opens the journal, or goes on from what is in it.
func (a *agent) begin(ctx context.Context, assignment gatewayrpc.Assignment) error {
	a.progress.modelErrors = assignment.ModelErrors
	if snapshot := assignment.Snapshot; snapshot != nil {
		a.snapshots.stored, a.snapshots.steps = true, snapshot.Steps
	}
	if err := a.replay(assignment.JournalBytes); err != nil {
		return failure(v1alpha1.ReasonJournalDamaged, "The run cannot go on safely, and no call was repeated: %v.", err)
	}
	if a.past.started {
		err := a.record(journal.Entry{Type: journal.Resume, Sandbox: string(a.Sandbox)})
		for _, c := range a.past.unpatched {
			err = errors.Join(err, a.updateDeps(c))
		}
		return err
	}
	err := a.record(journal.Entry{
		Type: journal.Start, Run: assignment.Run, Model: a.spec.Model.Name, Sandbox: string(a.Sandbox),
		Instructions: a.spec.Instructions, Text: a.spec.Prompt,
	})
	if err != nil || !a.persistent() {
		return err
	}
	// From here on, an empty volume cannot pass for that of a run which has done nothing.
	return a.Gateway.Progress(ctx, a.currentProgress())
}

// replay takes in the journal, which must have at least so many bytes.
func (a *agent) replay(least int64) error {
	for e, err := range a.Journal.All() {
		if err == nil {
			err = a.relive(e)
		}
		if err != nil {
			return err
		}
	}
	if damage, found := a.Journal.Damage(), a.Journal.Synced(); damage != nil || found >= least {
		return damage
	}
	return fmt.Errorf("the journal had %d bytes and now has %d; its volume was emptied or rolled back", least, a.Journal.Synced())
}

func (a *agent) relive(e journal.Entry) (err error) {
	a.conversation.Apply(e)
	if e.ActiveMillis > 0 {
		a.clock.startAt(time.Duration(e.ActiveMillis) * time.Millisecond)
	}
	switch e.Type {
	case journal.Start:
		a.past.started, a.past.calls = true, map[string]checkpoint{}
	case journal.Workspace:
		a.past.filled = true
		a.commit.Store(e.Commit)
	case journal.Instructions:
		a.past.instructed = e.Text != ""
	case journal.Turn:
		clear(a.past.calls)
	case journal.Checkpoint:
		var saved checkpoint
		if err := json.Unmarshal(e.State, &saved); err != nil || !a.past.started {
			return errors.Join(fmt.Errorf("the checkpoint of the call %s cannot be read", e.Call), err)
		}
		a.past.calls[e.Call] = saved
		a.asked.Store(max(a.asked.Load(), saved.Asked))
		a.standing.Store(&saved.Standing)
	case journal.Result:
		if e.Patch != nil {
			a.past.unpatched = append(a.past.unpatched, &call{Call: journal.Call{ID: e.Call, Name: e.Call}, depsPatch: e.Patch})
		}
	case journal.Deps:
		a.past.unpatched = slices.DeleteFunc(a.past.unpatched, func(c *call) bool { return c.ID == e.Call })
		a.deps, err = invoke.PatchDeps(a.deps, e.Patch)
	}
	return err
}
