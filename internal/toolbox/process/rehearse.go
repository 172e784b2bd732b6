package process

import (
	"context"
	"errors"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// Rehearse runs the program as Run would, but with no lasting effect.
func (p Program) Rehearse(ctx context.Context, box *sandbox.Sandbox, limits Limits) (sandbox.Rehearsal, error) {
	cmd, err := p.command()
	if err != nil {
		return sandbox.Rehearsal{}, err
	}
	return limits.rehearse(ctx, box, cmd)
}

// Rehearse runs the program as Run would, but with no lasting effect. Its patch of deps is not read.
func (c Custom) Rehearse(ctx context.Context, box *sandbox.Sandbox, limits Limits) (sandbox.Rehearsal, error) {
	cmd, err := c.command(box)
	if err != nil {
		return sandbox.Rehearsal{}, err
	}
	defer cmd.Outbox.Discard()
	return limits.rehearse(ctx, box, cmd)
}

// rehearse gives no proxy, as what is sent cannot be thrown away.
func (l Limits) rehearse(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (found sandbox.Rehearsal, err error) {
	if stop := l.Watch.Run(ctx, func(ctx context.Context) { found, err = box.Rehearse(ctx, l.confine(cmd), l.Timeout) }); stop != "" {
		return sandbox.Rehearsal{}, errors.New("it came near the container's limit on memory or storage")
	}
	return found, err
}
