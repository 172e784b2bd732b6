// Package auditcmd implements the command audit, which lists who decided what.
package auditcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/spreadsheet"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

type auditCommand struct {
	terminal.Streams
	filter        filter
	allNamespaces bool
	output        string
}

// NewAudit returns the audit command.
func NewAudit(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &auditCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:               "audit",
		Short:             "List who approved or rejected what, also for runs that are gone",
		Example:           "  kubectl gatehouse audit -A --since 24h\n  kubectl gatehouse audit --since 2027-03-01 --until 2027-04-01 -o csv > march.csv",
		Args:              cli.ArgCount(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains([]string{"", "json", "csv"}, c.output) {
				return fmt.Errorf("--output is %q: use json or csv", c.output)
			}
			if err := c.filter.parse(time.Now()); err != nil {
				return err
			}
			return cluster.Use(cmd.Context(), c.list)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "list the decisions of every namespace")
	flags.StringVarP(&c.filter.labels, "selector", "l", "", "only Approvals with these labels, such as gatehouse.dev/batch=NAME")
	flags.StringVar(&c.filter.since, "since", "", "only decisions at or after this `TIME`: "+timeForms)
	flags.StringVar(&c.filter.until, "until", "", "only decisions before this `TIME`")
	flags.StringArrayVar(&c.filter.by, "by", nil, "only the decisions of this `USER`; may be repeated")
	flags.StringArrayVar(&c.filter.requesters, "requester", nil, "only the runs that this `USER` created; may be repeated")
	flags.StringVar(&c.filter.decision, "decision", "", "only approve, or only reject")
	flags.StringVarP(&c.output, "output", "o", "", "in place of a table: json for a decision a line, or csv for a spreadsheet")
	cli.CompleteChoices(cmd, "output", "json", "csv")
	cli.CompleteChoices(cmd, "decision", string(v1alpha1.DecisionApprove), string(v1alpha1.DecisionReject))
	return cmd
}

func (c *auditCommand) list(ctx context.Context, kube *client.Client) error {
	namespace, where := kube.Namespace, "the namespace "+kube.Namespace
	if c.allNamespaces {
		namespace, where = "", "any namespace"
	}
	var records []record
	err := kube.EachDecided(ctx, namespace, c.filter.labels, func(a *v1alpha1.Approval) {
		if !c.filter.matches(a) {
			return
		}
		r := recordOf(a)
		if c.output == "" {
			r.Arguments, r.EditedArguments = nil, nil // They are the bulk of a record, and the table has only the summary.
		}
		records = append(records, r)
	})
	if err != nil {
		return err
	}
	if len(records) == 0 {
		c.Notef("No matching decisions in %s.\n", where)
	}
	slices.SortFunc(records, func(a, b record) int {
		return cmp.Or(a.DecidedAt.Compare(b.DecidedAt), a.AskedAt.Compare(b.AskedAt), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Approval, b.Approval))
	})
	return c.print(records)
}

func (c *auditCommand) print(records []record) error {
	switch c.output {
	case "csv":
		return c.PrintData(spreadsheet.WithBOM(toCSV(records)))
	case "json":
		for _, r := range records {
			if err := c.Print(terminal.JSONLine(r)); err != nil {
				return err
			}
		}
		return nil
	}
	return c.Print(toTable(records, c.allNamespaces))
}
