package workdir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const (
	lostStart  = "[The beginning of this conversation was not kept.]"
	lostResult = "The run ended before this call had a result, or its result was not kept. The call may have had some or all of its effect, or none."
)

// conversation visits what the models of the earlier runs said and were told, as the entries of one run. Every call has a
// result. Verdicts, approvals and usage are left out, and so is reasoning, which a server takes back only unchanged.
func (r *earlierRun) conversation(visit func(journal.Entry) error) error {
	c := carrier{visit: visit, skipsOwnStart: r.Spec.ContinueFrom != nil}
	if err := r.entries(c.add); err != nil {
		return err
	}
	return c.closeCalls()
}

// carrier picks the conversation out of a journal.
type carrier struct {
	visit func(journal.Entry) error
	// skipsOwnStart is set for a follow-up's journal, whose Continue entry has its prompt.
	skipsOwnStart bool
	started       bool
	turn          int
	// open are the IDs of the calls that have no result yet.
	open []string
}

func (c *carrier) add(stored journal.Entry) error {
	e := stored.Unwrapped()
	kept := journal.Entry{Version: e.Version, Time: e.Time, Type: e.Type, Text: e.Text}
	switch {
	case e.Type == journal.Start && !c.started && (stored.Type == journal.Earlier || !c.skipsOwnStart):
		c.started, kept.Run = true, e.Run
		return c.visit(kept)
	case e.Type == journal.Result && slices.Contains(c.open, e.Call):
		c.open = slices.DeleteFunc(c.open, func(id string) bool { return id == e.Call })
		kept.Call, kept.Whole, kept.IsError, kept.Reason = e.Call, e.Whole, e.IsError, e.Reason
		return c.visit(kept)
	case e.Type == journal.Verify && slices.Contains(c.open, e.Call): // A new pod has announced it again.
		return nil
	case e.Type == journal.Turn && e.Turn > c.turn:
		c.turn, kept.Turn, kept.Model, kept.Reason = e.Turn, e.Turn, e.Model, e.Reason
		for _, call := range e.Calls {
			kept.Calls = append(kept.Calls, journal.ToolCall{ID: call.ID, Name: call.Name, Arguments: call.Arguments})
		}
	case e.Type == journal.Verify, e.Type == journal.Notice, e.Type == journal.Compaction, e.Type == journal.Continue:
		kept.Call, kept.Run, kept.Compaction = e.Call, e.Run, e.Compaction
	default:
		return nil
	}
	if err := c.closeCalls(); err != nil {
		return err
	}
	for _, call := range kept.Calls {
		c.open = append(c.open, call.ID)
	}
	if e.Type == journal.Verify {
		c.open = append(c.open, e.Call)
	}
	return c.visit(kept)
}

// closeCalls makes up for a missing start and for missing results, so that the next message is valid.
func (c *carrier) closeCalls() error {
	var missing []journal.Entry
	if !c.started {
		missing = append(missing, journal.Entry{Type: journal.Start, Text: lostStart})
	}
	for _, id := range c.open {
		if !strings.HasSuffix(id, ".verify") { // The model does not wait for the result of a verification.
			missing = append(missing, journal.Entry{Type: journal.Result, Call: id, Text: lostResult, IsError: true, Reason: journal.Interrupted})
		}
	}
	c.started, c.open = true, nil
	for _, e := range missing {
		e.Version = journal.Version
		if err := c.visit(e); err != nil {
			return err
		}
	}
	return nil
}

// depsPatch returns the merge patch that brings a follow-up's spec.deps to what the earlier runs' tools made of them. It is
// empty if the follow-up has deps of its own.
func (r *earlierRun) depsPatch(spec *v1alpha1.AgentRunSpec) (json.RawMessage, error) {
	given := rawDeps(spec)
	if !jsonpatch.Equal(given, rawDeps(&r.Spec)) {
		return json.RawMessage("{}"), nil
	}
	deps, changed, lost, started := given, false, false, false
	merge := func(patch json.RawMessage) (err error) {
		if lost = lost || patch == nil; !lost {
			deps, err = jsonpatch.MergePatch(deps, patch)
		}
		return err
	}
	// A pod may have been lost between a call's result and its change to the deps.
	unapplied := map[string]json.RawMessage{}
	err := r.entries(func(e journal.Entry) error {
		started = started || e.Type == journal.Start
		switch {
		case e.Type == journal.Result && e.Patch != nil:
			unapplied[e.Call] = e.Patch
		case e.Type == journal.Deps:
			delete(unapplied, e.Call)
			changed = true
			return merge(e.Patch)
		case e.Type == journal.Continue:
			return merge(e.Patch)
		}
		return nil
	})
	for _, call := range slices.Sorted(maps.Keys(unapplied)) {
		err = errors.Join(err, merge(unapplied[call]))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the deps of %s: %w", r.name, err)
	case lost, (changed || r.Spec.Deps != nil) && (r.cutEntries || !started):
		// Policies judge by the deps, so a guess will not do.
		return nil, session.Failure(earlierOutage.Reason, "The stored journal of %s is cut, so it is not known what its tools made of the deps. "+
			"In a new follow-up, set spec.deps to the values to go on with; they must differ from its spec.deps.", r.name)
	}
	return jsonpatch.CreateMergePatch(given, deps)
}

func rawDeps(spec *v1alpha1.AgentRunSpec) []byte {
	if spec.Deps == nil || len(bytes.TrimSpace(spec.Deps.Raw)) == 0 {
		return []byte("{}")
	}
	return spec.Deps.Raw
}
