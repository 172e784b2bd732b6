package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/client/kube"
)

// The values of --items.
const (
	itemsFailed    = "failed"
	itemsUnstarted = "unstarted"
)

type rerunCommand struct {
	console
	cluster *cluster
	name    string
	items   []string
	dryRun  string
	output  objectFormat
}

func newRerun(term console, cluster *cluster) *cobra.Command {
	c := &rerunCommand{console: term, cluster: cluster}
	cmd := &cobra.Command{
		Use:   "rerun BATCH",
		Short: "Create a batch of the failed items of one that has ended",
		Long: `Create a batch of the failed items of one that has ended, with the same template and bounds.

Items that were cancelled or deleted while they ran count as failed. What an item did before it failed may be done again.`,
		Example:           "  kubectl gatehouse batch rerun audit\n  kubectl gatehouse batch rerun audit --items failed,unstarted --dry-run=client -o yaml",
		Args:              takes(1, 1),
		ValidArgsFunction: cluster.completeName(batchNames("")),
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := c.check(); err != nil {
				return err
			}
			return cluster.useBatch(cmd.Context(), words[0], c.run)
		},
	}
	cmd.Flags().StringVar(&c.name, "name", "", "the name of the new batch (default: BATCH-rerun)")
	cmd.Flags().StringSliceVar(&c.items, "items", []string{itemsFailed}, "which to run: failed, unstarted, or both")
	completeChoices(cmd, "items", itemsFailed, itemsUnstarted, itemsFailed+","+itemsUnstarted)
	cmd.Flags().StringVar(&c.dryRun, "dry-run", dryRunNone, "create nothing: client only reads, and server has the batch admitted")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = dryRunClient
	completeChoices(cmd, "dry-run", dryRunNone, dryRunClient, dryRunServer)
	c.output.addFlag(cmd, "print the new batch as json, yaml or name")
	return cmd
}

func (c *rerunCommand) check() error {
	if len(c.items) == 0 || slices.ContainsFunc(c.items, func(kind string) bool { return kind != itemsFailed && kind != itemsUnstarted }) {
		return fmt.Errorf("--items is %q; use failed, unstarted or failed,unstarted", strings.Join(c.items, ","))
	}
	if c.name == "" {
		return checkDryRun(c.dryRun)
	}
	return cmp.Or(checkName(c.name), checkDryRun(c.dryRun))
}

func (c *rerunCommand) run(ctx context.Context, client *kube.Client, b *v1alpha1.AgentBatch) error {
	if !b.Status.Phase.Final() {
		return fmt.Errorf("the batch %s has not ended, so more of its items may fail; cancel it, or wait with: %s",
			b.Name, c.cluster.commandLine(b.Namespace, "batch", "progress", b.Name))
	}
	chosen, err := c.choose(ctx, client, b)
	if err != nil {
		return err
	} else if len(chosen) == 0 {
		c.notef("The batch %s has no %s items, so nothing was created.\n", b.Name, strings.Join(c.items, " or "))
		return nil
	}
	again := batchresult.Rerun(b, chosen)
	again.Name = cmp.Or(c.name, again.Name)
	if c.dryRun != dryRunClient {
		if again, err = c.create(ctx, client, again); err != nil {
			return err
		}
	}
	plain := batchResource.qualify(again.Name)
	if c.output.format == "" {
		plain += fmt.Sprintf(" created (items: %d)", len(chosen))
		if c.dryRun != dryRunNone {
			plain += " (dry run)"
		}
	}
	return c.printAs(c.output.format, printableBatch(*again), plain+"\n")
}

// choose goes by the batch's status alone, so that deleted runs change nothing.
func (c *rerunCommand) choose(ctx context.Context, client *kube.Client, b *v1alpha1.AgentBatch) (chosen []batchresult.Result, err error) {
	items, err := client.Items(ctx, b)
	if err != nil {
		return nil, err
	}
	results, err := batchresult.Of(b, items, nil)
	kinds, unstarted := map[v1alpha1.RunPhase]string{v1alpha1.RunFailed: itemsFailed, batchresult.PhaseNotRun: itemsUnstarted}, 0
	for _, result := range results {
		if kind := kinds[result.Phase]; slices.Contains(c.items, kind) {
			chosen = append(chosen, result)
		} else if kind == itemsUnstarted {
			unstarted++
		}
	}
	if unstarted > 0 {
		c.notef("warning: items that never started are left out: %d; --items unstarted runs them\n", unstarted)
	}
	if v1alpha1.Restored(b) {
		c.notef("warning: the batch is a copy, as from a backup; its original may have run more of the items\n")
	}
	return chosen, err
}

func (c *rerunCommand) create(ctx context.Context, client *kube.Client, b *v1alpha1.AgentBatch) (*v1alpha1.AgentBatch, error) {
	client.Warn = c.warn
	switch created, err := client.CreateBatch(ctx, b, c.dryRun == dryRunServer); {
	case err == nil:
		return created, nil
	case apierrors.IsAlreadyExists(err):
		return nil, fmt.Errorf("the batch %s exists, and may have run these items; to start another all the same, give a --name", b.Name)
	// etcd's refusals have no reason of their own.
	case apierrors.IsRequestEntityTooLargeError(err), strings.Contains(err.Error(), "request is too large"), strings.Contains(err.Error(), "larger than max"):
		return nil, fmt.Errorf("the %d items do not fit in one manifest (%w); print it with --dry-run=client -o yaml, and split it", len(b.Spec.Items), err)
	default:
		return nil, err
	}
}
