package approvalcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// plan is what a command shows, and then decides. Nothing joins it after it was shown.
type plan struct {
	groups  []group
	count   int
	skipped []skip
	// beyondLimit names the Approvals that --limit leaves pending.
	beyondLimit []string
}

// group is alike Approvals, and their exact arguments if those could be read.
type group struct {
	members []v1alpha1.Approval
	exact   []byte
}

// runSeveral lists the chosen Approvals, has the person confirm, and decides them.
func (c *decideCommand) runSeveral(ctx context.Context, kube *client.Client) error {
	p, err := c.plan(ctx, kube)
	if err != nil {
		return err
	}
	keyboard, out := terminal.KeyboardOf(c.Streams), c.Out
	if keyboard != nil && !c.yes && !c.dryRun {
		out = c.ErrOut // The person must see the list, even if standard output is redirected.
	}
	if err := p.show(terminal.ScreenOf(out)); err != nil {
		return err
	}
	for _, s := range p.skipped {
		c.noteSkipped(s)
	}
	switch {
	case p.count == 0 && len(p.skipped) == 0:
		c.Notef("No pending Approvals match in the namespace %s.\n", kube.Namespace)
		return nil
	case p.count == 0:
		return fmt.Errorf("nothing was decided: %d skipped", len(p.skipped))
	case c.dryRun:
		c.Notef("Dry run: %d would be %s, %d skipped%s.\n", p.count, c.outcome(), len(p.skipped), p.limitNote())
		return nil
	case !c.yes:
		if err := c.confirm(ctx, keyboard, p.count); err != nil {
			return err
		}
	}
	return c.decideAll(ctx, kube, p)
}

func (c *decideCommand) plan(ctx context.Context, kube *client.Client) (*plan, error) {
	found, skipped, err := c.choice.find(ctx, kube)
	if err != nil {
		return nil, err
	}
	p := &plan{skipped: skipped}
	for _, members := range client.GroupAlike(found) {
		// Alike Approvals have the same approvers and arguments, so one check serves for all.
		refusal := kube.MayDecide(ctx, &members[0], c.decision.Decision)
		exact, unreadable := kube.ExactArguments(ctx, &members[0])
		if refusal == nil && c.decision.Decision == v1alpha1.DecisionApprove {
			refusal = unreadable
		}
		g := group{exact: exact}
		for _, a := range members {
			switch {
			case a.Spec.Request.Question != nil && c.decision.Decision == v1alpha1.DecisionApprove:
				p.skipped = append(p.skipped, skip{a.Name, errNeedsAnswer(&a).Error()})
			case refusal != nil:
				p.skipped = append(p.skipped, skip{a.Name, refusal.Error()})
			case c.choice.limit > 0 && p.count == c.choice.limit:
				p.beyondLimit = append(p.beyondLimit, a.Name)
			default:
				g.members = append(g.members, a)
				p.count++
			}
		}
		if len(g.members) > 0 {
			p.groups = append(p.groups, g)
		}
	}
	return p, nil
}

// show prints the first Approval of each group in full, and then a row for each member.
func (p *plan) show(s terminal.Screen) error {
	for _, g := range p.groups {
		shown := renderApproval(&g.members[0], g.exact, s) + "\n"
		if len(g.members) > 1 {
			shown += fmt.Sprintf("These %d calls are alike:\n%s\n", len(g.members), new(approvalsCommand).table(g.members, time.Now()))
		}
		if err := s.Write(shown); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) limitNote() string {
	if len(p.beyondLimit) == 0 {
		return ""
	}
	return fmt.Sprintf(", %d left pending by --limit, from %s on", len(p.beyondLimit), p.beyondLimit[0])
}

func (c *decideCommand) noteSkipped(s skip) {
	c.Notef("skipped %s: %s\n", terminal.OneLine(s.name), terminal.OneLine(s.why))
}

func (c *decideCommand) confirm(ctx context.Context, keyboard *terminal.Keyboard, count int) error {
	if keyboard == nil {
		return fmt.Errorf("nothing was decided, as there is no terminal to confirm on; add --yes to %s the %d listed", c.decision.Decision, count)
	}
	if err := keyboard.DiscardTypeahead(ctx); err != nil {
		return err
	}
	scope := ""
	if c.decision.Scope == v1alpha1.ScopeRun {
		scope = ", each with its run scope"
	}
	c.Notef("Do you %s the %d listed%s? [y/N] ", c.decision.Decision, count, scope)
	line, err := keyboard.ReadLine(ctx)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if word := strings.ToLower(strings.TrimSpace(line)); word != "y" && word != "yes" {
		return errors.New("nothing was decided")
	}
	return nil
}

// decideAll carries on past an Approval that fails. It returns an error if one did, or if a named one was skipped.
func (c *decideCommand) decideAll(ctx context.Context, kube *client.Client, p *plan) error {
	decided, failed, skipped := 0, 0, len(p.skipped)
	var printErr error
	for _, g := range p.groups {
		for i := 0; i < len(g.members) && ctx.Err() == nil; i++ {
			a := &g.members[i]
			switch err := kube.Decide(ctx, a, c.decision); {
			case errors.As(err, &client.NotPendingError{}):
				skipped++
				c.noteSkipped(skip{a.Name, err.Error()})
			case err != nil:
				failed++
				c.Notef("failed %s: %s\n", a.Name, terminal.OneLine(err.Error()))
			default:
				decided++
				if err := c.report(a); err != nil {
					printErr = err
				}
			}
		}
	}
	c.Notef("%d %s, %d skipped, %d failed%s.\n", decided, c.outcome(), skipped, failed, p.limitNote())
	if failed > 0 || decided == 0 || skipped > 0 && len(c.choice.names) > 0 {
		return fmt.Errorf("%d of %d were not %s", skipped+failed, decided+skipped+failed, c.outcome())
	}
	return errors.Join(printErr, ctx.Err())
}
