// Package schedulecmd implements the command schedule run.
package schedulecmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// NewSchedule returns the schedule command, with its subcommand.
func NewSchedule(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "schedule",
		Aliases: cli.ScheduleKinds[1:],
		Short:   "Run a schedule now",
		Long: `Run a schedule now.

suspend and resume take a schedule too, as schedule/NAME. kubectl get agentschedules shows its last result.`,
		RunE: func(cmd *cobra.Command, words []string) error {
			if len(words) > 0 {
				return fmt.Errorf("schedule has no command %q; use schedule run NAME, suspend schedule/NAME or resume schedule/NAME", words[0])
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(cluster.AddFlags(newRun(streams, cluster))...)
	return cmd
}

type runCommand struct {
	terminal.Streams
	dryRun string
	output cli.ObjectFormat
}

func newRun(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &runCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:   "run SCHEDULE",
		Short: "Start a schedule's run or batch now",
		Long: `Start a schedule's run or batch now, even if the schedule is suspended. You are its creator.

It counts for the schedule's concurrency policy, history limits and last result. The schedule's times do not change.

For a schedule with a templateRef, it creates an AgentRequest, which the schedule does not count.`,
		Example:           "  kubectl gatehouse schedule run nightly",
		Args:              cli.ArgCount(1, 1),
		ValidArgsFunction: cluster.CompleteName(cli.ScheduleNames("")),
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := cli.CheckDryRun(c.dryRun); err != nil {
				return err
			}
			return cluster.UseSchedule(cmd.Context(), words[0], c.run)
		},
	}
	cmd.Flags().StringVar(&c.dryRun, "dry-run", cli.DryRunNone, "create and cancel nothing: client only reads, and server has the run or batch admitted")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = cli.DryRunClient
	cli.CompleteChoices(cmd, "dry-run", cli.DryRunNone, cli.DryRunClient, cli.DryRunServer)
	c.output.AddFlag(cmd, "print the new run, request or batch as json, yaml or name")
	return cmd
}

func (c *runCommand) run(ctx context.Context, kube *client.Client, s *v1alpha1.AgentSchedule) (err error) {
	start := client.NewStart(s, client.NewStartID())
	if c.dryRun != cli.DryRunClient {
		kube.Warn = c.Warn
		var replaced []string
		start, replaced, err = kube.StartNow(ctx, s, start, c.dryRun == cli.DryRunServer)
		for _, name := range replaced {
			c.Notef("Cancelled %s, as the schedule has concurrencyPolicy Replace.\n", name)
		}
		if err != nil {
			return err
		}
	}
	for _, note := range client.StartNotes(s) {
		c.Notef("%s\n", note)
	}
	name, end := start.GetName(), c.lineEnd()
	switch start := start.(type) {
	case *v1alpha1.AgentRun:
		return c.PrintAs(c.output.Format, cli.PrintableRun(*start), cli.RunResource.Qualify(name)+end)
	case *v1alpha1.AgentRequest:
		return c.PrintAs(c.output.Format, cli.PrintableRequest(*start), cli.RequestResource.Qualify(name)+end)
	}
	return c.PrintAs(c.output.Format, cli.PrintableBatch(*start.(*v1alpha1.AgentBatch)), cli.BatchResource.Qualify(name)+end)
}

// lineEnd returns what follows the new object's name.
func (c *runCommand) lineEnd() string {
	switch {
	case c.output.Format != "":
		return "\n"
	case c.dryRun != cli.DryRunNone:
		return " created (dry run)\n"
	}
	return " created\n"
}
