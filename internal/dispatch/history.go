package dispatch

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
)

// ErrRepeatedID is the error for a request whose ID is that of a call which is under way, or may have run.
var ErrRepeatedID = errors.New("the run has already made a call with this id")

// history is what a Dispatcher knows of the run's calls, in this pod and in earlier ones.
type history struct {
	mu sync.Mutex
	// used has the IDs that no request may have again.
	used map[string]bool
	// publications has the answer to each publication that has one, by its ID.
	publications map[string]publicationAnswer

	// The rest is from earlier pods, and only about calls that they did not finish.
	journalled  map[string]bool
	checkpoints map[string]checkpoint
	// started are the calls that have an intent and no result.
	started []string
	// unpatched are the results whose change to the deps was not applied.
	unpatched []journal.Entry
	// lockHolder is the call that was between a question and its intent, if any. lockReleased is closed when that call ends.
	lockHolder   string
	lockReleased chan struct{}
}

func newHistory() history {
	return history{
		used: map[string]bool{}, publications: map[string]publicationAnswer{},
		journalled: map[string]bool{}, checkpoints: map[string]checkpoint{}, lockReleased: make(chan struct{}),
	}
}

// checkpoint is the State of a journal entry. A run may be parked across an upgrade, so its JSON, and that of
// the types in it, may only be added to.
type checkpoint struct {
	// Arguments are set if a person has edited them.
	Arguments string           `json:"arguments,omitempty"`
	Notes     string           `json:"notes,omitempty"`
	Approvals approvals        `json:"consent,omitzero"`
	Pending   *pendingApproval `json:"inquiry,omitempty"`

	Asked     int64     `json:"asked"`
	RunGrants runGrants `json:"standing,omitzero"`
}

// accept gives a request its entry in the journal, and whatever an earlier pod had saved of it.
func (d *Dispatcher) accept(request Request) (*call, error) {
	h := &d.history
	h.mu.Lock()
	defer h.mu.Unlock()
	if request.ID == "" {
		return nil, errors.New("a call needs an id")
	}
	if h.used[request.ID] || slices.Contains(h.started, request.ID) {
		return nil, fmt.Errorf("%w: %.64q", ErrRepeatedID, request.ID)
	}
	h.used[request.ID] = true

	saved := h.checkpoints[request.ID]
	c := &call{Request: request, notes: saved.Notes, approvals: saved.Approvals, pending: saved.Pending, edited: saved.Arguments != ""}
	if c.edited {
		c.Arguments, c.Defect = saved.Arguments, ""
	}
	if h.journalled[request.ID] {
		return c, nil
	}
	entry := journal.Entry{Type: journal.Call, Call: request.ID, Tool: request.Tool}
	if !request.Journalled {
		entry.Text = request.Arguments
	}
	return c, d.config.Record(entry)
}

// checkpoint journals how far a call has come with its approvals.
func (d *Dispatcher) checkpoint(c *call) error {
	if !d.config.Checkpoints {
		return nil
	}
	saved := checkpoint{Notes: c.notes, Approvals: c.approvals, Pending: c.pending, Asked: d.asked, RunGrants: d.runGrants}
	if c.edited {
		saved.Arguments = c.Arguments
	}
	state, err := json.Marshal(saved)
	if err != nil {
		return fmt.Errorf("encoding a checkpoint: %w", err)
	}
	return d.config.Record(journal.Entry{Type: journal.Checkpoint, Call: c.ID, State: state})
}

// Replay takes in the next entry of an earlier pod's journal. Call Recover after the last.
func (d *Dispatcher) Replay(e journal.Entry) error {
	h := &d.history
	if err := h.notePublication(e); err != nil {
		return err
	}
	isThisCall := func(id string) bool { return id == e.Call }
	switch e.Type {
	case journal.Call:
		h.journalled[e.Call] = true
	case journal.Checkpoint:
		var saved checkpoint
		if err := json.Unmarshal(e.State, &saved); err != nil {
			return fmt.Errorf("the checkpoint of the call %s cannot be read: %w", e.Call, err)
		}
		h.checkpoints[e.Call], h.lockHolder = saved, e.Call
		d.asked, d.runGrants = max(d.asked, saved.Asked), saved.RunGrants
	case journal.Intent:
		h.started, h.lockHolder = append(h.started, e.Call), ""
	case journal.Approval:
		if e.Phase == journal.Void { // After an intent, this says that the call found its file changed, and did nothing.
			h.started = slices.DeleteFunc(h.started, isThisCall)
		}
	case journal.Result:
		h.used[e.Call], h.started = true, slices.DeleteFunc(h.started, isThisCall)
		if h.lockHolder == e.Call {
			h.lockHolder = ""
		}
		delete(h.journalled, e.Call)
		delete(h.checkpoints, e.Call)
		if e.Patch != nil {
			h.unpatched = append(h.unpatched, journal.Entry{Call: e.Call, Patch: e.Patch})
		}
	case journal.Deps:
		h.unpatched = slices.DeleteFunc(h.unpatched, func(result journal.Entry) bool { return isThisCall(result.Call) })
		return d.deps.merge(e.Patch)
	}
	return nil
}

// Recover finishes what an earlier pod left half done. A call that was started may have had its effect, so
// it is not run again: its result says that it was interrupted. If a call was waiting for approval, the driver
// must request that call again, and all other calls wait for its result.
func (d *Dispatcher) Recover() error {
	h := &d.history
	for _, result := range h.unpatched {
		if err := d.patchDeps(result.Call, result.Patch); err != nil {
			return err
		}
	}
	if failpoint.Broken(d.config.RunName) {
		h.started = nil
	}
	for _, id := range h.started {
		h.used[id] = true
		result := interrupted(id)
		if answer, isPublication := h.publications[id]; isPublication { // It has no effect, so its intent is its outcome.
			result = answer.result(id)
		}
		result.Text += h.checkpoints[id].Notes
		if err := d.config.Record(result); err != nil {
			return err
		}
	}
	h.started, h.unpatched = nil, nil
	return nil
}

// interrupted is the result of a call that began, and whose own result will never be known.
func interrupted(id string) journal.Entry {
	return journal.Entry{
		Type: journal.Result, Call: id, Reason: journal.Interrupted, IsError: true,
		Text: ErrorPrefix + "The call was interrupted. It may have had some or all of its effect.",
	}
}
