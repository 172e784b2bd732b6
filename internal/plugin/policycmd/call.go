package policycmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

type callCommand struct {
	terminal.Streams
	runFlags
	approve bool
	answer  string
	secrets []string
	output  terminal.Format
}

// callReport is what the command prints.
type callReport struct {
	answer
	Ran     bool   `json:"ran"`
	Result  string `json:"result,omitempty"`
	IsError bool   `json:"isError"`
	// Deps is set if the tool updated them.
	Deps map[string]any `json:"deps,omitzero"`
}

// NewCall returns the command call.
func NewCall(streams terminal.Streams) *cobra.Command {
	c := &callCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:   "call -f FILE --workspace DIR TOOL key=value...",
		Short: "Run one call through the gate, the sandbox and the tool, with no model",
		Long: `Run one call through the gate, the sandbox and the tool, as a run would. It really changes DIR.

The result goes to standard output; the verdict and any updated deps go to standard error.
A tool that starts a process needs Linux and bubblewrap, and uses this machine's programs.
For an MCP tool, its server is first started or reached, to list its tools.

The exit status is 1 if the call is invalid, blocked, not approved or fails, and 2 for a bad policy.`,
		Example: "  kubectl gatehouse call -f policy.yaml --workspace . --deps deps.yaml lookup_stock sku=A-100",
		RunE:    func(cmd *cobra.Command, words []string) error { return c.run(cmd.Context(), words) },
	}
	c.addFlags(cmd, "the directory that the tool works on (required)")
	cmd.Flags().BoolVar(&c.approve, "approve", false, "approve the call, if the policies ask for that")
	cmd.Flags().StringVar(&c.answer, "answer", "", "the `TEXT` with which a person answers a call of ask_user")
	cmd.Flags().StringArrayVar(&c.secrets, "secret", nil, "NAME/KEY=FILE: a file that stands for a key of a Secret that the policy names")
	cli.AddFormatFlag(cmd, &c.output)
	return cmd
}

func (c *callCommand) run(ctx context.Context, words []string) error {
	switch {
	case len(words) == 0:
		return errors.New("name the tool and its arguments, as in: read_file path=README.md")
	case c.workspace == "":
		return errors.New("name the directory that the tool works on with --workspace DIR")
	}
	gate, deps, err := c.load(c.Streams)
	if err != nil {
		return err
	}
	if _, err := parseCall(gate, words); err != nil {
		return err
	}
	if err := c.checkAnswer(gate, words[0]); err != nil {
		return err
	}
	secrets, err := readSecrets(c.secrets)
	if err != nil {
		return err
	}

	// An interrupted call still has placeholders to take out of the workspace.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	d, err := c.newDriver(ctx, gate, deps, secrets)
	if err != nil {
		return err
	}
	report, err := perform(ctx, d, words)
	if err = errors.Join(err, d.close()); err != nil {
		report.IsError, report.Error, err = true, err.Error(), cli.Fail(err)
	}
	return errors.Join(err, c.show(report))
}

// perform makes the call. Its report holds as much as happened before an error.
func perform(ctx context.Context, d *driver, words []string) (callReport, error) {
	report := callReport{answer: answer{Verdict: v1alpha1.ActionBlock, Reason: "the call was not judged"}}
	gate, err := d.selectTool(ctx, words[0])
	if err != nil {
		return report, err
	}
	call, err := parseCall(gate, words)
	if err != nil {
		return report, err
	}
	arguments, err := json.Marshal(call.Args)
	if err != nil {
		return report, fmt.Errorf("encoding the arguments: %w", err)
	}
	result, err := d.Call(ctx, dispatch.Request{ID: "1", Tool: call.Tool, Arguments: string(arguments)})
	if result.Verdict.Action != "" {
		report.answer = answerOf(result.Verdict)
	}
	if result.Ran {
		report.Ran, report.Result = true, wholeOf(d.tool, result.Output)
	}
	if err = cmp.Or(err, failureOf(result)); err == nil && result.Output.DepsPatch != nil {
		report.Deps = d.Deps()
	}
	return report, err
}

// failureOf says why a call did not run or did not succeed, if so.
func failureOf(result dispatch.Result) error {
	action := result.Verdict.Action
	switch {
	case !result.Ran && action == v1alpha1.ActionApprove:
		return errors.New("the call needs approval; add --approve to give it")
	case !result.Ran && action == v1alpha1.ActionBlock:
		return errors.New("the call is blocked")
	case !result.Ran:
		return errors.New(result.Refusal)
	case result.Output.WriteRefused && action != v1alpha1.ActionApprove:
		return errors.New("the tool failed, it seems on a write that the sandbox allows only with approval, or never")
	case result.Output.IsError:
		return errors.New("the tool failed")
	}
	return nil
}

// wholeOf returns all that was kept of a result, as there is no read_turn here to fetch the rest.
func wholeOf(t tool.Tool, result toolboxrpc.Result) string {
	if result.Whole == "" {
		return result.Text
	}
	// Only the text says how a process ended, on its last line.
	ending, whole := result.Text[strings.LastIndex(result.Text, "\n")+1:], strings.TrimSuffix(result.Whole, "\n")
	if t.Server != nil || !strings.HasPrefix(ending, "[") || strings.HasSuffix(whole, ending) {
		return result.Whole
	}
	return whole + "\n" + ending
}

func (c *callCommand) show(report callReport) error {
	if c.output != "" {
		return c.PrintAs(c.output, report, "")
	}
	c.Notef("%s", report.explanation())
	result := report.Result
	if result != "" && !strings.HasSuffix(result, "\n") {
		result += "\n"
	}
	err := c.PrintData(result)
	if report.Deps != nil {
		c.Notef("deps: %s", terminal.JSONLine(report.Deps))
	}
	return err
}
