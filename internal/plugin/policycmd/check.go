package policycmd

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	kubejson "sigs.k8s.io/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/check"
	"gatehouse.dev/gatehouse/internal/localtoolbox"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

type checkCommand struct {
	terminal.Streams
	runFlags
	output terminal.Format
}

// NewCheck returns the command check.
func NewCheck(streams terminal.Streams) *cobra.Command {
	c := &checkCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:   "check -f FILE [TOOL key=value...]",
		Short: "Say what the policies would do with a call, and why",
		Long: `Say what the policies would do with a call, and why. Nothing is run.

The files hold one ToolPolicy and any ClusterToolPolicies, which all apply. With no TOOL, each line
of standard input is a call such as {"tool": "run_command", "args": {"command": "ls"}}.

The exit status is 0 whatever the verdicts, 1 after a malformed line, and 2 for a bad policy.`,
		Example: `  kubectl gatehouse check -f policy.yaml run_command command='git -C app push'
  kubectl gatehouse check -f policy.yaml gatehouse.publish paths='["go.mod", ".github/CODEOWNERS"]'
  kubectl gatehouse check -f policy.yaml -f guardrail.yaml -o json < calls.jsonl`,
		RunE: func(cmd *cobra.Command, words []string) error { return c.run(cmd.Context(), words) },
	}
	c.addFlags(cmd, "follow the symbolic links in this directory")
	cli.AddFormatFlag(cmd, &c.output)
	return cmd
}

func (c *checkCommand) run(ctx context.Context, words []string) error {
	if len(words) == 0 && c.stdinUses() > 0 {
		return errors.New("standard input holds the calls when no TOOL is given; name a file in place of -, or give a TOOL")
	}
	gate, deps, err := c.load(c.Streams)
	if err != nil {
		return err
	}
	var files policy.Files
	if c.workspace != "" {
		dir, err := localtoolbox.OpenFiles(ctx, c.workspace)
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		files = dir
	}
	judge := func(call policy.Call) (answer, error) {
		call.Deps = deps
		verdict, err := check.Judge(gate, call, files)
		return answerOf(verdict), err
	}
	if len(words) == 0 {
		return c.answerLines(judge)
	}
	call, err := parseCall(check.GateFor(gate, words[0]), words)
	if err != nil {
		return err
	}
	for _, warning := range check.Warnings(gate, call) {
		c.Notef("warning: %s\n", warning)
	}
	a, err := judge(call)
	if err != nil {
		return err
	}
	return c.PrintAs(c.output, a, a.explanation())
}

// answerLines answers each line before it reads the next, so that another program can converse with it.
func (c *checkCommand) answerLines(judge func(policy.Call) (answer, error)) error {
	lines := bufio.NewReader(text.NewReader(c.In))
	var firstFault error
	for number, more := 1, true; more; number++ {
		line, err := lines.ReadBytes('\n')
		more = err == nil
		if !more && !errors.Is(err, io.EOF) {
			return cli.Fail(fmt.Errorf("reading the calls: %w", err))
		}
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		var a answer
		if call, err := parseLine(line); err == nil {
			if a, err = judge(call); err != nil {
				return err
			}
		} else {
			fault := fmt.Sprintf("line %d is malformed: %s", number, terminal.OneLine(err.Error()))
			a = answer{Verdict: v1alpha1.ActionBlock, Reason: fault, Error: fault, Message: `Write a call as {"tool": "NAME", "args": {...}}, on one line.`}
			if firstFault == nil {
				firstFault = cli.Fail(fmt.Errorf("not every call was judged: %s", fault))
			}
		}
		if err := c.PrintAs(c.output, a, a.summary()); err != nil {
			return err
		}
	}
	return firstFault
}

func parseLine(line []byte) (policy.Call, error) {
	if line[0] != '{' {
		return policy.Call{}, errors.New("it is not a JSON object")
	}
	var fields struct {
		Tool string          `json:"tool"`
		Args json.RawMessage `json:"args"`
	}
	if err := unmarshalStrict(line, &fields); err != nil {
		return policy.Call{}, err
	}
	if fields.Tool == "" {
		return policy.Call{}, errors.New("it names no tool")
	}
	if fields.Args == nil {
		fields.Args = json.RawMessage("{}")
	}
	if err := unmarshalStrict(fields.Args, &tool.Args{}); err != nil {
		return policy.Call{}, fmt.Errorf("args: %w", err)
	}
	args, err := tool.ParseArgs(fields.Args)
	if fields.Tool == tool.Publish && err == nil {
		_, err = policy.ExamplePublication(args)
	}
	return policy.Call{Tool: fields.Tool, Args: args}, err
}

// unmarshalStrict refuses unknown keys and duplicates, of which the caller may act on another than was judged.
func unmarshalStrict(raw []byte, into any) error {
	faults, err := kubejson.UnmarshalStrict(raw, into)
	return errors.Join(append(faults, err)...)
}
