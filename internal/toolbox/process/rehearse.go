package process

import (
	"context"

	"gatehouse.dev/gatehouse/internal/sandbox"
)

// Rehearse runs the program as Run would, but with no lasting effect.
func (p Program) Rehearse(ctx context.Context, box *sandbox.Sandbox, limits Limits) (sandbox.Rehearsal, error) {
	cmd, err := p.command()
	if err != nil {
		return sandbox.Rehearsal{}, err
	}
	return box.Rehearse(ctx, limits.confine(cmd), limits.Timeout)
}

// Rehearse runs the program as Run would, but with no lasting effect. Its patch of deps is not read.
func (c Custom) Rehearse(ctx context.Context, box *sandbox.Sandbox, limits Limits) (sandbox.Rehearsal, error) {
	cmd, err := c.command(box)
	if err != nil {
		return sandbox.Rehearsal{}, err
	}
	defer cmd.Outbox.Discard()
	return box.Rehearse(ctx, limits.confine(cmd), limits.Timeout)
}
