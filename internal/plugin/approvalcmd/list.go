// Package approvalcmd implements the commands approvals, approve, reject, answer and review, and the prompt that run shows for an Approval.
package approvalcmd

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxLabelCell limits the item and the rule, which leaves room for the call.
const maxLabelCell = 40

type approvalsCommand struct {
	terminal.Streams
	allNamespaces, watch, all bool
	output                    cli.ObjectFormat
	selector                  string

	// widths are the widths of the table's columns so far. They are nil until the header is printed.
	widths []int
}

// NewApprovals returns the approvals command.
func NewApprovals(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &approvalsCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:               "approvals [APPROVAL]",
		Aliases:           []string{"approval"},
		Short:             "List the calls that wait for a person, or show one in full",
		Example:           "  kubectl gatehouse approvals -A -w",
		Args:              cli.ArgCount(0, 1),
		ValidArgsFunction: cluster.CompleteName(cli.ApprovalNames(true)),
		RunE: func(cmd *cobra.Command, words []string) error {
			selector, err := parseSelector(c.selector)
			switch {
			case err != nil:
				return err
			case len(words) == 0:
				return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error { return c.list(ctx, kube, selector) })
			case c.allNamespaces || c.watch || c.all || c.selector != "":
				return errors.New("-A, -w, -l and --all are for the list; leave out either them or the name")
			}
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				return c.describe(ctx, kube, cli.ApprovalResource.Name(words[0]))
			})
		},
	}
	cmd.Flags().BoolVarP(&c.allNamespaces, "all-namespaces", "A", false, "list those of every namespace")
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "go on to print each new Approval, and what becomes of it")
	cmd.Flags().BoolVar(&c.all, "all", false, "list also those that are no longer pending")
	cmd.Flags().StringVarP(&c.selector, "selector", "l", "", "list only those with these labels, such as gatehouse.dev/batch=NAME")
	c.output.AddFlag(cmd, "print json, yaml or name instead of text")
	return cmd
}

func (c *approvalsCommand) describe(ctx context.Context, kube *client.Client, name string) error {
	a, err := kube.Approval(ctx, name)
	if err != nil {
		return err
	}
	if c.output.Format != "" {
		return c.printEach([]v1alpha1.Approval{*a})
	}
	// Show the Approval even if its exact arguments cannot be read. The view then says that they are missing.
	exact, err := kube.ExactArguments(ctx, a)
	s := terminal.ScreenOf(c.Out)
	return errors.Join(s.Write(renderApproval(a, exact, s)), err)
}

func (c *approvalsCommand) list(ctx context.Context, kube *client.Client, selector labels.Selector) error {
	namespace, where := kube.Namespace, "the namespace "+kube.Namespace
	if c.allNamespaces {
		namespace, where = "", "any namespace"
	}
	if !selector.Empty() {
		where += " match -l"
	}
	if c.watch {
		return c.follow(ctx, kube, namespace, selector)
	}
	found, err := kube.Approvals(ctx, namespace, c.all)
	found = withLabels(found, selector)
	switch {
	case err != nil:
		return err
	case c.output.Format == terminal.FormatJSON || c.output.Format == terminal.FormatYAML:
		for i, a := range found {
			found[i] = cli.PrintableApproval(a)
		}
		return c.PrintAs(c.output.Format, map[string]any{"apiVersion": "v1", "kind": "List", "items": found}, "")
	case len(found) == 0 && c.all:
		c.Notef("No Approvals in %s.\n", where)
	case len(found) == 0:
		c.Notef("No pending Approvals in %s.\n", where)
	}
	return c.printEach(found)
}

// follow prints an Approval when it appears and when its phase changes.
func (c *approvalsCommand) follow(ctx context.Context, kube *client.Client, namespace string, selector labels.Selector) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var known map[types.UID]v1alpha1.ApprovalPhase
	return kube.WatchAllApprovals(ctx, namespace, func(all []v1alpha1.Approval) {
		var changed []v1alpha1.Approval
		phases := make(map[types.UID]v1alpha1.ApprovalPhase, len(all))
		for _, a := range withLabels(all, selector) {
			phases[a.UID] = a.Phase()
			if a.Phase() != known[a.UID] && (known != nil || c.all || a.Phase() == v1alpha1.ApprovalPending) {
				changed = append(changed, a)
			}
		}
		known = phases
		if err := c.printEach(changed); err != nil {
			stop(err)
		}
	})
}

func (c *approvalsCommand) printEach(approvals []v1alpha1.Approval) error {
	if c.output.Format == "" {
		return c.Print(c.table(approvals, time.Now()))
	}
	for _, a := range approvals {
		if err := c.PrintAs(c.output.Format, cli.PrintableApproval(a), cli.ApprovalResource.Qualify(a.Name)+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// table returns a row for each Approval, aligned with the rows printed before. The model's text is in the last column.
func (c *approvalsCommand) table(approvals []v1alpha1.Approval, now time.Time) string {
	var rows [][]string
	if c.widths == nil && len(approvals) > 0 {
		rows = append(rows, []string{"NAMESPACE", "NAME", "PHASE", "AGE", "EXPIRES", "ITEM", "RULE", "TOOL", "CALL"})
		c.widths = make([]int, len(rows[0]))
	}
	for _, a := range approvals {
		request, expires := a.Spec.Request, "-"
		if a.Phase() == v1alpha1.ApprovalPending {
			expires = duration.HumanDuration(max(0, request.ExpiresAt.Sub(now)))
		}
		age := duration.HumanDuration(max(0, now.Sub(a.CreationTimestamp.Time)))
		rows = append(rows, []string{
			a.Namespace, a.Name, approvalview.Outcome(&a), age, expires,
			text.Line(cmp.Or(approvalview.Item(&a), "-"), maxLabelCell), text.Line(cmp.Or(approvalview.RuleNames(&a), "-"), maxLabelCell),
			text.Line(request.Tool, terminal.MaxCell), text.Line(approvalview.Summary(&a), terminal.MaxCell),
		})
	}
	for _, row := range rows {
		for i, cell := range row {
			c.widths[i] = max(c.widths[i], ansi.StringWidth(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		var line string
		for i, cell := range row {
			if i > 0 || c.allNamespaces {
				line += cell + strings.Repeat(" ", c.widths[i]-ansi.StringWidth(cell)+3)
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}
