package policycmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/localtoolbox"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/repository"
)

// driver hands one call to dispatch, with this process in the place of a run's pod.
type driver struct {
	*dispatch.Dispatcher
	gate    *policy.Gate
	toolbox *toolboxrpc.Client
	network invoke.Network
	// tool is the one that is called.
	tool tool.Tool
	// restoreGit undoes what was changed in the person's repository for the call.
	restoreGit  func() error
	stopToolbox func()
}

func (c *callCommand) newDriver(ctx context.Context, gate *policy.Gate, deps map[string]any, secrets localSecrets) (*driver, error) {
	proxy, err := invoke.NewProxy("")
	if err != nil {
		return nil, cli.Fail(err)
	}
	toolbox, stopToolbox, err := localtoolbox.Start(ctx, c.workspace)
	if errors.Is(err, localtoolbox.ErrStart) {
		return nil, cli.Fail(err)
	} else if err != nil {
		return nil, err
	}
	sockets, err := os.MkdirTemp("", "gatehouse")
	if err != nil {
		stopToolbox()
		return nil, cli.Fail(err)
	}
	d := &driver{
		gate: gate, toolbox: toolbox, network: invoke.Network{Proxy: proxy, SocketDir: sockets, Secret: secrets.get},
		restoreGit: func() error { return nil }, stopToolbox: stopToolbox,
	}
	d.Dispatcher = dispatch.New(dispatch.Config{
		Policies: fixedPolicy{gate}, Approver: c.approver(), NoPreviews: true,
		Toolbox: toolbox, Network: d.network, Deps: deps, Record: c.noteConnection, Around: d.prepareAndRun,
	})
	for _, name := range []string{tool.SearchHistory, tool.ReadTurn} {
		d.Provide(name, func(tool.Args) (toolboxrpc.Result, error) {
			return toolboxrpc.Result{}, fmt.Errorf("%s reads a run's conversation, and there is none here; use check to see its verdict", name)
		})
	}
	return d, nil
}

// close returns when all that was started is gone.
func (d *driver) close() error {
	err := d.restoreGit()
	d.Close()
	d.stopToolbox()
	_ = os.RemoveAll(d.network.SocketDir)
	return err
}

// noteConnection takes the place of the journal.
func (c *callCommand) noteConnection(e journal.Entry) error {
	if made := e.Connection; made != nil {
		c.Notef("connection: %s, port %d %s\n", terminal.OneLine(made.Host), made.Port, terminal.OneLine(made.Refused))
	}
	return nil
}

// selectTool returns the gate that has a tool. For an MCP tool, it first asks the server for its tools.
func (d *driver) selectTool(ctx context.Context, name string) (*policy.Gate, error) {
	d.tool, _ = d.gate.Tool(name)
	if d.tool.Server == nil {
		return d.gate, nil
	}
	if d.tool.Server.Command != nil {
		if err := d.checkSandbox(ctx); err != nil {
			return nil, err
		}
		if err := d.configure(ctx, nil); err != nil {
			return nil, err
		}
	}
	server, _ := d.gate.Server(d.tool.Server.Name)
	listing, err := d.ListServer(ctx, d.gate, server)
	if err != nil {
		return nil, err
	}
	if _, listed := tool.Find(listing.Tools, name); !listed {
		return nil, fmt.Errorf("the MCP server %s has no such tool; it has: %s", server.Name, strings.Join(tool.Names(listing.Tools), ", "))
	}
	return d.WithMCPTools(d.gate), nil
}

// prepareAndRun sets up the sandbox only for a call that is authorized, so a verdict needs no bubblewrap.
func (d *driver) prepareAndRun(ctx context.Context, run func() error) error {
	if !d.tool.StartsProcess() {
		return run()
	}
	if err := d.checkSandbox(ctx); err != nil {
		return err
	}
	var env map[string]string
	env, d.restoreGit = repository.SkipRestricted(ctx, d.toolbox, repository.RestrictionsOf(d.gate))
	if err := d.configure(ctx, env); err != nil {
		return err
	}
	return run()
}

// checkSandbox says why this machine cannot run a process, if so.
func (d *driver) checkSandbox(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return fmt.Errorf("%s starts a process, and processes need Linux; run this in a Linux machine or container, or use check", d.tool.Name)
	}
	if err := d.toolbox.Probe(ctx); err != nil {
		return fmt.Errorf("%w (call uses this machine as both node and toolbox image)", err)
	}
	return nil
}

func (d *driver) configure(ctx context.Context, env map[string]string) error {
	_, err := d.toolbox.Configure(ctx, toolboxrpc.Setup{Env: env, CABundle: d.network.Proxy.CABundle()})
	return err
}

// fixedPolicy is the policy of the files, which is always in force.
type fixedPolicy struct{ gate *policy.Gate }

func (p fixedPolicy) Await(context.Context) (dispatch.Policy, error) {
	return dispatch.Policy{Gate: p.gate}, nil
}

func (p fixedPolicy) InForce() (gate *policy.Gate, suspended bool) { return p.gate, false }

func (p fixedPolicy) Confirmed(context.Context) *policy.Gate { return p.gate }

// flagApprover answers each question at once, as --approve says.
type flagApprover bool

func (approve flagApprover) answer() (gatewayrpc.Answer, error) {
	if approve {
		return gatewayrpc.Answer{Phase: v1alpha1.ApprovalApproved}, nil
	}
	return gatewayrpc.Answer{Phase: v1alpha1.ApprovalRejected}, nil
}

func (approve flagApprover) Ask(context.Context, gatewayrpc.Ask) (gatewayrpc.Answer, error) {
	return approve.answer()
}

func (approve flagApprover) Poll(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return approve.answer()
}

func (approve flagApprover) Wait(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	return approve.answer()
}

// Claim names another person each time, so that --approve also stands for all the people of approvals.required.
func (approve flagApprover) Claim(_ context.Context, ref gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error) {
	answer, err := approve.answer()
	answer.DecidedBy = fmt.Sprint("approver ", ref.Number)
	return answer, err
}
