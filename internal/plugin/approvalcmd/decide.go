package approvalcmd

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/manifest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// decideCommand implements both approve and reject.
type decideCommand struct {
	terminal.Streams
	cluster   *cli.Cluster
	decision  client.Decision
	edit      bool
	arguments string

	choice      choice
	yes, dryRun bool
}

// NewApprove returns the approve command.
func NewApprove(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &decideCommand{Streams: streams, cluster: cluster, decision: client.Decision{Decision: v1alpha1.DecisionApprove}}
	cmd := c.command("Let waiting calls run", "  kubectl gatehouse approve NAME --edit --comment 'I moved it to out/.'\n  kubectl gatehouse approve --like NAME --limit 3")
	cmd.Flags().BoolVar(&c.edit, "edit", false, "change the arguments first, in $KUBE_EDITOR or $EDITOR")
	cmd.Flags().StringVar(&c.arguments, "arguments", "", "a JSON or YAML `FILE`, or -, that replaces the arguments whole")
	cmd.Flags().StringVar((*string)(&c.decision.Scope), "scope", "", "once, or run to approve this run's like calls too (default once)")
	cli.CompleteChoices(cmd, "scope", string(v1alpha1.ScopeOnce), string(v1alpha1.ScopeRun))
	return cmd
}

// NewReject returns the reject command.
func NewReject(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &decideCommand{Streams: streams, cluster: cluster, decision: client.Decision{Decision: v1alpha1.DecisionReject}}
	return c.command("Refuse waiting calls; their runs go on", "  kubectl gatehouse reject NAME --comment 'Write to out/ instead.'")
}

func (c *decideCommand) command(short, example string) *cobra.Command {
	complete := func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return c.cluster.CompleteName(cli.ApprovalNames(false))(cmd, nil, typed)
	}
	cmd := &cobra.Command{
		Use:               string(c.decision.Decision) + " (APPROVAL... | -l SELECTOR | --like APPROVAL)",
		Short:             short,
		Example:           example,
		Args:              cli.ArgCount(0, math.MaxInt),
		ValidArgsFunction: complete,
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := c.choice.read(cmd, words); err != nil {
				return err
			}
			if err := c.readFlags(cmd); err != nil {
				return err
			}
			if c.listsFirst() {
				return c.cluster.Use(cmd.Context(), c.runSeveral)
			}
			return c.cluster.Use(cmd.Context(), c.run)
		},
	}
	cmd.Flags().StringVar(&c.decision.Comment, "comment", "", "words for the model to read")
	c.choice.addFlags(cmd)
	_ = cmd.RegisterFlagCompletionFunc("like", complete) // fails only for an unknown flag
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "decide what is listed without asking")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "only list what would be decided")
	return cmd
}

// listsFirst is false for the plain decision of one named Approval.
func (c *decideCommand) listsFirst() bool { return len(c.choice.names) != 1 || c.dryRun }

func (c *decideCommand) outcome() string {
	if c.decision.Decision == v1alpha1.DecisionApprove {
		return "approved"
	}
	return "rejected"
}

func (c *decideCommand) readFlags(cmd *cobra.Command) (err error) {
	// An empty --arguments must be an error. Treated as absent, it would approve the original call.
	switch scope, replaces := c.decision.Scope, cmd.Flags().Changed("arguments"); {
	case scope != "" && scope != v1alpha1.ScopeOnce && scope != v1alpha1.ScopeRun:
		return fmt.Errorf("--scope is %q; use once or run", scope)
	case (c.edit || replaces) && c.listsFirst():
		return errors.New("--edit and --arguments change one call; give one name, and no --dry-run")
	case c.edit && replaces:
		return errors.New("--edit and --arguments both replace the arguments; give one")
	case replaces:
		if c.decision.EditedArguments, err = manifest.ReadObject(c.arguments, c.In); err != nil {
			return fmt.Errorf("reading --arguments: %w", err)
		}
	}
	return nil
}

func (c *decideCommand) run(ctx context.Context, kube *client.Client) error {
	a, err := kube.Approval(ctx, c.choice.names[0])
	if err != nil {
		return err
	}
	if err := client.CheckPending(a); err != nil {
		return err
	}
	if c.decision.Decision == v1alpha1.DecisionApprove {
		if err := c.prepare(ctx, kube, a); err != nil {
			return err
		}
	}
	if err := kube.Decide(ctx, a, c.decision); err != nil {
		return err
	}
	return c.report(a)
}

// report prints that an Approval was decided, and what else that covers.
func (c *decideCommand) report(a *v1alpha1.Approval) error {
	outcome := c.outcome()
	if note := a.Spec.Request.StillNeeded(c.decision.EditedArguments != nil); note != "" && c.decision.Decision == v1alpha1.DecisionApprove {
		c.Notef("%s: %s\n", a.Name, note)
	}
	switch covered := a.Spec.Request.RunScope; {
	case c.decision.Scope != v1alpha1.ScopeRun:
	case covered == "" || c.decision.EditedArguments != nil:
		c.Notef("warning: this call is approved once only: --scope run never covers an edited call, or a request without a runScope\n")
	default:
		outcome += ", and with it " + terminal.OneLine(covered)
	}
	return c.Print(cli.ApprovalResource.Qualify(a.Name) + " " + outcome + "\n")
}

// prepare shows the exact arguments if the Approval holds only a shortened form, and opens the editor for --edit.
func (c *decideCommand) prepare(ctx context.Context, kube *client.Client, a *v1alpha1.Approval) error {
	if a.Spec.Request.Question != nil && (c.decision.Comment == "" || c.edit) {
		return fmt.Errorf("%s was not approved: %w", a.Name, errNeedsAnswer(a))
	}
	heldElsewhere := a.Spec.Request.ExactArguments != nil
	if !heldElsewhere && !c.edit {
		return nil
	}
	// Check the user's rights first, so that they do not read or edit in vain.
	if err := kube.MayDecide(ctx, a, v1alpha1.DecisionApprove); err != nil {
		return err
	}
	exact, err := kube.ExactArguments(ctx, a)
	if err != nil {
		return err
	}
	if heldElsewhere {
		s := terminal.ScreenOf(c.Out)
		if err := s.Write(renderApproval(a, exact, s)); err != nil {
			return err
		}
	}
	if c.edit {
		c.decision.EditedArguments, err = editArguments(ctx, c.Streams, exact)
	}
	return err
}
