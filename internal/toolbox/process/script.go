package process

import (
	"context"
	"errors"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// Script is a shell command or Python code, with the interpreter that runs it.
type Script struct {
	argv []string
	text string
}

// ShellScript returns the script that runs command in the shell.
func (i Interpreters) ShellScript(command string) Script {
	return Script{argv: []string{i.Shell, sandbox.ScriptPath}, text: i.preamble + command}
}

// PythonScript returns the script that runs code in Python. It uses -c so that imports are looked up in the
// working directory, and not in the script's directory.
func (i Interpreters) PythonScript(code string) Script {
	const launcher = `__file__ = __import__("sys").argv.pop(); exec(compile(open(__file__, "rb").read(), __file__, "exec"))`
	return Script{argv: []string{i.Python, "-c", launcher, sandbox.ScriptPath}, text: code}
}

// Run runs the script until it exits or the timeout passes. An error means that the script did not start, or that ctx ended.
func (s Script) Run(ctx context.Context, box *sandbox.Sandbox, options Options) (toolboxrpc.Result, error) {
	cmd, err := s.command(options)
	if err != nil {
		return toolboxrpc.Result{}, err
	}
	output := headAndTail{keep: toolboxrpc.MaxWhole / 2}
	frames := redrawFilter{out: &output}
	cmd.Output = &frames
	end, err := options.run(ctx, box, cmd)
	if err != nil {
		return toolboxrpc.Result{}, err
	}
	frames.flush()
	result := end.result(endLine(output.shown(shownOutput))+frames.note(), " Raise timeout_seconds if it needs longer.")
	if output.exceeds(shownOutput) {
		result.Whole = output.within(toolboxrpc.MaxWhole)
	}
	return result, nil
}

// Rehearse runs the script as Run would, but with no lasting effect.
func (s Script) Rehearse(ctx context.Context, box *sandbox.Sandbox, options Options) (sandbox.Rehearsal, error) {
	cmd, err := s.command(options)
	if err != nil {
		return sandbox.Rehearsal{}, err
	}
	return options.rehearse(ctx, box, cmd)
}

func (s Script) command(options Options) (sandbox.Command, error) {
	if s.argv[0] == "" {
		return sandbox.Command{}, errors.New("the toolbox image has no interpreter for this tool")
	}
	if strings.ContainsRune(s.text, 0) {
		// Bash drops a NUL, and would then run other words than the gate judged.
		return sandbox.Command{}, errors.New("the script holds a NUL character; write it as an escape such as \\0")
	}
	cmd := options.command(s.argv, nil)
	cmd.Script = s.text
	return cmd, nil
}
