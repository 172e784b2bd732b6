package policycmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/suggest"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
)

type suggestCommand struct {
	history
	minApprovals int
	output       terminal.Format
}

// NewSuggest returns the command suggest.
func NewSuggest(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &suggestCommand{history: history{Streams: streams, cluster: cluster}}
	cmd := &cobra.Command{
		Use:   "suggest [-f FILE] [-l SELECTOR | --journal FILE...]",
		Short: "Propose narrow rules for the calls that people always approve",
		Long: `Propose narrow rules, with tests, for the calls that people approved several times and never rejected or edited.
The rules are printed as YAML to paste into the policy. Nothing is applied.

Each rule is tried on the recorded calls, in the runs' ToolPolicy: the one in the files, or else the one in the cluster.
No rule is proposed for a shell, an interpreter, or a program that runs other programs.
A command that may reach the network gets a rule for exactly its text, or none.`,
		Example: `  kubectl gatehouse suggest -l team=web
  kubectl gatehouse suggest -f policy.yaml --journal journals/`,
		RunE: func(cmd *cobra.Command, words []string) error {
			if c.minApprovals < 2 {
				return errors.New("--min-approvals is below 2; give 2 or more, as one approval shows no habit")
			}
			if err := c.open(cmd, words); err != nil {
				return err
			}
			return c.run(cmd.Context())
		},
	}
	c.addFlags(cmd)
	cmd.Flags().IntVar(&c.minApprovals, "min-approvals", 3, "how many calls people must have approved before a rule is proposed for them")
	cli.AddFormatFlag(cmd, &c.output)
	return cmd
}

func (c *suggestCommand) run(ctx context.Context) error {
	var filed []filedPolicy
	if len(c.files) > 0 {
		var err error
		if filed, err = c.loadOnce(); err != nil {
			return err
		}
	}
	var decisions suggest.Decisions
	totals, err := c.read(ctx, decisions.Add)
	if err != nil {
		return err
	}
	if err := c.unreadError(); err != nil { // Those runs may hold a rejection.
		c.Notef("%s", totals.Notes(""))
		return err
	}
	if c.kube != nil {
		if err := c.addRefusals(ctx, &decisions); err != nil {
			return cli.Fail(fmt.Errorf("reading the Approvals, which say what people rejected: %w", err))
		}
	}
	guardrails, _ := c.guardrails(ctx, filed)
	report := decisions.Propose(suggest.Options{
		MinApprovals: c.minApprovals, Guardrails: guardrails,
		Policy: func(name string) json.RawMessage { return c.findPolicy(ctx, filed, name) },
	})
	report.Totals = totals
	return c.PrintAs(c.output, report, report.YAML())
}

// addRefusals adds the rejected and edited Approvals, as their runs may be active, be deleted or have no journal. It takes
// those of the whole namespace, since -l cannot select a run that is gone.
func (c *suggestCommand) addRefusals(ctx context.Context, decisions *suggest.Decisions) error {
	var stopped error
	err := c.kube.EachDecided(ctx, c.kube.Namespace, "", func(a *v1alpha1.Approval) {
		if stopped != nil || a.Spec.Decision == v1alpha1.DecisionApprove && a.Spec.EditedArguments == nil {
			return
		}
		arguments, _ := c.kube.ExactArguments(ctx, a) // Arguments that cannot be read count as lost, which rules out more.
		stopped = decisions.AddRefusal(a, arguments)
	})
	return errors.Join(err, stopped)
}

// findPolicy returns a ToolPolicy from the files or the cluster, or nil.
func (c *suggestCommand) findPolicy(ctx context.Context, filed []filedPolicy, name string) json.RawMessage {
	for _, p := range filed {
		if p.Name == name {
			return p.source.JSON
		}
	}
	bareName, isNamed := strings.CutPrefix(name, v1alpha1.ToolPolicyKind+"/")
	if !isNamed {
		return nil
	}
	why := "is in no file"
	if c.kube != nil {
		raw, err := c.kube.ToolPolicyJSON(ctx, bareName)
		if err == nil {
			_, errs := policy.Load(raw)
			if len(errs) == 0 {
				return raw
			}
			err = errs.ToAggregate()
		}
		why = "cannot be read (" + terminal.OneLine(err.Error()) + ")"
	}
	c.Notef("warning: %s %s, so the proposals are tried in a stand-in for it; give it with -f\n", terminal.OneLine(name), why)
	return nil
}
