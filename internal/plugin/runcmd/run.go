// Package runcmd implements the commands that start and control runs: run, rerun, suspend, resume and cancel.
package runcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/plugin/approvalcmd"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/follow"
	"gatehouse.dev/gatehouse/internal/plugin/render"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// briefLines is how many lines of an argument or a result the run command shows. The logs command shows all.
const briefLines = 10

type runCommand struct {
	terminal.Streams
	cluster *cli.Cluster
	spec    SpecFlags
	detach  bool
	dryRun  string
	output  cli.ObjectFormat
}

// NewRun returns the run command.
func NewRun(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &runCommand{Streams: streams, cluster: cluster}
	cmd := &cobra.Command{
		Use:   `run ("PROMPT" --model PROVIDER:MODEL | -f FILE | --template NAME)`,
		Short: "Start a run, follow it, and print its answer",
		Long: `Start a run, follow it, and print its answer. The prompt - is read from standard input.
With -f the run is that of a manifest, and a prompt or a flag replaces the field that it sets.

With --template it creates an AgentRequest, which needs only the role gatehouse-requester. The template describes the run,
and you give its parameters. If a request of that --name and template exists, it is followed, and nothing new starts.

The transcript goes to standard error, and the answer alone to standard output. At a terminal you are
asked about each Approval that you may decide. Ctrl-C detaches, and the run goes on.

The exit status is 0 if the run succeeded, 1 if it did not, and 130 if you detached.`,
		Example: `  kubectl gatehouse run "Summarise changes.txt into out/NOTES.md" --file changes.txt \
    --model ` + provider.ExampleOpenAI + ` --api-key-secret llm --policy secure-assistant
  kubectl gatehouse run -f fix.yaml --git https://git.example.com/team/api.git --image golang:1.26 --verify "go test ./..."
  kubectl gatehouse run --template fix --param repo=api --param-env task=ISSUE_BODY --name issue-42`,
		Args:              c.spec.Args,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, words []string) error { return c.run(cmd, words) },
	}
	c.spec.AddFlags(cmd, "run")
	c.spec.AddTemplateFlags(cmd, cluster)
	c.addStartFlags(cmd, "create nothing: client needs no cluster but to read a template, and server has the run admitted")
	return cmd
}

// addStartFlags adds the flags that run and rerun share.
func (c *runCommand) addStartFlags(cmd *cobra.Command, dryRunUsage string) {
	cmd.Flags().BoolVarP(&c.detach, "detach", "d", false, "print the run's name, and do not follow it")
	cmd.Flags().StringVar(&c.dryRun, "dry-run", cli.DryRunNone, dryRunUsage)
	cli.CompleteChoices(cmd, "dry-run", cli.DryRunNone, cli.DryRunClient, cli.DryRunServer)
	c.output.AddFlag(cmd, "print the run, or its request, as json, yaml or name, instead of its answer")
}

func (c *runCommand) run(cmd *cobra.Command, words []string) error {
	if err := cli.CheckDryRun(c.dryRun); err != nil {
		return err
	}
	if c.spec.template.name != "" {
		return c.runTemplate(cmd)
	}
	run, err := c.spec.BuildRun(cmd, c.Streams, words)
	if err != nil {
		return err
	}
	if err := c.cluster.SetNamespace(&run.ObjectMeta); err != nil {
		return err
	}
	if c.dryRun == cli.DryRunClient {
		return c.printRun(run)
	}
	return c.cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
		return c.start(ctx, kube, run)
	})
}

// start creates a run, and follows it unless a flag says otherwise.
func (c *runCommand) start(ctx context.Context, kube *client.Client, run *v1alpha1.AgentRun) error {
	kube.Warn = c.Warn
	created, err := kube.CreateRun(ctx, run, c.dryRun == cli.DryRunServer)
	switch {
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%w; to start another run, give a --name", err)
	case client.LacksRight(err):
		return fmt.Errorf("%w\nWith the role gatehouse-requester, use run --template NAME. List the templates with: %s",
			err, c.cluster.CommandLine(kube.Namespace, "templates"))
	case err != nil:
		return err
	case c.detach || c.dryRun == cli.DryRunServer:
		return c.printRun(created)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	c.Notef("%s created\n", cli.RunResource.Qualify(created.Name))
	return c.follow(ctx, kube, client.Work{Run: created})
}

func (c *runCommand) printRun(run *v1alpha1.AgentRun) error {
	plain := cli.RunResource.Qualify(run.Name)
	if c.dryRun != cli.DryRunNone && c.output.Format == "" {
		plain += " created (dry run)"
	}
	return c.PrintAs(c.output.Format, cli.PrintableRun(*run), plain+"\n")
}

// follow shows a run until it ends, or until Ctrl-C ends ctx.
func (c *runCommand) follow(ctx context.Context, kube *client.Client, work client.Work) error {
	t := render.Transcript{Screen: terminal.ScreenOf(c.ErrOut), MaxLines: briefLines}
	prompter := &approvalcmd.Prompter{Streams: c.Streams, Cluster: c.cluster, Client: kube, Keyboard: terminal.KeyboardOf(c.Streams)}
	var answer string
	f := follow.Follower{
		Client: kube, Status: t.Screen, OnApproval: prompter.Handle, HasTTL: work.HasTTL(),
		Show: func(e journal.Entry) error {
			switch {
			case e.Type == journal.End: // finish prints the end, from the run's status.
				return nil
			case e.Type == journal.Turn && len(e.Calls) == 0 && !e.Truncated && e.Reason != journal.Aside:
				answer = e.Text
				return nil
			case e.Type == journal.Result && e.Reason == journal.NotDone: // This reason replaces any earlier answer.
				answer = e.Text
				return nil
			}
			return t.Print(transcript.Of(e)...)
		},
		OnJournalError: func(err error) error {
			c.Notef("warning: the transcript is incomplete: %s\n", text.Line(err.Error(), terminal.MaxField))
			return nil
		},
	}
	ended, err := f.Follow(ctx, work.Run)
	if err == nil {
		return c.finish(t, ended, work.Request, answer)
	}
	if errors.Is(err, client.ErrDeleted) {
		return err
	}
	return c.detached(ctx, work.Run.Namespace, work.Run.Name, err)
}

// detached says how to get back to a run, after err has ended following it.
func (c *runCommand) detached(ctx context.Context, namespace, name string, err error) error {
	c.Notef("\nDetached. The run goes on.\n  Follow it:  %s\n  Cancel it:  %s\n",
		c.cluster.CommandLine(namespace, "logs", "-f", name), c.cluster.CommandLine(namespace, "cancel", name))
	if ctx.Err() != nil {
		return cli.ErrDetached
	}
	return err
}

// finish prints the result of a run that has ended. request may be nil. logged is the answer as the journal recorded it.
func (c *runCommand) finish(t render.Transcript, run *v1alpha1.AgentRun, request *v1alpha1.AgentRequest, logged string) error {
	state := runstatus.Of(run)
	_ = t.Print(append(transcript.PullRequest(run), transcript.Totals(run))...) // Print the answer even if standard error fails.
	var unsuccessful error
	if state.Phase != v1alpha1.RunSucceeded {
		unsuccessful = fmt.Errorf("the run %s ended as %s (%s): %s", run.Name, state.Phase, state.Reason, text.Line(state.Message, terminal.MaxField))
	}
	if c.output.Format != "" && request != nil {
		return errors.Join(unsuccessful, c.printRequest(withResult(request, run), true))
	}
	if c.output.Format != "" {
		return errors.Join(unsuccessful, c.printRun(run))
	}
	// Both the status and a stored journal may truncate a long answer, so take the longer copy.
	answer := run.Status.Output
	if len(logged) > len(answer) {
		answer = logged
	}
	return errors.Join(unsuccessful, c.printAnswer(answer))
}

func (c *runCommand) printAnswer(answer string) error {
	if answer != "" && !strings.HasSuffix(answer, "\n") {
		answer += "\n"
	}
	return c.PrintData(answer)
}
