package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/client/kube"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxCell bounds a cell of the table.
const maxCell = 100

type approvalsCommand struct {
	console
	everywhere, watch, all bool
	output                 objectFormat

	// widths are those of the table's columns so far. They are nil until its heading is printed.
	widths []int
}

func newApprovals(term console, cluster *cluster) *cobra.Command {
	c := &approvalsCommand{console: term}
	cmd := &cobra.Command{
		Use:               "approvals [APPROVAL]",
		Aliases:           []string{"approval"},
		Short:             "List the calls that wait for a person, or show one in full",
		Example:           "  kubectl gatehouse approvals -A -w",
		Args:              takes(0, 1),
		ValidArgsFunction: cluster.completeName(approvalNames(true)),
		RunE: func(cmd *cobra.Command, words []string) error {
			switch {
			case len(words) == 0:
				return cluster.use(cmd.Context(), c.list)
			case c.everywhere || c.watch || c.all:
				return errors.New("-A, -w and --all are for the list; leave out either them or the name")
			}
			return cluster.use(cmd.Context(), func(ctx context.Context, client *kube.Client) error {
				return c.describe(ctx, client, approvalResource.name(words[0]))
			})
		},
	}
	cmd.Flags().BoolVarP(&c.everywhere, "all-namespaces", "A", false, "list those of every namespace")
	cmd.Flags().BoolVarP(&c.watch, "watch", "w", false, "go on to print each new Approval, and what becomes of it")
	cmd.Flags().BoolVar(&c.all, "all", false, "list also those that are no longer pending")
	c.output.addFlag(cmd, "print json, yaml or name instead of text")
	return cmd
}

func (c *approvalsCommand) describe(ctx context.Context, client *kube.Client, name string) error {
	a, err := client.Approval(ctx, name)
	if err != nil {
		return err
	}
	if c.output.format != "" {
		return c.printEach([]v1alpha1.Approval{*a})
	}
	// Without its exact arguments an Approval is still worth seeing; the view says that they differ.
	exact, err := client.ExactArguments(ctx, a)
	s := screenOf(c.Out)
	return errors.Join(s.write(viewOf(a, exact, s)), err)
}

func (c *approvalsCommand) list(ctx context.Context, client *kube.Client) error {
	namespace, where := client.Namespace, "the namespace "+client.Namespace
	if c.everywhere {
		namespace, where = "", "any namespace"
	}
	if c.watch {
		return c.follow(ctx, client, namespace)
	}
	found, err := client.Approvals(ctx, namespace, c.all)
	switch {
	case err != nil:
		return err
	case c.output.format == formatJSON || c.output.format == formatYAML:
		for i, a := range found {
			found[i] = printableApproval(a)
		}
		return c.printAs(c.output.format, map[string]any{"apiVersion": "v1", "kind": "List", "items": found}, "")
	case len(found) == 0 && c.all:
		c.notef("No Approvals in %s.\n", where)
	case len(found) == 0:
		c.notef("No pending Approvals in %s.\n", where)
	}
	return c.printEach(found)
}

// follow prints an Approval when it appears and when its phase changes.
func (c *approvalsCommand) follow(ctx context.Context, client *kube.Client, namespace string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var known map[types.UID]v1alpha1.ApprovalPhase
	err := client.WatchAllApprovals(ctx, namespace, func(all []v1alpha1.Approval) {
		var changed []v1alpha1.Approval
		phases := make(map[types.UID]v1alpha1.ApprovalPhase, len(all))
		for _, a := range all {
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
	return cmp.Or(context.Cause(ctx), err)
}

func (c *approvalsCommand) printEach(approvals []v1alpha1.Approval) error {
	if c.output.format == "" {
		return c.print(c.table(approvals, time.Now()))
	}
	for _, a := range approvals {
		if err := c.printAs(c.output.format, printableApproval(a), approvalResource.qualify(a.Name)+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// table returns a row for each Approval, in line with the rows before. The model's words come last.
func (c *approvalsCommand) table(approvals []v1alpha1.Approval, now time.Time) string {
	var rows [][]string
	if c.widths == nil && len(approvals) > 0 {
		rows = append(rows, []string{"NAMESPACE", "NAME", "PHASE", "AGE", "EXPIRES", "TOOL", "CALL"})
		c.widths = make([]int, len(rows[0]))
	}
	for _, a := range approvals {
		request, expires := a.Spec.Request, "-"
		if a.Phase() == v1alpha1.ApprovalPending {
			expires = duration.HumanDuration(max(0, request.ExpiresAt.Sub(now)))
		}
		age := duration.HumanDuration(max(0, now.Sub(a.CreationTimestamp.Time)))
		rows = append(rows, []string{
			a.Namespace, a.Name, approvalview.Outcome(&a), age, expires, text.Line(request.Tool, maxCell), text.Line(approvalview.Summary(&a), maxCell),
		})
	}
	for _, row := range rows {
		for i, cell := range row {
			c.widths[i] = max(c.widths[i], len(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		var line string
		for i, cell := range row {
			if i > 0 || c.everywhere {
				line += fmt.Sprintf("%-*s   ", c.widths[i], cell)
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}
