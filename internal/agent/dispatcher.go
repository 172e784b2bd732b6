package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/outputs"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/agent/workdir"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxWarning bounds the Event about tools that were left out.
const maxWarning = 900

var serverOutage = session.Outage{Reason: v1alpha1.ReasonMCPUnavailable, FirstDelay: 250 * time.Millisecond, MaxDelay: 15 * time.Second}

// dispatcher is dispatch as a run has it: its policy comes from the lease, and its questions go to the gateway.
type dispatcher struct {
	*dispatch.Dispatcher
	session *session.Session
	workdir *workdir.Workdir
	// warned is the last warning about tools that were left out.
	warned atomic.Value
}

func newDispatcher(s *session.Session, dir *workdir.Workdir, store *outputs.Store) (*dispatcher, error) {
	var deps map[string]any
	if s.Spec.Deps != nil {
		var err error
		if deps, err = tool.ParseArgs(s.Spec.Deps.Raw); err != nil {
			return nil, fmt.Errorf("reading spec.deps: %w", err)
		}
	}
	d := &dispatcher{session: s, workdir: dir}
	d.Dispatcher = dispatch.New(dispatch.Config{
		Policies: d, Approver: approver{s, store}, Toolbox: dir.Toolbox, Network: dir.Network, Deps: deps,
		Record: s.Record, Checkpoints: s.Persistent(), RunName: s.Run.Name,
		Around: func(ctx context.Context, run func() error) error {
			return s.Shutdown.UnlessRequested(ctx, session.ToolCall, run)
		},
		OnFirstContact: func(server string) {
			s.Progress.SetWaiting(serverOutage.Reason, "The MCP server "+server+" has not answered yet.")
		},
	})
	return d, nil
}

// inheritDeps gives a follow-up the deps as the earlier runs left them.
func (d *dispatcher) inheritDeps(e journal.Entry) {
	if e.Type == journal.Continue {
		// This cannot fail: the patch leads to deps that an earlier run has held.
		_ = d.Replay(journal.Entry{Type: journal.Deps, Patch: e.Patch})
	}
}

// Await implements dispatch.Policies. Every use of a policy starts here, so no tool runs under a policy whose
// hidden files are still in git.
func (d *dispatcher) Await(ctx context.Context) (dispatch.Policy, error) {
	lease, err := d.session.Lease.Await(ctx)
	if err == nil {
		err = d.session.RecordPolicies()
	}
	if err != nil {
		return dispatch.Policy{}, err
	}
	return dispatch.Policy{Gate: lease.Gate, Digest: lease.PolicyDigest}, d.workdir.HideFromGit(ctx, lease, d.StopServerPrograms)
}

// InForce implements dispatch.Policies.
func (d *dispatcher) InForce() (gate *policy.Gate, suspended bool) {
	lease := d.session.Lease.Current()
	if !lease.InForce() {
		return nil, lease.Suspended
	}
	return lease.Gate, lease.Suspended
}

// Confirmed implements dispatch.Policies.
func (d *dispatcher) Confirmed(ctx context.Context) *policy.Gate {
	for {
		lease := d.session.Lease.Current()
		if lease.Gate == nil || lease.InForce() {
			return lease.Gate
		}
		select {
		case <-lease.Replaced:
		case <-ctx.Done():
			return nil
		}
	}
}

// followPolicy tells dispatch of each new policy, until ctx ends.
func (d *dispatcher) followPolicy(ctx context.Context) {
	for ctx.Err() == nil {
		lease := d.session.Lease.Current()
		_ = d.session.RecordPolicies() // Await tries again before the next call, and returns the error.
		d.PolicyChanged(lease.Gate)
		select {
		case <-lease.Replaced:
		case <-ctx.Done():
		}
	}
}

// Tools waits for an MCP server that has never listed its tools, as a model would otherwise do the job without them.
func (d *dispatcher) Tools(ctx context.Context) (dispatch.Toolset, error) {
	delays := serverOutage.Delays()
	for {
		before, err := d.session.Lease.Await(ctx)
		if err != nil {
			return dispatch.Toolset{}, err
		}
		toolset, err := d.Dispatcher.Tools(ctx)
		if _, unavailable := errors.AsType[dispatch.ServerUnavailableError](err); !unavailable {
			d.stopWaitingForServers()
			if err != nil {
				return toolset, err
			}
			return toolset, d.warnOnce(ctx, toolset.Warnings)
		}
		timedOut := d.session.Progress.SetWaiting(serverOutage.Reason, err.Error())
		if timedOut && d.session.Lease.Current().PolicyDigest == before.PolicyDigest {
			d.stopWaitingForServers()
			return toolset, session.Failure(serverOutage.Reason, "%v", err)
		}
		select {
		case <-time.After(delays.NextBackOff()):
		case <-before.Replaced:
		case <-ctx.Done():
		}
	}
}

// stopWaitingForServers leaves alone a wait for anything else.
func (d *dispatcher) stopWaitingForServers() {
	if d.session.Progress.WaitReason() == serverOutage.Reason {
		d.session.Progress.StopWaiting()
	}
}

func (d *dispatcher) warnOnce(ctx context.Context, warnings []string) error {
	message := text.Line(strings.Join(warnings, " "), maxWarning)
	previous := d.warned.Swap(message)
	if message == previous || message == "" {
		return nil
	}
	return d.session.Progress.Warn(ctx, v1alpha1.ReasonToolsLeftOut, "%s", message)
}
