package agent

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// errorPrefix marks a failure in a result's text, as chat completions have no other way to.
const errorPrefix = "Error: "

// call is a tool call on its way through the gate.
type call struct {
	journal.Call
	// cutOff is set on the last call of a reply that hit the token limit.
	cutOff bool
	// grouped is set on a call that may run beside others, and so must need no approval.
	grouped bool
	// judgedBy, if set, turns the lease's gate into the one for this call. The model's calls have none.
	judgedBy func(*policy.Gate) *policy.Gate

	args    tool.Args
	verdict policy.Verdict
	consent consent
	inquiry *inquiry
	// answer is the phase of the call's latest Approval.
	answer v1alpha1.ApprovalPhase
	// edited says that Arguments are a person's.
	edited bool
	// notes are added to the result: what people said of the call, and made of it.
	notes string
	// depsPatch is how a custom tool wants deps changed.
	depsPatch json.RawMessage
}

// under returns the call's gate, given the lease's. It is nil if that is.
func (c *call) under(leased *policy.Gate) *policy.Gate {
	if leased == nil || c.judgedBy == nil {
		return leased
	}
	return c.judgedBy(leased)
}

// refusal is why a call does not run. The model reads it as the call's result.
type refusal string

func (r refusal) Error() string { return string(r) }

// runCalls gives each open call of a turn its result. cutCall is the id of one that the token limit may have cut.
func (a *agent) runCalls(ctx context.Context, open []journal.Call, cutCall string) error {
	var calls []*call
	for _, made := range open {
		calls = append(calls, a.restore(&call{Call: made, cutOff: made.ID == cutCall}))
	}
	if a.spec.ParallelToolCalls {
		return a.runInParallel(ctx, calls)
	}
	for _, c := range calls {
		if err := a.runAlone(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// runAlone gives a call its result while no other runs.
func (a *agent) runAlone(ctx context.Context, c *call) error {
	c.grouped = false
	return errors.Join(a.recordRefusal(c, a.run(ctx, c)), a.updateDeps(c))
}

// updateDeps applies what a call made of deps, if anything. No call may be running.
func (a *agent) updateDeps(c *call) error {
	if c.depsPatch == nil {
		return nil
	}
	deps, err := invoke.PatchDeps(a.deps, c.depsPatch)
	if err != nil {
		return failure(v1alpha1.ReasonAgentError, "After the call of %s: %v.", c.Name, err)
	}
	a.deps = deps
	return a.record(journal.Entry{Type: journal.Deps, Call: c.ID, Patch: c.depsPatch})
}

// recordRefusal turns a refusal into the call's result, and passes any other error on.
func (a *agent) recordRefusal(c *call, err error) error {
	if why, refused := errors.AsType[refusal](err); refused {
		return a.record(a.refusedResult(c, why))
	}
	return err
}

// run is the only way to a tool. It judges the call, even if it was cleared before, and runs it at once.
func (a *agent) run(ctx context.Context, c *call) error {
	for stale := true; stale; {
		gate, err := a.clear(ctx, c)
		if err == nil {
			err = a.departure.after(ctx, func() (err error) {
				stale, err = a.runCleared(ctx, gate, c)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runCleared runs a call between its intent and its result, unless it is stale: its file has changed
// since a person saw it, and nothing was written.
func (a *agent) runCleared(ctx context.Context, gate *policy.Gate, c *call) (stale bool, err error) {
	err = a.record(journal.Entry{Type: journal.Intent, Call: c.ID, Tool: c.Name, Digest: tool.Digest(c.args), Approval: c.consent.approvals()})
	if err != nil {
		return false, err
	}
	failpoint.Reach(failpoint.Intended, a.self.Name, c.ID)
	result, err := a.execute(ctx, gate, c)
	failpoint.Reach(failpoint.Executed, a.self.Name, c.ID)
	entry := journal.Entry{Type: journal.Result, Call: c.ID, Text: result.Text, Whole: result.Whole, IsError: result.IsError, Patch: result.DepsPatch}
	switch t, _ := gate.Tool(c.Name); {
	case err != nil:
		entry = interrupted(c.ID)
	case result.Stale:
		return true, a.void(c, "the file has changed")
	case result.IsError && !t.StartsProcess(): // a process's result ends with its exit status
		entry.Text = errorPrefix + entry.Text
	}
	entry.Text += c.notes
	return false, errors.Join(err, a.record(entry))
}

// interrupted is the result of a call that began, and whose own result will never be known.
func interrupted(id string) journal.Entry {
	return journal.Entry{
		Type: journal.Result, Call: id, Reason: journal.Interrupted, IsError: true,
		Text: errorPrefix + "The call was interrupted. It may have had some or all of its effect.",
	}
}

// clear returns the gate under which the call may run now, after asking people if need be.
func (a *agent) clear(ctx context.Context, c *call) (*policy.Gate, error) {
	for {
		t, err := a.awaitTerms(ctx)
		if err != nil {
			return nil, err
		}
		if c.grouped && c.inquiry != nil {
			return nil, errMustRunAlone
		}
		leased := t.gate
		if t.gate = c.under(leased); c.inquiry != nil {
			if err := a.takeUp(ctx, t.gate, c); err != nil {
				return nil, err
			}
			continue
		}
		switch err := a.judge(ctx, t.gate, c); {
		case err != nil:
			return nil, err
		case c.verdict.Action == v1alpha1.ActionBlock:
			return nil, refusal(c.verdict.Message)
		case c.grouped && len(c.verdict.Questions) > 0:
			return nil, errMustRunAlone
		}
		if why := c.outdated(t.gate); why != "" {
			if err := a.void(c, why); err != nil {
				return nil, err
			}
		}
		if question, open := c.openQuestion(t); open {
			// An answer may take days, so the call is judged again after it.
			if err := a.settle(ctx, t, c, question); err != nil {
				return nil, err
			}
		} else if now := a.lease.terms(); now.gate == leased && now.inForce() && !now.suspended { // judging waits on the toolbox
			return t.gate, nil
		}
	}
}

// judge gives the call its verdict, and journals that if it is new.
func (a *agent) judge(ctx context.Context, gate *policy.Gate, c *call) (err error) {
	if known, exists := gate.Tool(c.Name); exists {
		if c.args, err = c.parse(known); err != nil {
			return err
		}
	} else {
		c.args, _ = tool.ParseArgs([]byte(c.Arguments)) // the call is blocked, but a candidate may have the tool
	}
	verdict, err := invoke.Judge(ctx, a.Toolbox, gate, a.withDeps(c))
	if err == nil && !reflect.DeepEqual(verdict, c.verdict) {
		c.verdict = verdict
		err = a.record(journal.Entry{
			Type: journal.Verdict, Call: c.ID, Tool: c.Name,
			Action: string(verdict.Action), Rule: verdict.Rule, Reason: verdict.Explain(), Path: verdict.Path, Audit: verdict.Audit,
		})
	}
	return err
}

func (a *agent) withDeps(c *call) policy.Call {
	return policy.Call{Tool: c.Name, Args: c.args, Deps: a.deps}
}

// parse returns the call's arguments with their defaults, or refuses a call that cannot run.
func (c *call) parse(t tool.Tool) (tool.Args, error) {
	args, err := tool.ParseArgs([]byte(c.Arguments))
	switch {
	case c.cutOff: // some servers close what was cut, so that it parses
		return nil, refusal("This call was cut off at the output token limit, and did not run. Do the work in smaller calls.")
	case err != nil:
		return nil, refusal("The arguments are not a JSON object, so the call did not run: " + err.Error())
	}
	if args, err = t.Prepare(args); err != nil {
		return nil, refusal(text.Cut(err.Error(), 2000))
	}
	return args, nil
}

func (a *agent) execute(ctx context.Context, gate *policy.Gate, c *call) (toolboxrpc.Result, error) {
	switch c.Name {
	case tool.SearchHistory:
		return a.conversation.search(c.args), nil
	case tool.ReadTurn:
		return a.conversation.read(c.args), nil
	}
	var recordErr error
	result, err := invoke.Runner{Toolbox: a.Toolbox, Network: a.Network, Servers: a.servers.Servers}.Run(ctx, invoke.Job{
		Gate: gate, Call: a.withDeps(c), Verdict: c.verdict, Expect: c.consent.Fingerprint,
		Current: func() *policy.Gate { return c.under(a.lease.gateInForce()) },
		Record: func(made egress.Connection) {
			recordErr = errors.Join(recordErr, a.recordConnection(c.ID, made))
		},
	})
	c.depsPatch = result.DepsPatch
	if t, _ := gate.Tool(c.Name); result.WriteRefused && len(c.verdict.Questions) == 0 && t.Program == nil && c.judgedBy == nil {
		result.Text += "\n" + writeAdvice(a.spec, gate)
	}
	return result, errors.Join(err, recordErr)
}
