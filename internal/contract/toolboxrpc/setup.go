package toolboxrpc

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
)

// Setup is what all of a session's processes get.
type Setup struct {
	// Env wins over the image's variables.
	Env map[string]string
	// Inherit passes on the container's environment, less what Kubernetes adds and the names in Withheld.
	Inherit  bool
	Withheld []string
	// CABundle holds, as PEM, the authorities that a process with a proxy trusts beside the image's.
	CABundle string
	// Volumes are the workspace's paths at which writable volumes are mounted.
	Volumes []string
}

// Abilities are what the toolbox's image can serve.
type Abilities struct {
	// Python stands for run_python, and Shell for run_command.
	Python, Shell bool
	// PlainShell says that the shell is sh, not bash.
	PlainShell bool
	// Unwritable has the owner, group and mode of each of Setup.Volumes that tools may not write to.
	Unwritable map[string]string
}

// Configure applies setup to the calls that follow. It is called once, after Probe.
func (c *Client) Configure(ctx context.Context, setup Setup) (Abilities, error) {
	reply, err := c.request(ctx, wire.Request{Op: wire.Configure, Setup: wire.Setup(setup)}, nil)
	if err != nil {
		return Abilities{}, fmt.Errorf("configuring the toolbox: %w", err)
	}
	return Abilities(reply.Abilities), nil
}
