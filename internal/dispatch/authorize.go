package dispatch

import (
	"context"
	"errors"
	"reflect"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
)

// authorize returns the gate under which a call may run now. Under the exclusive lock it asks people, if the
// verdict says so. Under the shared lock it returns errNeedsApproval instead.
func (d *Dispatcher) authorize(ctx context.Context, c *call, mode lockMode) (*policy.Gate, error) {
	for {
		current, err := d.config.Policies.Await(ctx)
		if err != nil {
			return nil, err
		}
		p := Policy{Gate: d.gateFor(c, current.Gate), Digest: current.Digest}
		approved, err := d.checkOrAsk(ctx, p, c, mode)
		if err != nil {
			return nil, err
		}
		// Judging waits for the toolbox, and the policy may have changed meanwhile.
		if inForce, suspended := d.config.Policies.InForce(); approved && inForce == current.Gate && !suspended {
			return p.Gate, nil
		}
	}
}

// checkOrAsk reports whether a call has all the approvals that it needs. If one is missing, it gets that one
// and reports false: an answer may take days, so the call must then be judged again.
func (d *Dispatcher) checkOrAsk(ctx context.Context, p Policy, c *call, mode lockMode) (approved bool, err error) {
	if c.userAnswer != "" {
		return true, nil
	}
	if c.pending != nil {
		if mode != exclusive {
			return false, errNeedsApproval
		}
		return false, d.resumeApproval(ctx, p.Gate, c)
	}
	if err := d.judge(ctx, p.Gate, c); err != nil {
		return false, err
	}
	if c.verdict.Action == v1alpha1.ActionBlock {
		return false, refusal(c.verdict.Message)
	}
	if len(c.verdict.Questions) > 0 && mode != exclusive {
		return false, errNeedsApproval
	}
	if change := c.changeSinceApproval(p.Gate); change != "" {
		if err := d.voidApprovals(c, change); err != nil {
			return false, err
		}
	}
	if question, found := c.nextQuestion(p); found {
		return false, d.getApproval(ctx, p, c, question)
	}
	return true, nil
}

// judge gives a call its verdict, and journals the verdict if it is new.
func (d *Dispatcher) judge(ctx context.Context, gate *policy.Gate, c *call) error {
	if err := c.describePublication(gate); err != nil {
		return err
	}
	args, err := c.parseJSON()
	// A call of a tool that the run lacks is blocked, whatever its arguments are.
	if _, exists := gate.Tool(c.Tool); exists && err != nil {
		return err
	}
	c.deps = d.Deps()
	files := &linkRecorder{Files: invoke.Files(ctx, d.config.Toolbox)}
	args, verdict, err := gate.Decide(policy.Call{Tool: c.Tool, Args: args, Deps: c.deps}, files)
	if _, isInvalid := errors.AsType[policy.InvalidArgumentsError](err); isInvalid {
		return invalid(err)
	}
	if err != nil {
		return err
	}
	c.args = args
	if reflect.DeepEqual(verdict, c.verdict) {
		return nil
	}
	c.verdict = verdict
	return d.config.Record(journal.Entry{
		Type: journal.Verdict, Call: c.ID, Tool: c.Tool, Symlinks: files.relevant(verdict),
		Action: string(verdict.Action), Rule: verdict.Rule, Reason: verdict.Explain(), Path: verdict.Path, Audit: verdict.Audit,
	})
}
