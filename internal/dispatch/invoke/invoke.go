// Package invoke runs a call that dispatch has authorized. It routes the call to the toolbox, to an MCP server,
// to the web or to the driver, and confines it as the gate says.
package invoke

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxRefusals bounds the refused connections that a result mentions.
	maxRefusals = 5
	// maxShown bounds the bytes of a web page or an MCP result that the model gets at once.
	maxShown = 48 << 10
)

// Runner runs the calls of one run.
type Runner struct {
	Toolbox *toolboxrpc.Client
	Network Network
	Servers *Servers
	// Local has the built-in tools that the driver serves, by name.
	Local map[string]LocalTool
}

// LocalTool runs a tool in this process. Its arguments are valid.
type LocalTool func(tool.Args) (toolboxrpc.Result, error)

// Job is a call that may run: its arguments are valid, and all the questions of its verdict are approved.
type Job struct {
	Gate    *policy.Gate
	Call    policy.Call
	Verdict policy.Verdict
	// ExpectedFingerprint is the fingerprint of the file that a person was shown, if any.
	ExpectedFingerprint string
	// Current returns the gate that judges connections now, or nil if there is none. It waits while that is not known.
	Current func(context.Context) *policy.Gate
	// Record is told of each connection.
	Record func(egress.Connection)
}

// Run runs a job. A tool's own failure is a Result. An error means that the toolbox is gone or ctx has ended.
// This is the one place that decides where a tool runs.
func (r Runner) Run(ctx context.Context, job Job) (toolboxrpc.Result, error) {
	t, _ := job.Gate.Tool(job.Call.Tool)
	switch {
	case r.Local[t.Name] != nil:
		return r.Local[t.Name](job.Call.Args)
	case t.Name == tool.FetchURL:
		return r.Network.fetch(ctx, job)
	case t.Server != nil:
		return r.runOnServer(ctx, job, t)
	default:
		return r.runInToolbox(ctx, job, t)
	}
}

func (r Runner) runOnServer(ctx context.Context, job Job, t tool.Tool) (toolboxrpc.Result, error) {
	if job.Gate.GlobRules(nil) != nil {
		// If the server's program makes a file that a glob protects, the toolbox removes it only when the program stops.
		defer r.Servers.stopOutdated(ctx, job.Gate)
	}
	return r.Servers.call(ctx, job, t)
}

func (r Runner) runInToolbox(ctx context.Context, job Job, t tool.Tool) (toolboxrpc.Result, error) {
	request, err := Request(job.Gate, job.Call, job.Verdict)
	if err != nil {
		return toolboxrpc.Result{}, err
	}
	request.ExpectedFingerprint = job.ExpectedFingerprint
	if err := r.stopServersFor(ctx, job, t); err != nil {
		return toolboxrpc.Result{}, err
	}
	if t.StartsProcess() && (len(request.Hidden) > 0 || request.Rules != nil) {
		defer r.Servers.stopOutdated(ctx, job.Gate)
	}
	if t.OnPath {
		dirs, globs := job.Gate.Protected()
		if job.Call.Links, err = r.Toolbox.Links(ctx, dirs, globs); err != nil {
			return toolboxrpc.Result{}, err
		}
		request.MayRead = AllowsOn(job.Gate, job.Call)
	}
	if t.StartsProcess() && HasProxy(job.Gate) {
		return r.runWithProxy(ctx, job, request)
	}
	return r.Toolbox.Call(ctx, request, job.Gate.Visible(job.Call, job.Verdict.Path))
}

// runWithProxy runs a process with a proxy of its own. It adds the proxy's refusals to the result, as curl and
// git show only the status code of a refused tunnel.
func (r Runner) runWithProxy(ctx context.Context, job Job, request toolboxrpc.Call) (toolboxrpc.Result, error) {
	var refusals []string
	record := job.Record
	job.Record = func(made egress.Connection) {
		record(made)
		note := "\n[The proxy made no connection: " + text.Line(made.Refused, 400) + "]"
		if made.Refused != "" && len(refusals) < maxRefusals && !slices.Contains(refusals, note) {
			refusals = append(refusals, note)
		}
	}
	socket, stop, err := r.Network.Serve(ctx, r.Network.session(job))
	if err != nil {
		return toolboxrpc.Result{}, err
	}
	request.Proxy = socket
	result, err := r.Toolbox.Call(ctx, request, nil)
	stop()
	result.Text += strings.Join(refusals, "")
	return result, err
}

// AllowsOn returns a function that reports whether the gate allows, without approval, both read_file and this
// file tool's call on another path.
func AllowsOn(gate *policy.Gate, call policy.Call) func(path string) bool {
	return func(path string) bool {
		onPath, read := call, call
		onPath.Args = tool.Args{}
		maps.Copy(onPath.Args, call.Args)
		onPath.Args[tool.PathArg] = "./" + path
		read.Tool, read.Args = tool.ReadFile, tool.Args{tool.PathArg: "./" + path}
		return gate.Judge(onPath).Action == v1alpha1.ActionAllow && gate.Judge(read).Action == v1alpha1.ActionAllow
	}
}

// resultOf cuts a long text for the model, and keeps more of the text for read_turn.
func resultOf(whole string, isError bool) toolboxrpc.Result {
	whole = strings.ToValidUTF8(strings.ReplaceAll(whole, "\x00", "\uFFFD"), "\uFFFD")
	if len(whole) <= maxShown {
		return toolboxrpc.Result{Text: whole, IsError: isError}
	}
	const notice = 64 // This is more than the notice that text.Cut appends.
	return toolboxrpc.Result{Text: text.Cut(whole, maxShown), Whole: text.Cut(whole, toolboxrpc.MaxWhole-notice), IsError: isError}
}

// Request returns what the toolbox is to do for a call, once all the questions of its verdict are approved.
func Request(gate *policy.Gate, call policy.Call, v policy.Verdict) (toolboxrpc.Call, error) {
	t, exists := gate.Tool(call.Tool)
	if !exists {
		return toolboxrpc.Call{}, fmt.Errorf("there is no tool %q", call.Tool)
	}
	request := toolboxrpc.Call{Tool: t.Name, Args: call.Args, Path: v.Path}
	if t.StartsProcess() {
		request.Regions, request.Hidden, request.Approved = gate.RegionsAfter(v.Questions), gate.Hidden(), len(v.Questions) > 0
		request.Rules = gate.GlobRules(v.Questions)
		request.GuardGit, request.Exclusive, request.WrittenWithGit = !request.Approved, v.Exclusive, v.WrittenWithGit
	}
	if t.Program != nil {
		input, err := json.Marshal(map[string]any{"args": orEmpty(call.Args), "deps": orEmpty(call.Deps)})
		if err != nil {
			return toolboxrpc.Call{}, fmt.Errorf("encoding the input of %s: %w", t.Name, err)
		}
		request.Args, request.Program = nil, &toolboxrpc.Program{Command: t.Program.Command, Input: append(input, '\n'), Timeout: t.Program.Timeout}
	}
	return request, nil
}

func orEmpty(object map[string]any) map[string]any {
	if object == nil {
		return map[string]any{}
	}
	return object
}

// Files lets a gate look at a toolbox's workspace, until ctx ends.
func Files(ctx context.Context, toolbox *toolboxrpc.Client) policy.Files { return files{ctx, toolbox} }

type files struct {
	ctx     context.Context
	toolbox *toolboxrpc.Client
}

func (f files) Resolve(path string, anyForm bool) (string, bool, error) {
	resolve := f.toolbox.Resolve
	if anyForm {
		resolve = f.toolbox.ResolveAnyForm
	}
	resolved, err := resolve(f.ctx, path)
	return resolved.Path, resolved.Inside, err
}

func (f files) ConfiguresGit(path string) (bool, error) { return f.toolbox.ConfiguresGit(f.ctx, path) }

func (f files) Links(dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
	return f.toolbox.Links(f.ctx, dirs, globs)
}
