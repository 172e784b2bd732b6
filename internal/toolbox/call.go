package toolbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

var errFileToolTimeout = errors.New("gave up after a minute; use a narrower path")

// call runs a tool. A failure of the tool is part of the reply, for the model to read.
func (s *Server) call(ctx context.Context, req toolboxrpc.Request, send sender) (toolboxrpc.Reply, error) {
	if program := s.programFor(req.Call); program != nil {
		return s.runProcess(ctx, program, req.Call, send)
	}
	if run := builtins[req.Call.Tool].run; run != nil {
		return s.newFileCall(req, send).do(ctx, run)
	}
	return failed(ctx, fmt.Errorf("the toolbox has no tool %q", req.Call.Tool))
}

// failed turns a tool's error into a reply, unless the request was cancelled.
func failed(ctx context.Context, err error) (toolboxrpc.Reply, error) {
	return toolboxrpc.Reply{Text: err.Error(), IsError: true, Stale: errors.Is(err, files.ErrStale)}, ctx.Err()
}

func (c fileCall) do(ctx context.Context, run func(context.Context, fileCall) (string, error)) (reply toolboxrpc.Reply, err error) {
	lookAlike := c.files.LookAlike(c.path) // Look before the tool runs, because the tool may create the path.
	limited, cancel := context.WithTimeoutCause(ctx, toolboxrpc.FileToolTimeout, errFileToolTimeout)
	defer cancel()
	reply.Text, err = run(limited, c)
	if err != nil {
		reply, err = failed(ctx, err)
	}
	reply.Path = []byte(lookAlike)
	return reply, err
}

func listSelected(ctx context.Context, c fileCall) (string, error) {
	return "", c.files.Selected(ctx, c.scope(toolboxrpc.IncludeGlobArg), c.emit)
}

func (s *Server) preview(req toolboxrpc.Request) toolboxrpc.Reply {
	run := builtins[req.Call.Tool].preview
	if run == nil || req.Call.Program != nil {
		return toolboxrpc.Reply{Text: fmt.Sprintf("%q has no preview", req.Call.Tool), IsError: true}
	}
	preview := run(s.newFileCall(req, nil))
	if preview.Problem != nil {
		lookAlike := []byte(s.files.LookAlike(string(req.Path)))
		return toolboxrpc.Reply{Path: lookAlike, Fingerprint: preview.Fingerprint, Text: preview.Problem.Error(), IsError: true}
	}
	return toolboxrpc.Reply{Fingerprint: preview.Fingerprint, Text: preview.Diff}
}

// program is a tool that runs in a sandbox.
type program interface {
	Run(context.Context, *sandbox.Sandbox, process.Options) (toolboxrpc.Result, error)
	Rehearse(context.Context, *sandbox.Sandbox, process.Options) (sandbox.Rehearsal, error)
}

// programFor returns the program that a call runs, or nil if the call starts no process.
func (s *Server) programFor(call toolboxrpc.Call) program {
	if call.Program != nil {
		return process.Custom{Command: call.Program.Command, Input: call.Program.Input}
	}
	if script := builtins[call.Tool].script; script != nil {
		return script(s.settings.Load().interpreters, call.Args)
	}
	return nil
}

// optionsFor returns the options of a call's process. Connections to the proxy are relayed until ctx ends.
func (s *Server) optionsFor(ctx context.Context, call toolboxrpc.Call) process.Options {
	timeout := time.Duration(arg[float64](call.Args, "timeout_seconds")) * time.Second
	if call.Program != nil {
		timeout = call.Program.Timeout
	}
	settings := s.settings.Load()
	base := sandbox.Command{
		Regions: call.Regions, Hidden: call.Hidden, Rules: call.Rules, Approved: call.Approved, GuardGit: call.GuardGit, WrittenWithGit: call.WrittenWithGit,
		Env: settings.env, CABundle: settings.caBundle, Proxy: relayTo(ctx, call.Proxy),
	}
	return process.Options{Base: base, Timeout: timeout, Watch: s.watch}
}

// runProcess runs a program. If the reply has only a part of the output, runProcess streams the whole output first.
func (s *Server) runProcess(ctx context.Context, program program, call toolboxrpc.Call, send sender) (toolboxrpc.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lock := s.processes.RLocker()
	if call.Exclusive {
		lock = &s.processes
	}
	lock.Lock()
	defer lock.Unlock()
	result, err := program.Run(ctx, s.sandbox, s.optionsFor(ctx, call))
	if err != nil {
		return failed(ctx, err)
	}
	_, err = send.Write([]byte(result.Whole))
	return toolboxrpc.Reply{Text: result.Text, IsError: result.IsError, WriteRefused: result.WriteRefused, DepsPatch: result.DepsPatch}, err
}
