package toolboxrpc

import (
	"context"
	"fmt"
	"io/fs"
)

// Setup is the configuration that all processes of a session share.
type Setup struct {
	// Env overrides the image's variables.
	Env map[string]string
	// Inherit passes on the container's environment, except for the variables of Kubernetes and those in Withheld.
	Inherit  bool
	Withheld []string
	// CABundle holds PEM certificates that a process with a proxy trusts, in addition to the image's.
	CABundle string
	// Volumes are the workspace's paths at which writable volumes are mounted.
	Volumes []string
}

// Abilities say which tools the toolbox's image and volumes can support.
type Abilities struct {
	// Python is set if run_python can run, and Shell if run_command can.
	Python, Shell bool
	// PlainShell says that the shell is sh, not bash.
	PlainShell bool
	// Unwritable has the owner, group and mode of each of Setup.Volumes that tools may not write to.
	Unwritable map[string]string `json:",omitempty"`
}

// Configure applies setup to all later calls. The agent calls it once, after Probe.
func (c *Client) Configure(ctx context.Context, setup Setup) (Abilities, error) {
	reply, err := c.request(ctx, Request{Op: OpConfigure, Setup: setup}, nil)
	if err != nil {
		return Abilities{}, fmt.Errorf("configuring the toolbox: %w", err)
	}
	return reply.Abilities, nil
}

// Probe starts a sandbox and checks that a process in it can neither write the workspace nor reach
// a network. The error gives the cause and the fix.
func (c *Client) Probe(ctx context.Context) error {
	_, err := c.request(ctx, Request{Op: OpProbe}, nil)
	return err
}

// Seed writes files, given by workspace-relative path, with their parent directories.
func (c *Client) Seed(ctx context.Context, files map[string]string) error {
	contents := map[string][]byte{} // A file need not be UTF-8.
	for name, content := range files {
		contents[name] = []byte(content)
	}
	if _, err := c.request(ctx, Request{Op: OpSeed, Files: contents}, nil); err != nil {
		return fmt.Errorf("seeding the workspace: %w", err)
	}
	return nil
}

// SetModes sets the permission bits of files, given as for Seed.
func (c *Client) SetModes(ctx context.Context, modes map[string]fs.FileMode) error {
	if _, err := c.request(ctx, Request{Op: OpSeed, Modes: modes}, nil); err != nil {
		return fmt.Errorf("setting the modes of files: %w", err)
	}
	return nil
}
