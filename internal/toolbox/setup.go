package toolbox

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/internal/toolbox/wire"
)

// Setup is what all of a session's processes get.
type Setup struct {
	// Env wins over every other variable.
	Env map[string]string
	// Inherit passes on the container's environment, less what Kubernetes adds and the names in Withheld.
	Inherit  bool
	Withheld []string
	// CABundle holds, as PEM, the authorities that a process with a proxy trusts beside the image's.
	CABundle string
}

// Abilities are what the toolbox's image and sandbox can serve.
type Abilities struct {
	// Python stands for run_python, Shell for run_command, and Network for Call.Proxy.
	Python, Shell, Network bool
}

// Configure applies setup to the calls that follow. It is called once, after Probe.
func (c *Client) Configure(ctx context.Context, setup Setup) (Abilities, error) {
	reply, err := c.request(ctx, wire.Request{Op: wire.Configure, Setup: wire.Setup(setup)}, nil)
	if err != nil {
		return Abilities{}, fmt.Errorf("configuring the toolbox: %w", err)
	}
	return Abilities(reply.Abilities), nil
}
