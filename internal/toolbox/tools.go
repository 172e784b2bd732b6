package toolbox

import (
	"context"
	"path"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/process"
)

// implementation says how the toolbox serves a built-in tool. Either run or script is set.
type implementation struct {
	// run serves a file tool, and returns the text of its result. A tool that lists paths passes its lines
	// to fileCall.emit, and returns the text to show if no line is visible.
	run func(context.Context, fileCall) (string, error)
	// preview is set for a file tool whose change an Approval shows as a diff.
	preview func(fileCall) files.Preview
	// script returns what a tool that starts a process runs in the sandbox.
	script func(process.Interpreters, tool.Args) process.Script
}

// builtins has an entry for each built-in tool that runs in the toolbox. Package policy/tool describes the tools.
var builtins = map[string]implementation{
	tool.ReadFile: {run: func(ctx context.Context, c fileCall) (string, error) {
		return c.files.Read(ctx, c.path, int(arg[float64](c.args, "offset")), int(arg[float64](c.args, "limit")))
	}},
	tool.FileInfo: {run: func(_ context.Context, c fileCall) (string, error) {
		return c.files.Info(c.path)
	}},
	tool.ListDirectory: {run: func(ctx context.Context, c fileCall) (string, error) {
		return "The directory is empty.", c.files.List(ctx, c.path, c.emit)
	}},
	tool.FindFiles: {run: func(ctx context.Context, c fileCall) (string, error) {
		return "No file matches.", c.files.Find(ctx, c.scope("pattern"), c.emit)
	}},
	tool.SearchFiles: {run: func(ctx context.Context, c fileCall) (string, error) {
		return "No line matches.", c.files.Search(ctx, c.scope(toolboxrpc.IncludeGlobArg), arg[string](c.args, "pattern"), c.emit)
	}},
	tool.WriteFile: {
		run: func(_ context.Context, c fileCall) (string, error) {
			c.sandbox.Keep(path.Dir(c.path))
			return c.files.Write(c.path, c.rewrite(), c.expect)
		},
		preview: func(c fileCall) files.Preview { return c.files.PreviewWrite(c.path, c.rewrite()) },
	},
	tool.EditFile: {
		run: func(_ context.Context, c fileCall) (string, error) {
			return c.files.Edit(c.path, c.replacement(), c.expect)
		},
		preview: func(c fileCall) files.Preview { return c.files.PreviewEdit(c.path, c.replacement()) },
	},
	tool.CreateDirectory: {run: func(_ context.Context, c fileCall) (string, error) {
		c.sandbox.Keep(c.path)
		return c.files.Mkdir(c.path)
	}},
	tool.RunPython: {script: func(i process.Interpreters, args tool.Args) process.Script {
		return i.PythonScript(arg[string](args, "code"))
	}},
	tool.RunCommand: {script: func(i process.Interpreters, args tool.Args) process.Script {
		return i.ShellScript(arg[string](args, tool.CommandArg))
	}},
}

// fileCall is a call of a file tool, on the server that runs it.
type fileCall struct {
	*Server
	args         tool.Args
	path, expect string
	hideContent  bool
	link         toolboxrpc.Symlink
	send         sender
}

func (s *Server) newFileCall(req toolboxrpc.Request, send sender) fileCall {
	return fileCall{
		Server: s, args: req.Call.Args, path: string(req.Path), expect: req.Call.ExpectedFingerprint, hideContent: req.HideContent,
		link: toolboxrpc.Symlink{Name: string(req.LinkName), Target: string(req.LinkTarget)}, send: send,
	}
}

// emit sends a line of a listing to the client.
func (c fileCall) emit(line files.Line) error {
	return c.send(toolboxrpc.Reply{Path: []byte(line.Path), Text: line.Text, Omission: line.Omission, Data: []byte(line.Target)})
}

func (c fileCall) scope(globArg string) files.Scope {
	return files.Scope{Start: c.path, Globs: arg[string](c.args, globArg), Link: c.link}
}

func (c fileCall) rewrite() files.Rewrite {
	return files.Rewrite{Text: arg[string](c.args, "content"), Verbatim: arg[bool](c.args, "verbatim"), HideContent: c.hideContent}
}

func (c fileCall) replacement() files.Replacement {
	return files.Replacement{
		Old: arg[string](c.args, "old_text"), New: arg[string](c.args, "new_text"), All: arg[bool](c.args, "replace_all"), HideContent: c.hideContent,
	}
}

// arg returns an argument, or the zero value if it is absent. The agent has validated the arguments.
func arg[T any](args tool.Args, name string) T {
	value, _ := args[name].(T)
	return value
}
