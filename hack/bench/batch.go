package main

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	batchSize        = 100
	batchParallelism = 20
	batchRounds      = 3
)

// batchSpeed alternates between a batch of short runs and an Indexed Job. The Job's pods have the runs' pod spec, and run true.
func (c cluster) batchSpeed(ctx context.Context) ([]row, error) {
	template, err := c.podTemplateOf(ctx, scriptedSpec("short"))
	if err != nil {
		return nil, err
	}
	indexed := batchv1.JobSpec{
		Template: withCommand(template, "true"), CompletionMode: new(batchv1.IndexedCompletion),
		Completions: new(int32(batchSize)), Parallelism: new(int32(batchParallelism)),
	}
	var batches, jobs []time.Duration
	for i := range batchRounds {
		name := fmt.Sprint("batch-", i)
		waitForIdleCPU()
		job, err := c.jobTime(ctx, name, indexed)
		if err != nil {
			return nil, err
		}
		waitForIdleCPU()
		batch, err := c.batchTime(ctx, name)
		if err != nil {
			return nil, err
		}
		batches, jobs = append(batches, batch), append(jobs, job)
	}
	return []row{medianRow("a batch of 100 runs, 20 at a time / an Indexed Job", batches, jobs, 1)}, nil
}

func (c cluster) batchTime(ctx context.Context, name string) (time.Duration, error) {
	batch := &v1alpha1.AgentBatch{ObjectMeta: named(name)}
	batch.Spec.Template.Spec, batch.Spec.Parallelism = scriptedSpec("short"), batchParallelism
	batch.Spec.Template.Spec.Prompt = "Item {{ item.name }}."
	for i := range batchSize {
		batch.Spec.Items = append(batch.Spec.Items, v1alpha1.BatchItem{"name": fmt.Sprint(i)})
	}
	batch, sent, err := createAndWait(ctx, c, &v1alpha1.AgentBatchList{}, batch, func(b *v1alpha1.AgentBatch) bool { return b.Status.Phase.Final() })
	took := time.Since(sent)
	if err != nil {
		return 0, err
	}
	if batch.Status.Succeeded != batchSize {
		return 0, fmt.Errorf("only %d items of the batch %s succeeded", batch.Status.Succeeded, name)
	}
	return took, c.deleteAndWait(ctx, batch)
}
