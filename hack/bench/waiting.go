package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/bench/simulated"
)

const (
	manyRunsCount = 1000
	// idlePeriod lasts as long as three long polls, or one lease.
	idlePeriod = 30 * time.Second
)

var (
	podResource = corev1.SchemeGroupVersion.WithResource("pods")
	runResource = v1alpha1.GroupVersion.WithResource("agentruns")
)

// manyWaiting applies many runs, and then has each of them wait for a person.
func (c cluster) manyWaiting(ctx context.Context) ([]row, error) {
	return c.simulate(ctx, func(s simulation, ctx context.Context) ([]row, error) {
		// The kubelets start late, so that the pods of runs are no busier than the bare ones.
		applied, err := s.timePodCreation(ctx)
		if err != nil {
			return nil, err
		}
		decisions := make(chan time.Time, 1)
		program := func(ctx context.Context, agent *simulated.Agent) error {
			for {
				decided, err := agent.Ask(ctx)
				if err != nil {
					return err
				}
				decisions <- decided
			}
		}
		_, err = s.timeUntil(ctx, manyRunsCount, runResource, metav1.ListOptions{FieldSelector: "status.phase=AwaitingApproval"}, func() error {
			return s.startKubelets(ctx, program)
		})
		if err != nil {
			return nil, err
		}
		meanwhile, err := writesWhileIdle()
		if err != nil {
			return nil, err
		}
		among, err := s.decisionTimes(ctx, "among", decisions)
		if err != nil {
			return nil, err
		}
		if err := s.deleteRuns(ctx); err != nil {
			return nil, err
		}
		alone, err := s.decisionTimes(ctx, "alone", decisions)
		if err != nil {
			return nil, err
		}
		return []row{
			applied,
			medianRow("a decision reaching its agent while 1,000 wait / while one does", among, alone, 2),
			meanwhile.row("API writes in 30 s while 1,000 wait", 0),
		}, s.deleteRuns(ctx)
	})
}

func (s simulation) timePodCreation(ctx context.Context) (row, error) {
	template, err := s.podTemplateOf(ctx, scriptedSpec("short"))
	if err != nil {
		return row{}, err
	}
	placement := simulated.Placement()
	template.Spec.NodeSelector, template.Spec.Tolerations = placement.NodeSelector, placement.Tolerations
	waitForIdleCPU()
	bare, err := s.timeUntil(ctx, manyRunsCount, podResource, metav1.ListOptions{}, func() error {
		return s.applyAll(ctx, manyRunsCount, func(i int) client.Object { return podOf(fmt.Sprint("bare-", i), template) })
	})
	if err != nil {
		return row{}, err
	}
	notTheModel := metav1.ListOptions{LabelSelector: "!app"}
	if err := s.typed.CoreV1().Pods(namespace).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), notTheModel); err != nil {
		return row{}, err
	}
	waitForIdleCPU()
	runs, err := s.timeUntil(ctx, manyRunsCount, podResource, metav1.ListOptions{}, func() error {
		return s.applyAll(ctx, manyRunsCount, func(i int) client.Object { return simulatedRun(fmt.Sprint("waiting-", i)) })
	})
	return durationRow("1,000 runs applied at once until each has a pod / creating 1,000 pods", runs, bare, 3), err
}

func writesWhileIdle() (writeCounts, error) {
	waitForIdleCPU()
	audit, err := openAudit()
	if err != nil {
		return nil, err
	}
	defer audit.close()
	time.Sleep(idlePeriod)
	return audit.countWrites()
}

// decisionTimes creates one more run, approves each of its calls, and times each patch until the run's agent has the decision.
func (s simulation) decisionTimes(ctx context.Context, name string, decisions <-chan time.Time) (times []time.Duration, _ error) {
	changes, err := s.watch(ctx, &v1alpha1.AgentRunList{}, client.MatchingFields{"metadata.name": name})
	if err != nil {
		return nil, err
	}
	defer changes.Stop()
	if err := s.Create(ctx, simulatedRun(name)); err != nil {
		return nil, err
	}
	var last string
	for range approvals {
		run, err := nextMatch(changes, func(r *v1alpha1.AgentRun) bool {
			return r.Status.PendingApproval != "" && r.Status.PendingApproval != last
		})
		if err != nil {
			return nil, err
		}
		last = run.Status.PendingApproval
		sent, err := s.patchWhenIdle(ctx, &v1alpha1.Approval{ObjectMeta: named(last)}, approve)
		if err != nil {
			return nil, err
		}
		select {
		case heard := <-decisions:
			times = append(times, heard.Sub(sent))
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return times, nil
}
