package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/gitpush"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// preview returns what a person is shown of a call beside its arguments, and notes in the call's approvals which
// file that was.
func (d *Dispatcher) preview(ctx context.Context, gate *policy.Gate, c *call, q policy.Question) (string, error) {
	if d.config.NoPreviews {
		return "", nil
	}
	if encoded, _ := json.Marshal(c.args); len(encoded) > gatewayrpc.MaxArguments {
		return "", refusal(fmt.Sprintf(
			"This call needs approval, but its arguments are too large to show to a person (%d bytes, at most %d). It did not run. Do the work in smaller calls.",
			len(encoded), gatewayrpc.MaxArguments))
	}
	if c.publication != nil {
		return previewDiff(*c.publication, gate.ProtectedChanges(*c.publication)), nil
	}
	t, _ := gate.Tool(c.Tool)
	if t.Server != nil {
		return fmt.Sprintf("The tool %.200q of the MCP server %s, at %s", t.Remote, t.Server.Name, t.Server.Address()), nil
	}
	request, err := invoke.Request(gate, c.policyCall(), c.verdict)
	if err != nil {
		return "", err
	}
	if c.Tool == tool.WriteFile || c.Tool == tool.EditFile {
		return d.previewChange(ctx, gate, c, request)
	}
	if address, _ := c.args[tool.URLArg].(string); c.Tool == tool.FetchURL {
		// Nobody is asked about a call that cannot run.
		host, port, _ := policy.Destination(address)
		if route := gate.Route(host, port, nil); route.Refusal != "" && !route.NeedsApproval {
			return "", refusal(route.Refusal + ".")
		}
	}
	if t.StartsProcess() {
		// An MCP server that kept running could change a script between the question and the call.
		d.StopServerPrograms()
		if gate.Rehearses() && c.approvals.rehearsal == nil {
			err = d.rehearse(ctx, c, request)
		}
	}
	lines := q.Scope.Parts
	if command, _ := c.args[tool.CommandArg].(string); c.Tool == tool.RunCommand && err == nil {
		var pushes []string
		pushes, err = gitpush.Describe(ctx, d.config.Toolbox, request, command)
		lines = slices.Concat(lines, pushes)
	}
	return strings.Join(lines, "\n"), err
}

func (d *Dispatcher) previewChange(ctx context.Context, gate *policy.Gate, c *call, request toolboxrpc.Call) (string, error) {
	read := gate.Judge(policy.Call{Tool: tool.ReadFile, Args: tool.Args{tool.PathArg: "./" + request.Path}, Deps: c.deps}).Action
	request.MayRead = invoke.AllowsOn(gate, policy.Call{Tool: tool.ReadFile, Deps: c.deps})
	change, err := d.config.Toolbox.Preview(ctx, request, read == v1alpha1.ActionBlock)
	switch {
	case err != nil:
		return "", err
	case change.Problem != "" && read == v1alpha1.ActionAllow:
		// Nobody is asked about a call that cannot run, unless saying so would tell the model what is in the file.
		return "", refusal(change.Problem)
	case c.approvals.Fingerprint != "" && c.approvals.Fingerprint != change.Fingerprint:
		err = d.voidApprovals(c, fileChanged)
	}
	c.approvals.Fingerprint = change.Fingerprint
	if change.Problem != "" {
		return "As the file now is, this call will fail: " + change.Problem, err
	}
	return change.Diff, err
}

func (d *Dispatcher) rehearse(ctx context.Context, c *call, request toolboxrpc.Call) error {
	if err := d.config.Record(journal.Entry{Type: journal.Rehearsal, Call: c.ID, Tool: c.Tool, Digest: tool.Digest(c.args)}); err != nil {
		return err
	}
	r, err := d.config.Toolbox.Rehearse(ctx, request)
	c.approvals.rehearsal = &v1alpha1.Rehearsal{Completed: r.Completed, Message: r.Message, Created: r.Created, Changed: r.Changed, Deleted: r.Deleted}
	return err
}
