package policycmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/repository"
)

type callCommand struct {
	terminal.Streams
	runFlags
	approve bool
	secrets []string
	output  terminal.Format
}

// callReport is all that came of a call.
type callReport struct {
	answer
	Ran     bool   `json:"ran"`
	Result  string `json:"result,omitempty"`
	IsError bool   `json:"isError"`
	// Deps is set if the tool updated them.
	Deps map[string]any `json:"deps,omitzero"`
}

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
	secrets, err := readSecrets(c.secrets)
	if err != nil {
		return err
	}

	// An interrupted call still has placeholders to take out of the workspace.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	runner, closeRunner, err := c.startRunner(ctx, gate, secrets)
	if err != nil {
		return err
	}
	report, err := c.perform(ctx, runner, gate, words, deps)
	closeRunner()
	if err != nil {
		report.IsError, report.Error, err = true, err.Error(), cli.Fail(err)
	}
	return errors.Join(err, c.show(report))
}

// perform takes the steps of a run. Its report holds as much as happened before an error.
func (c *callCommand) perform(ctx context.Context, runner invoke.Runner, gate *policy.Gate, words []string, deps map[string]any) (report callReport, err error) {
	report.answer = answer{Verdict: v1alpha1.ActionBlock, Reason: "the call was not judged"}
	if gate, err = withServerOf(ctx, runner, gate, words[0]); err != nil {
		return report, err
	}
	call, err := parseCall(gate, words)
	if err != nil {
		return report, err
	}
	call.Deps = deps
	t, exists := gate.Tool(call.Tool)
	if exists {
		if call.Args, err = t.Prepare(call.Args); err != nil {
			return report, err
		}
	}
	verdict, err := invoke.Judge(ctx, runner.Toolbox, gate, call)
	if err != nil {
		return report, err
	}
	report.answer = answerOf(verdict)
	asks := verdict.Action == v1alpha1.ActionApprove
	switch {
	case asks && !c.approve:
		return report, errors.New("the call needs approval; add --approve to give it")
	case !asks && verdict.Action != v1alpha1.ActionAllow:
		return report, errors.New("the call is blocked")
	}
	if err := checkRunnable(ctx, runner.Toolbox, t); err != nil {
		return report, err
	}
	if t.StartsProcess() {
		env, restoreGit := repository.PassOver(ctx, runner.Toolbox, repository.Restrictions{Hidden: gate.Hidden(), Regions: gate.Regions(true), Rules: gate.GlobRules(nil)})
		defer func() { err = errors.Join(err, restoreGit()) }()
		if err := configure(ctx, runner, env); err != nil {
			return report, err
		}
	}
	result, err := runner.Run(ctx, invoke.Job{Gate: gate, Call: call, Verdict: verdict, Current: runner.Servers.Current, Record: runner.Servers.Record})
	if err != nil {
		return report, err
	}
	report.Ran, report.Result = true, wholeOf(t, result)
	switch {
	case result.WriteRefused && !asks:
		err = errors.New("the tool failed, it seems on a write that the sandbox allows only with approval, or never")
	case result.IsError:
		err = errors.New("the tool failed")
	case result.DepsPatch != nil:
		report.Deps, err = invoke.PatchDeps(call.Deps, result.DepsPatch)
	}
	return report, err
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

// checkRunnable says why a tool cannot run on this machine, if so.
func checkRunnable(ctx context.Context, box *toolboxrpc.Client, t tool.Tool) error {
	switch {
	case t.Name == tool.SearchHistory || t.Name == tool.ReadTurn:
		return fmt.Errorf("%s reads a run's conversation, and there is none here; use check to see its verdict", t.Name)
	case !t.StartsProcess():
		return nil
	case runtime.GOOS != "linux":
		return fmt.Errorf("%s starts a process, and processes need Linux; run this in a Linux machine or container, or use check", t.Name)
	}
	if err := box.Probe(ctx); err != nil {
		return fmt.Errorf("%w (call uses this machine as both node and toolbox image)", err)
	}
	return nil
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
