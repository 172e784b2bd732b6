package policycmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// localSecrets stand for the Secrets of a cluster.
type localSecrets map[v1alpha1.SecretKeyReference]string

func readSecrets(flags []string) (localSecrets, error) {
	secrets := localSecrets{}
	for _, flag := range flags {
		ref, file, _ := strings.Cut(flag, "=")
		name, key, _ := strings.Cut(ref, "/")
		if name == "" || key == "" || file == "" {
			return nil, errors.New("--secret takes NAME/KEY=FILE, such as tracker/token=token.txt")
		}
		value, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("reading --secret %s: %w", terminal.OneLine(ref), err)
		}
		secrets[v1alpha1.SecretKeyReference{Name: name, Key: key}] = strings.TrimSpace(string(value))
	}
	return secrets, nil
}

func (s localSecrets) get(ref v1alpha1.SecretKeyReference) (string, error) {
	if value, given := s[ref]; given {
		return value, nil
	}
	return "", fmt.Errorf("call reads no Secrets; give --secret %s/%s=FILE", ref.Name, ref.Key)
}

// startRunner gives this process what a run's pod has. stop returns when all that was started is gone.
func (c *callCommand) startRunner(ctx context.Context, gate *policy.Gate, secrets localSecrets) (runner invoke.Runner, stop func(), err error) {
	proxy, err := invoke.NewProxy("")
	if err != nil {
		return runner, nil, cli.Fail(err)
	}
	box, closeBox, err := startToolbox(ctx, c.workspace)
	if err != nil {
		return runner, nil, err
	}
	sockets, err := os.MkdirTemp("", "gatehouse")
	if err != nil {
		closeBox()
		return runner, nil, cli.Fail(err)
	}
	network := invoke.Network{Proxy: proxy, SocketDir: sockets, Secret: secrets.get}
	servers := &invoke.Servers{Toolbox: box, Network: network, Current: func() *policy.Gate { return gate }, Record: func(made egress.Connection) {
		c.Notef("connection: %s, port %d %s\n", terminal.OneLine(made.Host), made.Port, terminal.OneLine(made.Refused))
	}}
	return invoke.Runner{Toolbox: box, Network: network, Servers: servers}, func() {
		servers.Close()
		closeBox()
		_ = os.RemoveAll(sockets)
	}, nil
}

// configure readies the toolbox for processes.
func configure(ctx context.Context, runner invoke.Runner, env map[string]string) error {
	_, err := runner.Toolbox.Configure(ctx, toolboxrpc.Setup{Env: env, CABundle: runner.Network.Proxy.CABundle()})
	return err
}

// withServerOf returns the gate with the tools of the MCP server that a name belongs to, if it does.
func withServerOf(ctx context.Context, runner invoke.Runner, gate *policy.Gate, name string) (*policy.Gate, error) {
	t, exists := gate.Tool(name)
	if !exists || t.Server == nil {
		return gate, nil
	}
	if t.Server.Command != nil {
		if err := checkRunnable(ctx, runner.Toolbox, tool.Tool{Name: name, Category: tool.Execute}); err != nil {
			return nil, err
		}
		if err := configure(ctx, runner, nil); err != nil {
			return nil, err
		}
	}
	server, _ := gate.Server(t.Server.Name)
	listing, err := runner.Servers.List(ctx, gate, server)
	if err != nil {
		return nil, err
	}
	if _, listed := tool.Find(listing.Tools, name); !listed {
		return nil, fmt.Errorf("the MCP server %s has no such tool; it has: %s", server.Name, strings.Join(tool.Names(listing.Tools), ", "))
	}
	return gate.WithListings(policy.Listings{server.Name: listing.Tools}), nil
}
