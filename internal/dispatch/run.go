package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// ErrorPrefix marks a failure in a result's text, as chat completions have no flag for that.
const ErrorPrefix = "Error: "

// errStale says that a call wrote nothing, as its file has changed since a person saw it.
var errStale = errors.New(fileChanged)

// run authorizes a call and runs it. The caller holds the lock. The call has its result unless there is an error.
func (d *Dispatcher) run(ctx context.Context, c *call, mode lockMode) error {
	for {
		gate, err := d.authorize(ctx, c, mode)
		if err != nil {
			return d.recordIfRefused(c, err)
		}
		if c.userAnswer != "" {
			return d.recordUserAnswer(c)
		}
		if err := d.config.Around(ctx, func() error { return d.execute(ctx, gate, c) }); !errors.Is(err, errStale) {
			return err
		}
	}
}

// execute runs an authorized call between the journal entries for its intent and its result.
func (d *Dispatcher) execute(ctx context.Context, gate *policy.Gate, c *call) error {
	intent := journal.Entry{Type: journal.Intent, Call: c.ID, Tool: c.Tool, Digest: tool.Digest(c.args), Approval: grantNames(c.approvals.Grants)}
	if err := d.config.Record(intent); err != nil {
		return err
	}
	failpoint.Reach(failpoint.Intended, d.config.RunName, c.ID)
	output, err := d.invoke(ctx, gate, c)
	failpoint.Reach(failpoint.Executed, d.config.RunName, c.ID)
	if err != nil {
		return errors.Join(err, d.recordResult(c, interrupted(c.ID)))
	}
	if output.Stale {
		if err := d.voidApprovals(c, fileChanged); err != nil {
			return err
		}
		return errStale
	}

	c.result.Ran, c.result.Output = true, output
	result := journal.Entry{Type: journal.Result, Call: c.ID, Text: output.Text, Whole: output.Whole, IsError: output.IsError, Patch: output.DepsPatch}
	t, _ := gate.Tool(c.Tool)
	if output.IsError && !t.StartsProcess() { // A process's result ends with its exit status.
		result.Text = ErrorPrefix + result.Text
	}
	if output.WriteRefused && len(c.verdict.Questions) == 0 && t.Program == nil && c.AdaptGate == nil {
		result.Text += "\n" + WriteAdvice(gate)
	}
	return d.recordResult(c, result)
}

func (d *Dispatcher) invoke(ctx context.Context, gate *policy.Gate, c *call) (toolboxrpc.Result, error) {
	var recordErr error
	output, err := d.runner.Run(ctx, invoke.Job{
		Gate: gate, Call: c.policyCall(), Verdict: c.verdict, ExpectedFingerprint: c.approvals.Fingerprint,
		Current: func(ctx context.Context) *policy.Gate { return d.gateFor(c, d.config.Policies.Confirmed(ctx)) },
		Record: func(made egress.Connection) {
			recordErr = errors.Join(recordErr, d.config.Record(ConnectionEntry(c.ID, made)))
		},
	})
	return output, errors.Join(err, recordErr)
}

// ConnectionEntry returns the journal entry for a connection through the proxy. A clone's or a server's has no call.
func ConnectionEntry(call string, made egress.Connection) journal.Entry {
	return journal.Entry{Type: journal.Connection, Call: call, Connection: new(journal.Link(made))}
}

// recordResult journals a call's result, with what people have said of the call.
func (d *Dispatcher) recordResult(c *call, result journal.Entry) error {
	result.Text += c.notes
	c.result.Text, c.result.IsError = result.Text, result.IsError
	return d.config.Record(result)
}

// recordIfRefused makes a refusal the call's result. It returns any other error as it is.
func (d *Dispatcher) recordIfRefused(c *call, err error) error {
	why, refused := errors.AsType[refusal](err)
	if !refused {
		return err
	}
	c.result.Refusal = string(why)
	result := journal.Entry{Type: journal.Result, Call: c.ID, Text: ErrorPrefix + string(why), IsError: true}
	// An Approval is still pending here if the gateway refused a request about it. It has no UID if it was never created.
	unanswered := c.verdict.NeedsPerson() || c.lastPhase == v1alpha1.ApprovalExpired || c.pending != nil && c.pending.Ref.UID == ""
	if unanswered {
		result.Reason = journal.Unanswered
	}
	notApproved := c.pending != nil || c.lastPhase != "" && c.lastPhase != v1alpha1.ApprovalApproved
	if unanswered || notApproved || c.verdict.Action == v1alpha1.ActionBlock {
		c.notes += c.IfDenied
	}
	return d.recordResult(c, result)
}

// WriteAdvice tells a model where a process may write, and how to ask for more.
func WriteAdvice(gate *policy.Gate) string {
	places := []string{"/tmp", "its home"}
	for _, region := range gate.Regions(false) {
		if region.Access == workspace.Writable {
			places = append(places, strings.TrimSuffix(workspace.Root+"/"+region.Path, "/."))
		}
	}
	advice := fmt.Sprintf("Without approval a process may write only to %s, less any part that the policy protects.", strings.Join(places, ", "))
	rules := gate.GlobRules(nil)
	if rules != nil {
		advice += " The policy has its own rules for files that match " + strings.Join(rules.Globs, ", ") + "."
	}
	if !gate.Unattended() && (rules != nil || !slices.Equal(gate.Regions(false), gate.Regions(true))) {
		advice += " To write elsewhere in the workspace, make the call with escalate: true, and a person will be asked."
	}
	return advice
}

// ReadIfAllowed reads a file for the driver itself, if the policy lets read_file do so unasked. It journals
// nothing. The result is empty if the verdict is not allow.
func (d *Dispatcher) ReadIfAllowed(ctx context.Context, path string) (verdict policy.Verdict, output toolboxrpc.Result, err error) {
	err = d.hold(ctx, shared, func() error {
		p, err := d.config.Policies.Await(ctx)
		if err != nil {
			return err
		}
		read := policy.Call{Tool: tool.ReadFile, Args: tool.Args{tool.PathArg: path}, Deps: d.Deps()}
		read.Args, verdict, err = p.Gate.Decide(read, invoke.Files(ctx, d.config.Toolbox))
		if err != nil || verdict.Action != v1alpha1.ActionAllow {
			return err
		}
		output, err = d.runner.Run(ctx, invoke.Job{Gate: p.Gate, Call: read, Verdict: verdict})
		return err
	})
	return verdict, output, err
}
