package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

const (
	depsPatchVariable = "GATEHOUSE_DEPS_PATCH"
	depsPatchFile     = "deps-patch.json"
)

// Custom is the program of a custom tool, with its standard input.
type Custom struct {
	Command []string
	Input   []byte
}

// Run runs the program until it exits or the timeout passes. An error means that the program did not start, or that ctx ended.
func (c Custom) Run(ctx context.Context, box *sandbox.Sandbox, options Options) (toolboxrpc.Result, error) {
	cmd, err := c.command(box, options)
	if err != nil {
		return toolboxrpc.Result{}, err
	}
	defer cmd.Outbox.Discard()
	stdout, stderr := headAndTail{keep: toolboxrpc.MaxWhole / 2}, headAndTail{keep: toolboxrpc.MaxWhole / 2}
	cmd.Output, cmd.Errors = &stdout, &stderr
	end, err := options.run(ctx, box, cmd)
	if err != nil {
		return toolboxrpc.Result{}, err
	}
	if end.failed() {
		result := end.result(endLine(stdout.shown(shownResult))+endLine(stderr.shown(shownErrors)), "")
		if stdout.exceeds(shownResult) || stderr.exceeds(shownErrors) {
			result.Whole = joined(&stdout, &stderr)
		}
		return result, nil
	}
	result := toolboxrpc.Result{Text: stdout.shown(shownResult)}
	if stdout.exceeds(shownResult) {
		result.Whole = stdout.within(toolboxrpc.MaxWhole)
	}
	patch, err := cmd.Outbox.Read(depsPatchFile, toolboxrpc.MaxDepsPatch+1)
	if err == nil {
		err = toolboxrpc.CheckDepsPatch(patch)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		result.Text = fmt.Sprintf("%s[The tool ran, but deps are unchanged. $%s: %v.]", endLine(result.Text), depsPatchVariable, err)
		result.IsError = true
		return result, nil
	}
	result.Text, result.DepsPatch = cmp.Or(result.Text, "[No output.]"), patch
	return result, nil
}

// Rehearse runs the program as Run would, but with no lasting effect. Its patch of deps is not read.
func (c Custom) Rehearse(ctx context.Context, box *sandbox.Sandbox, options Options) (sandbox.Rehearsal, error) {
	cmd, err := c.command(box, options)
	if err != nil {
		return sandbox.Rehearsal{}, err
	}
	defer cmd.Outbox.Discard()
	return options.rehearse(ctx, box, cmd)
}

// joined returns both streams in at most MaxWhole bytes. Each stream gets half, plus what the other does not use.
func joined(stdout, stderr *headAndTail) string {
	errs := stderr.within(max(toolboxrpc.MaxWhole/2, toolboxrpc.MaxWhole-len(stdout.String())-1))
	return endLine(stdout.within(toolboxrpc.MaxWhole-len(errs)-1)) + errs
}

// command returns a command with a new Outbox, which the caller must discard.
func (c Custom) command(box *sandbox.Sandbox, options Options) (cmd sandbox.Command, err error) {
	if len(c.Command) == 0 {
		return sandbox.Command{}, errors.New("the tool has no command; give it one in the policy")
	}
	cmd = options.command(c.Command, map[string]string{depsPatchVariable: sandbox.OutboxPath + "/" + depsPatchFile})
	if len(c.Input) > 0 {
		cmd.Input = bytes.NewReader(c.Input)
	}
	cmd.Outbox, err = box.NewOutbox()
	return cmd, err
}
