package toolbox

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)


var errFileToolTimeout = errors.New("gave up after a minute; use a narrower path")

// call runs a tool. What goes wrong in the tool is part of the reply, for the model to read.
func (s *Server) call(ctx context.Context, req wire.Request, send replier) (wire.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var reply wire.Reply
	var err error
	if program, limits := s.processOf(req); program != nil {
		turn := s.processes.RLocker()
		if req.Alone {
			turn = &s.processes
		}
		turn.Lock()
		defer turn.Unlock()
		limits.Proxy = relayTo(ctx, req.Proxy)
		reply, err = s.runProcess(ctx, program, limits, send)
	} else {
		reply.Path = []byte(s.files.LookAlike(string(req.Path)))
		reply.Text, err = s.runFileTool(ctx, req, send)
	}
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return wire.Reply{}, ctx.Err()
	}
	return wire.Reply{Path: reply.Path, Text: err.Error(), IsError: true, Stale: errors.Is(err, files.ErrStale)}, nil
}

// processTool is a tool that runs in a sandbox.
type processTool interface {
	Run(context.Context, *sandbox.Sandbox, process.Limits) (process.Outcome, error)
	Rehearse(context.Context, *sandbox.Sandbox, process.Limits) (sandbox.Rehearsal, error)
}

// processOf returns the process that a call asks for, or nil if it is of a file tool.
func (s *Server) processOf(req wire.Request) (processTool, process.Limits) {
	timeout := time.Duration(arg[float64](req, "timeout_seconds")) * time.Second
	settings := s.settings.Load()
	limits := process.Limits{
		Regions: req.Regions, Hidden: req.Hidden, Rules: req.Rules, Timeout: timeout, Approved: req.Approved, GuardGit: req.GuardGit,
		Env: settings.env, CABundle: settings.caBundle, Watch: s.watch, BesideGit: req.BesideGit,
	}
	switch {
	case req.Program != nil:
		limits.Timeout = req.Program.Timeout
		return process.Custom{Command: req.Program.Command, Input: req.Program.Input}, limits
	case req.Tool == tool.RunPython:
		return settings.Code(arg[string](req, "code")), limits
	case req.Tool == tool.RunCommand:
		return settings.Command(arg[string](req, "command")), limits
	}
	return nil, limits
}

// runProcess streams the whole of an output that the reply has only a part of.
func (s *Server) runProcess(ctx context.Context, program processTool, limits process.Limits, send replier) (wire.Reply, error) {
	outcome, err := program.Run(ctx, s.sandbox, limits)
	if err == nil {
		_, err = send.Write([]byte(outcome.Whole))
	}
	return wire.Reply{Text: outcome.Text, IsError: outcome.Failed, WriteRefused: outcome.WriteRefused, DepsPatch: outcome.DepsPatch}, err
}

// runFileTool returns the result of a file tool. For one that lists, that is the text to show if no line is visible.
func (s *Server) runFileTool(ctx context.Context, req wire.Request, send replier) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, wire.FileToolTimeout, errFileToolTimeout)
	defer cancel()
	emit := func(line files.Line) error {
		return send(wire.Reply{Path: []byte(line.Path), Text: line.Text, Omission: string(line.Omission), Data: []byte(line.Target)})
	}
	name := string(req.Path)
	scope := func(globArg string) files.Scope {
		return files.Scope{Start: name, Globs: arg[string](req, globArg), Link: wire.Alias{Name: string(req.LinkName), Target: string(req.LinkTarget)}}
	}
	if req.Op == wire.Selected {
		return "", s.files.Selected(ctx, scope(wire.IncludeGlobArg), emit)
	}
	switch req.Tool {
	case tool.ReadFile:
		return s.files.Read(ctx, name, int(arg[float64](req, "offset")), int(arg[float64](req, "limit")))
	case tool.FileInfo:
		return s.files.Info(name)
	case tool.ListDirectory:
		return "The directory is empty.", s.files.List(ctx, name, emit)
	case tool.FindFiles:
		return "No file matches.", s.files.Find(ctx, scope("pattern"), emit)
	case tool.SearchFiles:
		return "No line matches.", s.files.Search(ctx, scope(wire.IncludeGlobArg), arg[string](req, "pattern"), emit)
	case tool.WriteFile:
		s.sandbox.Keep(path.Dir(name))
		return s.files.Write(name, rewrite(req), req.Expect)
	case tool.EditFile:
		return s.files.Edit(name, replacement(req), req.Expect)
	case tool.CreateDirectory:
		s.sandbox.Keep(name)
		return s.files.Mkdir(name)
	}
	return "", fmt.Errorf("the toolbox has no tool %q", req.Tool)
}

func rewrite(req wire.Request) files.Rewrite {
	return files.Rewrite{Text: arg[string](req, "content"), Verbatim: arg[bool](req, "verbatim"), Blind: req.Blind}
}

func replacement(req wire.Request) files.Replacement {
	return files.Replacement{
		Old: arg[string](req, "old_text"), New: arg[string](req, "new_text"), All: arg[bool](req, "replace_all"), Blind: req.Blind,
	}
}

// arg returns an argument, which was validated by the agent, or the zero value if it is absent.
func arg[T any](req wire.Request, name string) T {
	value, _ := req.Args[name].(T)
	return value
}
