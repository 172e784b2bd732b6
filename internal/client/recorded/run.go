package recorded

import (
	"context"
	"errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// ReadRun reads the stored journal of a finished run.
func (r *Reader) ReadRun(ctx context.Context, c *client.Client, run *v1alpha1.AgentRun) error {
	if run.Status.Outputs == nil {
		if run.Status.StartTime != nil {
			r.NoteGap(run.Name, "it stored no journal")
		}
		return nil
	}
	known := Run{Name: run.Name, Policy: policy.NoPolicy, Unattended: run.Spec.IsUnattended(), Deps: map[string]any{}}
	if ref := run.Spec.PolicyRef; ref != nil {
		known.Policy = v1alpha1.ToolPolicyKind + "/" + ref.Name
	}
	if deps := run.Spec.Deps; deps != nil {
		known.Deps, _ = tool.ParseArgs(deps.Raw) // They count as unknown after an error.
	}
	r.Begin(known)
	err := c.StoredJournal(ctx, run, func(e journal.Entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return r.Add(e)
	})
	return errors.Join(err, r.End())
}
