package runcmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// target is the run, request, batch or schedule that suspend, resume or cancel acts on.
type target struct {
	noun, name string
	phase      v1alpha1.RunPhase
	cancelled  bool
	// lacksPersistence is set if pods are running whose work is not on a volume.
	lacksPersistence bool

	cancel  func(ctx context.Context) error
	suspend func(ctx context.Context, suspend bool) error
}

// NewCancel returns the cancel command.
func NewCancel(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return newLifecycleCommand(streams, cluster, "cancel", "cancelled", "End a run, a request or a batch, and keep its outputs so far", func(ctx context.Context, t target) error {
		if t.phase.Final() && t.phase != v1alpha1.RunCancelled {
			return t.alreadyEnded()
		}
		return t.cancel(ctx)
	})
}

// NewSuspend returns the suspend command.
func NewSuspend(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return newSuspendOrResume(streams, cluster, true, "suspend", "suspended", "Stop a run or a batch once its calls under way have ended, or a schedule's starts, until it is resumed")
}

// NewResume returns the resume command.
func NewResume(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return newSuspendOrResume(streams, cluster, false, "resume", "resumed", "Let a suspended run, batch or schedule go on")
}

func newSuspendOrResume(streams terminal.Streams, cluster *cli.Cluster, suspend bool, verb, done, short string) *cobra.Command {
	cmd := newLifecycleCommand(streams, cluster, verb, done, short, func(ctx context.Context, t target) error {
		switch {
		case t.phase.Final():
			return t.alreadyEnded()
		case t.cancelled:
			return fmt.Errorf("the %s %s is being cancelled, and cannot be %s", t.noun, t.name, done)
		case suspend && t.lacksPersistence:
			streams.Notef("warning: with no spec.persistence, a run keeps its pod, and fails if that is lost\n")
		}
		return t.suspend(ctx, suspend)
	})
	cmd.Use = verb + " (RUN | batch/NAME | schedule/NAME)"
	cmd.ValidArgsFunction = cluster.CompleteSuspendable
	cmd.Example += "\n  kubectl gatehouse " + verb + " schedule/nightly"
	return cmd
}

// newLifecycleCommand returns a command that changes one run, batch or schedule.
func newLifecycleCommand(streams terminal.Streams, cluster *cli.Cluster, verb, done, short string, change func(context.Context, target) error) *cobra.Command {
	apply := func(ctx context.Context, kind cli.Resource, t target) error {
		if err := change(ctx, t); err != nil {
			return err
		}
		return streams.Print(kind.Qualify(t.name) + " " + done + "\n")
	}
	return &cobra.Command{
		Use:               verb + " (RUN | batch/NAME)",
		Short:             short,
		Example:           "  kubectl gatehouse " + verb + " release-notes\n  kubectl gatehouse " + verb + " batch/audit",
		Args:              cli.ArgCount(1, 1),
		ValidArgsFunction: cluster.CompleteRunOrBatch,
		RunE: func(cmd *cobra.Command, words []string) error {
			if _, isSchedule := cli.ParseScheduleName(words[0]); isSchedule {
				return cluster.UseSchedule(cmd.Context(), words[0], func(ctx context.Context, kube *client.Client, s *v1alpha1.AgentSchedule) error {
					return apply(ctx, cli.ScheduleResource, scheduleTarget(streams, kube, s))
				})
			}
			if _, isBatch := cli.ParseBatchName(words[0]); isBatch {
				return cluster.UseBatch(cmd.Context(), words[0], func(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
					return apply(ctx, cli.BatchResource, batchTarget(kube, b))
				})
			}
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				found, err := cli.FindToChange(ctx, streams, kube, words[0])
				if err != nil {
					return err
				}
				// Only a run can be suspended.
				if found.Request != nil && verb == "cancel" {
					return apply(ctx, cli.RequestResource, requestTarget(kube, found))
				}
				run, err := found.NeedRun()
				if err != nil {
					return err
				}
				return apply(ctx, cli.RunResource, runTarget(kube, run))
			})
		},
	}
}

func runTarget(kube *client.Client, run *v1alpha1.AgentRun) target {
	return target{
		noun: "run", name: run.Name, phase: run.Status.Phase, cancelled: run.Spec.Cancel,
		lacksPersistence: run.Spec.Persistence == nil && run.Status.StartTime != nil,
		cancel:           func(ctx context.Context) error { return kube.CancelRun(ctx, run) },
		suspend:          func(ctx context.Context, suspend bool) error { return kube.SuspendRun(ctx, run, suspend) },
	}
}

func requestTarget(kube *client.Client, found client.Work) target {
	return target{
		noun: "request", name: found.Request.Name, phase: found.Phase(),
		cancel: func(ctx context.Context) error { return kube.CancelRequest(ctx, found.Request) },
	}
}

func batchTarget(kube *client.Client, b *v1alpha1.AgentBatch) target {
	return target{
		noun: "batch", name: b.Name, phase: b.Status.Phase, cancelled: b.Spec.Cancel,
		lacksPersistence: b.RunTemplate().Spec.Persistence == nil && b.Status.Active > 0,
		cancel:           func(ctx context.Context) error { return kube.CancelBatch(ctx, b) },
		suspend:          func(ctx context.Context, suspend bool) error { return kube.SuspendBatch(ctx, b, suspend) },
	}
}

func scheduleTarget(streams terminal.Streams, kube *client.Client, s *v1alpha1.AgentSchedule) target {
	return target{
		noun: "schedule", name: s.Name,
		cancel: func(context.Context) error {
			return fmt.Errorf("a schedule cannot be cancelled; suspend schedule/%s stops its starts, and cancel takes the runs or batches in its status.active", s.Name)
		},
		suspend: func(ctx context.Context, suspend bool) error {
			if err := kube.SuspendSchedule(ctx, s, suspend); err != nil {
				return err
			}
			if suspend && len(s.Status.Active) > 0 {
				streams.Notef("What it has started goes on: %s\n", strings.Join(s.Status.Active, ", "))
			} else if !suspend && s.Spec.Suspend {
				streams.Notef("If it has missed a start, the latest happens now, unless spec.startingDeadlineSeconds has passed.\n")
			}
			return nil
		},
	}
}

func (t target) alreadyEnded() error {
	return fmt.Errorf("the %s %s has already ended as %s", t.noun, t.name, t.phase)
}
