package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/kube"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/provider"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

// briefLines is how much of a long argument or result run shows. logs shows all.
const briefLines = 10

// The values of --dry-run.
const (
	dryRunNone   = "none"
	dryRunClient = "client"
	dryRunServer = "server"
)

func checkDryRun(value string) error {
	if value != dryRunNone && value != dryRunClient && value != dryRunServer {
		return fmt.Errorf("--dry-run is %q; use client, server or none", value)
	}
	return nil
}

type runCommand struct {
	console
	cluster *cluster
	spec    specFlags
	detach  bool
	dryRun  string
	output  objectFormat
}

func newRun(term console, cluster *cluster) *cobra.Command {
	c := &runCommand{console: term, cluster: cluster}
	cmd := &cobra.Command{
		Use:   `run "PROMPT" --model PROVIDER:MODEL`,
		Short: "Start a run, follow it, and print its answer",
		Long: `Start a run, follow it, and print its answer. The prompt - is read from standard input.

The transcript goes to standard error, and the answer alone to standard output. At a terminal you are
asked about each Approval that you may decide. Ctrl-C detaches, and the run goes on.

The exit status is 0 if the run succeeded, 1 if it did not, and 130 if you detached.`,
		Example: `  kubectl gatehouse run "Summarise changes.txt into out/NOTES.md" --file changes.txt \
    --model ` + provider.ExampleOpenAI + ` --api-key-secret llm --policy secure-assistant`,
		Args:              takes(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, words []string) error { return c.run(cmd, words[0]) },
	}
	c.spec.addFlags(cmd)
	cmd.Flags().BoolVarP(&c.detach, "detach", "d", false, "print the run's name, and do not follow it")
	cmd.Flags().StringVar(&c.dryRun, "dry-run", dryRunNone, "create nothing: client needs no cluster, and server has the run admitted")
	completeChoices(cmd, "dry-run", dryRunNone, dryRunClient, dryRunServer)
	c.output.addFlag(cmd, "print the run as json, yaml or name, instead of its answer")
	return cmd
}

func (c *runCommand) run(cmd *cobra.Command, prompt string) error {
	if err := checkDryRun(c.dryRun); err != nil {
		return err
	}
	run, err := c.spec.build(cmd, c.console, prompt)
	if err != nil {
		return err
	}
	// A manifest names a namespace only if asked to, so that it can be applied anywhere.
	run.Namespace = *c.cluster.flags.Namespace
	if c.dryRun == dryRunClient {
		return c.printRun(run)
	}
	return c.cluster.use(cmd.Context(), func(ctx context.Context, client *kube.Client) error {
		client.Warn = c.warn
		created, err := client.CreateRun(ctx, run, c.dryRun == dryRunServer)
		switch {
		case err != nil:
			return err
		case c.detach || c.dryRun == dryRunServer:
			return c.printRun(created)
		}
		return c.follow(ctx, client, created)
	})
}

func (c *runCommand) printRun(run *v1alpha1.AgentRun) error {
	plain := runResource.qualify(run.Name)
	if c.dryRun != dryRunNone && c.output.format == "" {
		plain += " created (dry run)"
	}
	return c.printAs(c.output.format, printableRun(*run), plain+"\n")
}

func (c *runCommand) follow(ctx context.Context, client *kube.Client, run *v1alpha1.AgentRun) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	c.notef("%s created\n", runResource.qualify(run.Name))

	t := transcript{screen: screenOf(c.ErrOut), most: briefLines}
	asker := &asker{console: c.console, cluster: c.cluster, client: client, keyboard: keyboardOf(c.console)}
	var answer string
	f := follower{
		client: client, status: t.screen, attend: asker.attend,
		show: func(e journal.Entry) error {
			switch {
			case e.Type == journal.End: // The run's status has the last word.
				return nil
			case e.Type == journal.Turn && len(e.Calls) == 0 && !e.Truncated:
				answer = e.Text
				return nil
			case e.Type == journal.Result && e.Reason == journal.NotDone: // An earlier answer did not count.
				answer = e.Text
				return nil
			}
			return t.write(t.render(e))
		},
		noJournal: func(err error) error {
			c.notef("warning: the transcript is incomplete: %s\n", text.Line(err.Error(), maxField))
			return nil
		},
	}
	ended, err := f.follow(ctx, run)
	if err == nil {
		return c.finish(t, ended, answer)
	}
	if errors.Is(err, kube.ErrDeleted) {
		return err
	}
	c.notef("\nDetached. The run goes on.\n  Follow it:  %s\n  Cancel it:  %s\n",
		c.cluster.commandLine(run.Namespace, "logs", "-f", run.Name), c.cluster.commandLine(run.Namespace, "cancel", run.Name))
	if ctx.Err() != nil {
		return errDetached
	}
	return err
}

// finish prints the result of a run that has ended. logged is its answer as the journal had it.
func (c *runCommand) finish(t transcript, run *v1alpha1.AgentRun, logged string) error {
	state := runstatus.Of(run)
	_ = t.write(t.totals(run)) // The answer matters more.
	var unsuccessful error
	if state.Phase != v1alpha1.RunSucceeded {
		unsuccessful = fmt.Errorf("the run %s ended as %s (%s): %s", run.Name, state.Phase, state.Reason, text.Line(state.Message, maxField))
	}
	if c.output.format != "" {
		return errors.Join(unsuccessful, c.printRun(run))
	}
	// The status cuts a long answer, and so may a stored journal.
	answer := run.Status.Output
	if len(logged) > len(answer) {
		answer = logged
	}
	if answer != "" && !strings.HasSuffix(answer, "\n") {
		answer += "\n"
	}
	return errors.Join(unsuccessful, c.printData(answer))
}
