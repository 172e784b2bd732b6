package agent

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// openJournal starts the run's journal, or resumes the run from what an earlier pod has written.
func (a *agent) openJournal(ctx context.Context, assignment gatewayrpc.Assignment) (resumed bool, err error) {
	s := a.session
	resumed, err = a.replay(assignment.JournalBytes)
	// The tracer has read the earlier entries by itself, so it observes only new ones.
	s.Observe(a.config.Tracer.Observe)
	if err != nil {
		return resumed, session.Failure(v1alpha1.ReasonJournalDamaged, "The run cannot go on safely, and no call was repeated: %v.", err)
	}
	if resumed {
		if err := s.Record(journal.Entry{Type: journal.Resume, Sandbox: string(s.Sandbox)}); err != nil {
			return true, err
		}
		return true, a.dispatcher.Recover()
	}
	start := journal.Entry{
		Type: journal.Start, Run: assignment.Run, Model: s.Spec.Model.Name, Sandbox: string(s.Sandbox), Unattended: s.Spec.IsUnattended(),
		Instructions: s.Spec.Instructions, Text: s.Spec.Prompt, Creator: assignment.Creator, Policies: assignment.PolicyVersions,
	}
	if git := s.Spec.Git(); git != nil {
		start.Repository = git.URL
	}
	if harness := s.Spec.Harness; harness != nil {
		start.Harness = harness.Name
	}
	err = s.Record(start)
	if err != nil || !s.Persistent() {
		return false, err
	}
	// Once the status has the journal's size, a later pod can tell an emptied volume from a new one.
	return false, s.Gateway.Progress(ctx, s.Progress.Current())
}

// replay passes the journal to the agent's parts, and reports whether it has a start. It must have minBytes or more.
func (a *agent) replay(minBytes int64) (started bool, err error) {
	record := a.session.Journal
	for e, err := range record.All() {
		if err != nil {
			return started, err
		}
		started = started || e.Type == journal.Start
		a.session.Replay(e)
		if err := a.dispatcher.Replay(e); err != nil {
			return started, err
		}
	}
	if damage := record.Damage(); damage != nil {
		return started, damage
	}
	if size := record.Synced(); size < minBytes {
		return started, fmt.Errorf("the journal had %d bytes and now has %d; its volume was emptied or rolled back", minBytes, size)
	}
	return started, nil
}
