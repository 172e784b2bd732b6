// Package process implements the tools that run a program in a sandbox.
package process

import (
	"context"
	"errors"
	"maps"
	"time"

	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// Options say how a process is confined and limited.
type Options struct {
	// Base holds the regions, the variables and the other confinement. Each tool adds its program and its streams.
	Base    sandbox.Command
	Timeout time.Duration
	// Watch stops the process before it uses up the memory or the storage of the container.
	Watch runaway.Watch
}

// command returns Base with a program. The variables in env override those of Base.
func (o Options) command(argv []string, env map[string]string) sandbox.Command {
	cmd := o.Base
	cmd.Argv, cmd.Env = argv, map[string]string{}
	maps.Copy(cmd.Env, o.Base.Env)
	maps.Copy(cmd.Env, env)
	// A tool's process has Approved or GuardGit set. The scripts that clone and make patches have neither, and need plain git.
	cmd.WrapGit = cmd.Approved || cmd.GuardGit
	return cmd
}

func (o Options) run(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (exit, error) {
	limited, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	limited, abort := context.WithCancelCause(limited)
	defer abort(nil)

	end := exit{box: box}
	var err error
	cmd.Note = func(note string) { end.notes += "[" + note + "]\n" }
	cmd.Undone = func(paths []string) { end.undone = paths }
	cmd.SetAside = func(moves []sandbox.Move) { end.setAside = moves }
	cmd.Output = &outputLimiter{Writer: cmd.Output, abort: abort}
	if cmd.Errors != nil {
		cmd.Errors = &outputLimiter{Writer: cmd.Errors, abort: abort}
	}
	end.stop = o.Watch.Run(limited, func(ctx context.Context) { end.status, err = box.Run(ctx, cmd) })
	switch {
	case ctx.Err() != nil:
		return exit{}, ctx.Err()
	case end.stop != "":
		return end, nil
	case errors.Is(err, context.DeadlineExceeded):
		end.timedOut, end.timeout = true, o.Timeout
		return end, nil
	}
	return end, err
}

func (o Options) rehearse(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (found sandbox.Rehearsal, err error) {
	stop := o.Watch.Run(ctx, func(ctx context.Context) { found, err = box.Rehearse(ctx, cmd, o.Timeout) })
	if stop != "" {
		return sandbox.Rehearsal{}, errors.New("it came near the container's limit on memory or storage")
	}
	return found, err
}
