package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/client/kube"
)

// batchKinds are the words for a batch that kubectl takes before a slash, and the plugin's own.
var batchKinds = []string{"batch", "batches", "abatch", "agentbatch", "agentbatches"}

func newBatch(term console, cluster *cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "batch",
		Aliases: batchKinds[1:],
		Short:   "Follow a batch, list its results, or run its failed items again",
		Long: `Follow a batch, list its results, or run its failed items again.

cp, suspend, resume and cancel take a batch too, as batch/NAME.`,
		RunE: func(cmd *cobra.Command, words []string) error {
			if len(words) > 0 {
				return fmt.Errorf("batch has no command %q; use progress, results or rerun", words[0])
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(cluster.addFlags(newProgress(term, cluster), newResults(term, cluster), newRerun(term, cluster))...)
	return cmd
}

// batchName reads NAME or KIND/NAME, and reports whether the word says that it is a batch.
func batchName(word string) (name string, isBatch bool) {
	kind, name, hasKind := strings.Cut(word, "/")
	if !hasKind || !slices.Contains(batchKinds, strings.TrimSuffix(strings.ToLower(kind), "."+v1alpha1.GroupVersion.Group)) {
		return word, false
	}
	return name, true
}

// useBatch does work on the batch that a word names.
func (c *cluster) useBatch(ctx context.Context, word string, work func(context.Context, *kube.Client, *v1alpha1.AgentBatch) error) error {
	name, _ := batchName(word)
	if name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q names no batch; write batch/NAME", word)
	}
	return c.use(ctx, func(ctx context.Context, client *kube.Client) error {
		b, err := client.Batch(ctx, name)
		if err != nil {
			return err
		}
		return work(ctx, client, b)
	})
}

// resultsOf returns a result for each item, by its index alone if the items can no longer be read.
func resultsOf(ctx context.Context, term console, client *kube.Client, b *v1alpha1.AgentBatch) ([]batchresult.Result, error) {
	items, err := client.Items(ctx, b)
	if err != nil && b.Status.StartTime == nil {
		return nil, err
	} else if err != nil {
		term.notef("warning: the items go without their names: %v\n", err)
		items = make([]v1alpha1.BatchItem, b.Status.Total)
	}
	runs, err := client.BatchRuns(ctx, b)
	if err != nil {
		return nil, err
	}
	return batchresult.Of(b, items, runs)
}
