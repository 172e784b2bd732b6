// Package process implements the tools that run a program in a sandbox.
package process

import (
	"context"
	"errors"
	"maps"
	"net"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// Options say how a process is confined and limited. sandbox.Command describes the fields that have no comment.
type Options struct {
	Regions        []workspace.Region
	Hidden         workspace.Globs
	Rules          *workspace.Rules
	Approved       bool
	WrittenWithGit []workspace.Written
	GuardGit       bool
	Env            map[string]string
	Proxy          func(net.Conn)
	CABundle       string

	Timeout time.Duration
	// Watch stops the process before it uses up the memory or the storage of the container.
	Watch runaway.Watch
}

func (o Options) confine(cmd sandbox.Command) sandbox.Command {
	cmd.Regions, cmd.Hidden, cmd.Approved, cmd.GuardGit = o.Regions, o.Hidden, o.Approved, o.GuardGit
	cmd.WrittenWithGit, cmd.Rules = o.WrittenWithGit, o.Rules
	// A tool's process has Approved or GuardGit set. The scripts that clone and make patches have neither, and need plain git.
	cmd.WrapGit = o.Approved || o.GuardGit
	env := map[string]string{}
	maps.Copy(env, o.Env)
	maps.Copy(env, cmd.Env)
	cmd.Env = env
	return cmd
}

func (o Options) run(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (exit, error) {
	limited, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	limited, abort := context.WithCancelCause(limited)
	defer abort(nil)

	end := exit{writeRefusal: box.WriteRefusal()}
	var err error
	cmd = o.confine(cmd)
	cmd.Proxy, cmd.CABundle = o.Proxy, o.CABundle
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

// rehearse gives the process no proxy, because a request that was sent cannot be undone.
func (o Options) rehearse(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (found sandbox.Rehearsal, err error) {
	stop := o.Watch.Run(ctx, func(ctx context.Context) { found, err = box.Rehearse(ctx, o.confine(cmd), o.Timeout) })
	if stop != "" {
		return sandbox.Rehearsal{}, errors.New("it came near the container's limit on memory or storage")
	}
	return found, err
}
