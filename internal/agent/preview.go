package agent

import (
	"context"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// preview returns what a person is shown of a call beside its arguments, and notes in the call's consent
// what that rests on.
func (a *agent) preview(ctx context.Context, gate *policy.Gate, c *call, q policy.Question) (string, error) {
	if t, _ := gate.Tool(c.Name); t.Server != nil {
		return fmt.Sprintf("The tool %.200q of the MCP server %s, at %s", t.Remote, t.Server.Name, t.Server.Address()), nil
	}
	request, err := invoke.Request(gate, a.withDeps(c), c.verdict)
	if err != nil {
		return "", err
	}
	if c.Name == tool.WriteFile || c.Name == tool.EditFile {
		return a.previewChange(ctx, gate, c, request)
	}
	if address, _ := c.args[tool.URLArg].(string); c.Name == tool.FetchURL {
		// Nobody is asked about a call that cannot run.
		host, port, _ := policy.Destination(address)
		if route := gate.Route(host, port, nil); route.Refusal != "" && !route.NeedsApproval {
			return "", refusal(route.Refusal + ".")
		}
	}
	if t, _ := gate.Tool(c.Name); t.StartsProcess() {
		// A server that ran on could change a script between the question and the call.
		a.servers.StopPrograms()
		if gate.Rehearses() && c.consent.rehearsal == nil {
			err = a.rehearse(ctx, c, request)
		}
	}
	return strings.Join(q.Scope.Parts, "\n"), err
}

func (a *agent) previewChange(ctx context.Context, gate *policy.Gate, c *call, request toolboxrpc.Call) (string, error) {
	read := gate.Judge(policy.Call{Tool: tool.ReadFile, Args: tool.Args{tool.PathArg: "./" + request.Path}, Deps: a.deps}).Action
	request.Follow = invoke.AllowsOn(gate, policy.Call{Tool: tool.ReadFile, Deps: a.deps})
	change, err := a.Toolbox.Preview(ctx, request, read == v1alpha1.ActionBlock)
	switch {
	case err != nil:
		return "", err
	case change.Problem != "" && read == v1alpha1.ActionAllow:
		// Nobody is asked about a call that cannot run, unless saying so would tell the model what is in the file.
		return "", refusal(change.Problem)
	case c.consent.Fingerprint != "" && c.consent.Fingerprint != change.Fingerprint:
		err = a.void(c, "the file has changed")
	}
	c.consent.Fingerprint = change.Fingerprint
	if change.Problem != "" {
		return "As the file now is, this call will fail: " + change.Problem, err
	}
	return change.Diff, err
}

func (a *agent) rehearse(ctx context.Context, c *call, request toolboxrpc.Call) error {
	if err := a.record(journal.Entry{Type: journal.Rehearsal, Call: c.ID, Tool: c.Name, Digest: tool.Digest(c.args)}); err != nil {
		return err
	}
	r, err := a.Toolbox.Rehearse(ctx, request)
	c.consent.rehearsal = &v1alpha1.Rehearsal{Completed: r.Completed, Message: r.Message, Created: r.Created, Changed: r.Changed, Deleted: r.Deleted}
	return err
}
