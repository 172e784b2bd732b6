package plugin

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/kube"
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

func newCancel(term console, cluster *cluster) *cobra.Command {
	return steering(term, cluster, "cancel", "cancelled", "End a run or a batch, and keep its outputs so far", func(ctx context.Context, s steered) error {
		if s.phase.Final() && s.phase != v1alpha1.RunCancelled {
			return s.alreadyEnded()
		}
		return s.cancel(ctx, s.name)
	})
}

func newSuspend(term console, cluster *cluster) *cobra.Command {
	return suspension(term, cluster, true, "suspend", "suspended", "Stop a run or a batch once its calls under way have ended, until it is resumed")
}

func newResume(term console, cluster *cluster) *cobra.Command {
	return suspension(term, cluster, false, "resume", "resumed", "Let a suspended run or batch go on")
}

func suspension(term console, cluster *cluster, suspend bool, verb, done, short string) *cobra.Command {
	return steering(term, cluster, verb, done, short, func(ctx context.Context, s steered) error {
		switch {
		case s.phase.Final():
			return s.alreadyEnded()
		case s.cancelled:
			return fmt.Errorf("the %s %s is being cancelled, and cannot be %s", s.noun, s.name, done)
		case suspend && s.keepsPods:
			term.notef("warning: with no spec.persistence, a run keeps its pod, and fails if that is lost\n")
		}
		return s.suspend(ctx, s.name, suspend)
	})
}

// steering returns a command that changes one run or batch.
func steering(term console, cluster *cluster, verb, done, short string, change func(context.Context, steered) error) *cobra.Command {
	steer := func(ctx context.Context, kind resource, s steered) error {
		if err := change(ctx, s); err != nil {
			return err
		}
		return term.print(kind.qualify(s.name) + " " + done + "\n")
	}
	return &cobra.Command{
		Use:               verb + " (RUN | batch/NAME)",
		Short:             short,
		Example:           "  kubectl gatehouse " + verb + " release-notes\n  kubectl gatehouse " + verb + " batch/audit",
		Args:              takes(1, 1),
		ValidArgsFunction: cluster.completeRunOrBatch,
		RunE: func(cmd *cobra.Command, words []string) error {
			if _, isBatch := batchName(words[0]); isBatch {
				return cluster.useBatch(cmd.Context(), words[0], func(ctx context.Context, client *kube.Client, b *v1alpha1.AgentBatch) error {
					return steer(ctx, batchResource, steeredBatch(client, b))
				})
			}
			return cluster.use(cmd.Context(), func(ctx context.Context, client *kube.Client) error {
				run, err := client.Run(ctx, runResource.name(words[0]))
				if err != nil {
					return err
				}
				return steer(ctx, runResource, steeredRun(client, run))
			})
		},
	}
}

func steeredRun(client *kube.Client, run *v1alpha1.AgentRun) steered {
	return steered{
		noun: "run", name: run.Name, phase: run.Status.Phase, cancelled: run.Spec.Cancel,
		keepsPods: run.Spec.Persistence == nil && run.Status.StartTime != nil,
		cancel:    client.Cancel, suspend: client.Suspend,
	}
}

func steeredBatch(client *kube.Client, b *v1alpha1.AgentBatch) steered {
	return steered{
		noun: "batch", name: b.Name, phase: b.Status.Phase, cancelled: b.Spec.Cancel,
		keepsPods: b.Spec.Template.Spec.Persistence == nil && b.Status.Active > 0,
		cancel:    client.CancelBatch, suspend: client.SuspendBatch,
	}
}

func (s steered) alreadyEnded() error {
	return fmt.Errorf("the %s %s has already ended as %s", s.noun, s.name, s.phase)
}
