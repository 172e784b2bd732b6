// Package invoke joins the gate to the toolbox. The agent and the command line both go through it, so
// a call that is tried offline is judged and confined exactly as in a run.
package invoke

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
)

// maxDeps bounds what custom tools can make of a run's deps, as JSON.
const maxDeps = 4 << 20

// Judge gives the verdict on a call, with its paths followed in the toolbox's workspace, and the
// questions that it needs. An error means that the toolbox is gone or ctx has ended, which says
// nothing about the call.
func Judge(ctx context.Context, box *toolbox.Client, gate *policy.Gate, call policy.Call) (v policy.Verdict, err error) {
	call.Resolve = func(path string) (string, bool, error) {
		resolved, resolveErr := box.Resolve(ctx, path)
		err = errors.Join(err, resolveErr)
		return resolved.Path, resolved.Inside, resolveErr
	}
	v = gate.JudgeForRun(call)
	return v, err
}

// Run runs a call that has its verdict, and valid arguments. With approved set, the verdict's
// questions count as approved, and the sandbox is wider.
func Run(ctx context.Context, box *toolbox.Client, gate *policy.Gate, call policy.Call, v policy.Verdict, approved bool) (toolbox.Result, error) {
	if !approved {
		v.Questions = nil
	}
	request, err := Request(gate, call, v)
	if err != nil {
		return toolbox.Result{}, err
	}
	return box.Call(ctx, request, gate.Visible(call, v.Path))
}

// Request returns what the toolbox is to do for a call, once all the questions of its verdict are approved.
func Request(gate *policy.Gate, call policy.Call, v policy.Verdict) (toolbox.Call, error) {
	t, exists := gate.Tool(call.Tool)
	if !exists {
		return toolbox.Call{}, fmt.Errorf("there is no tool %q", call.Tool)
	}
	request := toolbox.Call{Tool: t.Name, Args: call.Args, Path: v.Path}
	if t.StartsProcess() {
		request.Regions, request.Hidden, request.Approved = gate.RegionsAfter(v.Questions), gate.Hidden(), len(v.Questions) > 0
	}
	if t.Program != nil {
		input, err := json.Marshal(map[string]any{"args": orEmpty(call.Args), "deps": orEmpty(call.Deps)})
		if err != nil {
			return toolbox.Call{}, fmt.Errorf("encoding the input of %s: %w", t.Name, err)
		}
		request.Args, request.Program = nil, &toolbox.Program{Command: t.Program.Command, Input: append(input, '\n'), Timeout: t.Program.Timeout}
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
