// Package invoke joins the gate to the toolbox and the proxy. The agent and the command line both go through it, so
// a call that is tried offline is judged and confined exactly as in a run.
package invoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxDeps bounds what custom tools can make of a run's deps, as JSON.
	maxDeps = 4 << 20
	// maxRefusals bounds the refused connections that a result mentions.
	maxRefusals = 5
	// maxShown bounds what the model is shown at once of a page, or of a server's answer.
	maxShown = 48 << 10
)

// Judge gives the verdict on a call, with its paths followed in the toolbox's workspace, and the
// questions that it needs. An error means that the toolbox is gone or ctx has ended, which says
// nothing about the call.
func Judge(ctx context.Context, box *toolboxrpc.Client, gate *policy.Gate, call policy.Call) (policy.Verdict, error) {
	v, err := judge(ctx, box, gate, call)
	if err != nil {
		return v, err
	}
	for _, candidate := range gate.Candidates() {
		// A candidate must not stop a call, even by failing to judge it.
		if would, err := judge(ctx, box, candidate, call); err == nil {
			v.NoteCandidate(candidate, would)
		}
	}
	return v, nil
}

func judge(ctx context.Context, box *toolboxrpc.Client, gate *policy.Gate, call policy.Call) (v policy.Verdict, err error) {
	resolve := box.Resolve
	if t, _ := gate.Tool(call.Tool); t.OnPath {
		resolve = box.ResolveAnyForm // The tool opens the path that was judged. A process opens the one that was typed.
	}
	call.Resolve = func(path string) (string, bool, error) {
		resolved, resolveErr := resolve(ctx, path)
		err = errors.Join(err, resolveErr)
		return resolved.Path, resolved.Inside, resolveErr
	}
	steering := map[string]bool{}
	call.SteersGit = func(path string) bool {
		if _, known := steering[path]; !known {
			steers, steersErr := box.SteersGit(ctx, path)
			steering[path], err = steers, errors.Join(err, steersErr)
		}
		return steering[path]
	}
	if t, _ := gate.Tool(call.Tool); t.OnPath || t.Name == tool.RunCommand {
		links := func(dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
			if !t.OnPath {
				globs = nil // a redirect only writes
			}
			return box.Links(ctx, dirs, globs)
		}
		if call.Links, err = links(gate.Protected()); err != nil {
			return v, err
		}
		call.AuditLinks, _ = links(gate.ProtectedInAudit()) // a guardrail in Audit must not stop a call
	}
	v = gate.JudgeForRun(call)
	return v, err
}

// Runner runs the calls of one run.
type Runner struct {
	Toolbox *toolboxrpc.Client
	Network Network
	// Servers may be nil while the gate has no MCP tools.
	Servers *Servers
}

// Job is a call that may run: its arguments are valid, and all the questions of its verdict are approved.
type Job struct {
	Gate    *policy.Gate
	Call    policy.Call
	Verdict policy.Verdict
	// Expect is the fingerprint of the file that a person was shown, if any.
	Expect string
	// Current returns the gate that judges connections now, or nil while there is none.
	Current func() *policy.Gate
	// Record is told of each connection.
	Record func(egress.Connection)
}

// Run runs a job. A tool's own failure is a Result; an error means that the toolbox is gone or ctx has ended.
func (r Runner) Run(ctx context.Context, job Job) (toolboxrpc.Result, error) {
	if job.Call.Tool == tool.FetchURL {
		return r.Network.fetch(ctx, job)
	}
	t, _ := job.Gate.Tool(job.Call.Tool)
	if t.Server != nil {
		if job.Gate.GlobRules(nil) != nil {
			// A new match that a server's program has made is set aside when it stops.
			defer r.Servers.stopOutdated(ctx, job.Gate)
		}
		return r.Servers.call(ctx, job, t)
	}
	request, err := Request(job.Gate, job.Call, job.Verdict)
	if err != nil {
		return toolboxrpc.Result{}, err
	}
	request.Expect = job.Expect
	if err := r.stopServersFor(ctx, job, t); err != nil {
		return toolboxrpc.Result{}, err
	}
	if r.Servers != nil && t.StartsProcess() && (len(request.Hidden) > 0 || request.Rules != nil) {
		defer r.Servers.stopOutdated(ctx, job.Gate)
	}
	if t.OnPath {
		dirs, globs := job.Gate.Protected()
		if job.Call.Links, err = r.Toolbox.Links(ctx, dirs, globs); err != nil {
			return toolboxrpc.Result{}, err
		}
		request.Follow = AllowsOn(job.Gate, job.Call)
	}
	if !t.StartsProcess() || !HasProxy(job.Gate) {
		return r.Toolbox.Call(ctx, request, job.Gate.Visible(job.Call, job.Verdict.Path))
	}

	// Of a refused tunnel, curl and git show only the status code.
	var refusals []string
	record := job.Record
	job.Record = func(made egress.Connection) {
		note := "\n[The proxy made no connection: " + text.Line(made.Refused, 400) + "]"
		if record(made); made.Refused != "" && len(refusals) < maxRefusals && !slices.Contains(refusals, note) {
			refusals = append(refusals, note)
		}
	}
	var stop func()
	if request.Proxy, stop, err = r.Network.Serve(ctx, r.Network.session(job)); err != nil {
		return toolboxrpc.Result{}, err
	}
	result, err := r.Toolbox.Call(ctx, request, nil)
	stop()
	result.Text += strings.Join(refusals, "")
	return result, err
}

// AllowsOn returns the test for the resolved paths on which the gate allows, unasked, both a file tool's call and read_file.
func AllowsOn(gate *policy.Gate, call policy.Call) func(path string) bool {
	return func(path string) bool {
		moved, read := call, call
		moved.Args = tool.Args{}
		maps.Copy(moved.Args, call.Args)
		moved.Args[tool.PathArg] = "./" + path
		read.Tool, read.Args = tool.ReadFile, tool.Args{tool.PathArg: "./" + path}
		return gate.Judge(moved).Action == v1alpha1.ActionAllow && gate.Judge(read).Action == v1alpha1.ActionAllow
	}
}

// resultOf shows the start of a long text, and keeps more of it for read_turn.
func resultOf(whole string, isError bool) toolboxrpc.Result {
	whole = strings.ToValidUTF8(strings.ReplaceAll(whole, "\x00", "\uFFFD"), "\uFFFD")
	if len(whole) <= maxShown {
		return toolboxrpc.Result{Text: whole, IsError: isError}
	}
	const notice = 64 // text.Cut adds less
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
		request.GuardGit, request.Alone, request.BesideGit = !request.Approved, v.Alone, v.BesideGit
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

// PatchDeps returns deps as a JSON merge patch leaves them. It does not change its argument.
func PatchDeps(deps map[string]any, patch []byte) (map[string]any, error) {
	merged, err := json.Marshal(orEmpty(deps))
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, patch)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("updating deps: %w", err)
	case len(merged) > maxDeps:
		return nil, fmt.Errorf("updating deps: they would have %d bytes; at most %d are kept", len(merged), maxDeps)
	}
	return tool.ParseArgs(merged)
}

func orEmpty(object map[string]any) map[string]any {
	if object == nil {
		return map[string]any{}
	}
	return object
}
