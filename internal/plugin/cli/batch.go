package cli

import (
	"context"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// UseBatch is Use for a command whose argument names a batch. It fetches the batch first.
func (c *Cluster) UseBatch(ctx context.Context, word string, work func(context.Context, *client.Client, *v1alpha1.AgentBatch) error) error {
	name, _ := ParseBatchName(word)
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q names no batch; write batch/NAME", word)
	}
	return c.Use(ctx, func(ctx context.Context, kube *client.Client) error {
		b, err := kube.Batch(ctx, name)
		if err != nil {
			return err
		}
		return work(ctx, kube, b)
	})
}

// BatchResults returns a result for each item. If the items of a started batch can no longer be read, it warns and
// returns results without names.
func BatchResults(ctx context.Context, streams terminal.Streams, kube *client.Client, b *v1alpha1.AgentBatch) ([]batchresult.Result, error) {
	items, err := kube.ItemsOrBlanks(ctx, b, func(err error) { streams.Notef("warning: the items go without their names: %v\n", err) })
	if err != nil {
		return nil, err
	}
	runs, err := kube.BatchRuns(ctx, b)
	if err != nil {
		return nil, err
	}
	return batchresult.Of(b, items, runs)
}
