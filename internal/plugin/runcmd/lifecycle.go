package runcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// steered is a run or a batch, as the commands that steer it see it.
type steered struct {
	noun, name string
	phase      v1alpha1.RunPhase
	cancelled  bool
	// keepsPods says that there are pods under way whose work is on no volume.
	keepsPods bool

	cancel  func(ctx context.Context, name string) error
	suspend func(ctx context.Context, name string, suspend bool) error
}

func NewCancel(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return steering(streams, cluster, "cancel", "cancelled", "End a run or a batch, and keep its outputs so far", func(ctx context.Context, s steered) error {
		if s.phase.Final() && s.phase != v1alpha1.RunCancelled {
			return s.alreadyEnded()
		}
		return s.cancel(ctx, s.name)
	})
}

func NewSuspend(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return suspension(streams, cluster, true, "suspend", "suspended", "Stop a run or a batch once its calls under way have ended, until it is resumed")
}

func NewResume(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return suspension(streams, cluster, false, "resume", "resumed", "Let a suspended run or batch go on")
}

func suspension(streams terminal.Streams, cluster *cli.Cluster, suspend bool, verb, done, short string) *cobra.Command {
	return steering(streams, cluster, verb, done, short, func(ctx context.Context, s steered) error {
		switch {
		case s.phase.Final():
			return s.alreadyEnded()
		case s.cancelled:
			return fmt.Errorf("the %s %s is being cancelled, and cannot be %s", s.noun, s.name, done)
		case suspend && s.keepsPods:
			streams.Notef("warning: with no spec.persistence, a run keeps its pod, and fails if that is lost\n")
		}
		return s.suspend(ctx, s.name, suspend)
	})
}

// steering returns a command that changes one run or batch.
func steering(streams terminal.Streams, cluster *cli.Cluster, verb, done, short string, change func(context.Context, steered) error) *cobra.Command {
	steer := func(ctx context.Context, kind cli.Resource, s steered) error {
		if err := change(ctx, s); err != nil {
			return err
		}
		return streams.Print(kind.Qualify(s.name) + " " + done + "\n")
	}
	return &cobra.Command{
		Use:               verb + " (RUN | batch/NAME)",
		Short:             short,
		Example:           "  kubectl gatehouse " + verb + " release-notes\n  kubectl gatehouse " + verb + " batch/audit",
		Args:              cli.ArgCount(1, 1),
		ValidArgsFunction: cluster.CompleteRunOrBatch,
		RunE: func(cmd *cobra.Command, words []string) error {
			if _, isBatch := cli.ParseBatchName(words[0]); isBatch {
				return cluster.UseBatch(cmd.Context(), words[0], func(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
					return steer(ctx, cli.BatchResource, steeredBatch(kube, b))
				})
			}
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				run, err := kube.Run(ctx, cli.RunResource.Name(words[0]))
				if err != nil {
					return err
				}
				return steer(ctx, cli.RunResource, steeredRun(kube, run))
			})
		},
	}
}

func steeredRun(kube *client.Client, run *v1alpha1.AgentRun) steered {
	return steered{
		noun: "run", name: run.Name, phase: run.Status.Phase, cancelled: run.Spec.Cancel,
		keepsPods: run.Spec.Persistence == nil && run.Status.StartTime != nil,
		cancel:    kube.Cancel, suspend: kube.Suspend,
	}
}

func steeredBatch(kube *client.Client, b *v1alpha1.AgentBatch) steered {
	return steered{
		noun: "batch", name: b.Name, phase: b.Status.Phase, cancelled: b.Spec.Cancel,
		keepsPods: b.Spec.Template.Spec.Persistence == nil && b.Status.Active > 0,
		cancel:    kube.CancelBatch, suspend: kube.SuspendBatch,
	}
}

func (s steered) alreadyEnded() error {
	return fmt.Errorf("the %s %s has already ended as %s", s.noun, s.name, s.phase)
}
