package main

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/hack/bench/simulated"
)

// manyRuns times runs that are applied at once until all have succeeded. It leaves them in the cluster.
func (c cluster) manyRuns(ctx context.Context) ([]row, error) {
	return c.simulate(ctx, func(s simulation, ctx context.Context) ([]row, error) {
		if err := s.startKubelets(ctx, func(context.Context, *simulated.Agent) error { return nil }); err != nil {
			return nil, err
		}
		few, err := s.timeRuns(ctx, manyRunsCount)
		if err != nil {
			return nil, err
		}
		many, err := s.timeRuns(ctx, 10*manyRunsCount)
		if err != nil {
			return nil, err
		}
		peak, err := s.managerPeak(ctx)
		return []row{
			durationRow("10,000 runs, apply to Finished / 1,000 runs", many, few, 11),
			absoluteRow("the manager's peak, resident, with 11,000 runs", peak, megabytes, 250),
		}, err
	})
}

func (s simulation) timeRuns(ctx context.Context, count int) (time.Duration, error) {
	waitForIdleCPU()
	took, err := s.timeUntil(ctx, count, runResource, metav1.ListOptions{FieldSelector: "status.phase=Succeeded"}, func() error {
		return s.applyAll(ctx, count, func(i int) client.Object { return simulatedRun(fmt.Sprintf("of-%d-%d", count, i)) })
	})
	if err != nil {
		return 0, err
	}
	return took, s.deleteAndWait(ctx)
}
