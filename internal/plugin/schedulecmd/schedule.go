// Package schedulecmd implements the command schedule run.
package schedulecmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/owned"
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

func (c *runCommand) run(ctx context.Context, kube *client.Client, s *v1alpha1.AgentSchedule) error {
	if s.Spec.TemplateRef != nil {
		return c.runTemplate(ctx, kube, s)
	}
	child := build(s)
	if c.dryRun != cli.DryRunClient {
		kube.Warn = c.Warn
		replaced, err := kube.StartChild(ctx, s, child, c.dryRun == cli.DryRunServer)
		c.noteReplaced(replaced)
		if err != nil {
			return err
		}
	}
	if author := s.Annotations[v1alpha1.CreatorAnnotation]; author != "" {
		c.Notef("The template's author is %s. A ban on self-approval holds only for you, as the creator of this start.\n", author)
	}
	c.warnIfSuspended(s)
	end := c.lineEnd()
	if run, isRun := child.(*v1alpha1.AgentRun); isRun {
		return c.PrintAs(c.output.Format, cli.PrintableRun(*run), cli.RunResource.Qualify(run.Name)+end)
	}
	return c.PrintAs(c.output.Format, cli.PrintableBatch(*child.(*v1alpha1.AgentBatch)), cli.BatchResource.Qualify(child.GetName())+end)
}

func (c *runCommand) noteReplaced(names []string) {
	for _, name := range names {
		c.Notef("Cancelled %s, as the schedule has concurrencyPolicy Replace.\n", name)
	}
}

func (c *runCommand) warnIfSuspended(s *v1alpha1.AgentSchedule) {
	if s.Spec.Suspend {
		c.Notef("warning: the schedule stays suspended\n")
	}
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

// build returns the run or the batch that the schedule would create, under a name that no scheduled start has.
func build(s *v1alpha1.AgentSchedule) client.Child {
	metadata := func(template v1alpha1.TemplateMetadata) metav1.ObjectMeta {
		meta := owned.FromTemplate(s, v1alpha1.AgentScheduleKind, s.Name+"-now-"+rand.String(5), template, map[string]string{v1alpha1.ScheduleLabel: s.Name})
		// Admission names the user as the creator, in place of the template's author.
		delete(meta.Annotations, v1alpha1.CreatorAnnotation)
		// Some clusters ask for a right on the schedule's finalizers to set this, which a runner lacks.
		meta.OwnerReferences[0].BlockOwnerDeletion = nil
		return meta
	}
	run, batch := s.Spec.Templates()
	if run != nil {
		return &v1alpha1.AgentRun{ObjectMeta: metadata(run.Metadata), Spec: run.Spec}
	}
	return &v1alpha1.AgentBatch{ObjectMeta: metadata(batch.Metadata), Spec: batch.Spec}
}
