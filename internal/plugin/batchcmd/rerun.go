package batchcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// The values of --items.
const (
	itemsFailed    = "failed"
	itemsUnstarted = "unstarted"
)

type rerunCommand struct {
	terminal.Streams
	cluster   *cli.Cluster
	name      string
	items     []string
	picked    []string
	itemsFile string
	original  bool
	dryRun    string
	output    cli.ObjectFormat
}

func newRerun(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &rerunCommand{Streams: streams, cluster: cluster}
	cmd := &cobra.Command{
		Use:   "rerun BATCH",
		Short: "Create a batch of the failed or chosen items of one that has ended",
		Long: `Create a batch of the failed items of one that has ended, with the same template and bounds.

Items that were cancelled or deleted while they ran count as failed. What an item did before it failed may be done again.

If the batch's ConfigMap of items was corrected, the items get their corrected values. If the file that was given
to batch create has changed, choose with --items-file or --original-items.`,
		Example:           "  kubectl gatehouse batch rerun audit\n  kubectl gatehouse batch rerun audit --item api --item 7\n  kubectl gatehouse batch rerun audit --items failed,unstarted --dry-run=client -o yaml",
		Args:              cli.ArgCount(1, 1),
		ValidArgsFunction: cluster.CompleteName(cli.BatchNames("")),
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := c.check(); err != nil {
				return err
			}
			if len(c.picked) > 0 && !cmd.Flags().Changed("items") {
				c.items = nil
			}
			return cluster.UseBatch(cmd.Context(), words[0], c.run)
		},
	}
	cmd.Flags().StringVar(&c.name, "name", "", "the name of the new batch (default: BATCH-rerun)")
	cmd.Flags().StringSliceVar(&c.items, "items", []string{itemsFailed}, "which to run: failed, unstarted, or both")
	cli.CompleteChoices(cmd, "items", itemsFailed, itemsUnstarted, itemsFailed+","+itemsUnstarted)
	cmd.Flags().StringArrayVar(&c.picked, "item", nil, "the name or the index of an item to run, whatever its outcome; may be repeated")
	cmd.Flags().StringVar(&c.itemsFile, "items-file", "", "a corrected `FILE` of items, from which the chosen items take their values")
	cmd.Flags().BoolVar(&c.original, "original-items", false, "run the items as they were, even if their file has changed")
	cmd.MarkFlagsMutuallyExclusive("items-file", "original-items")
	cmd.Flags().StringVar(&c.dryRun, "dry-run", cli.DryRunNone, "create nothing: client only reads, and server has the batch admitted")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = cli.DryRunClient
	cli.CompleteChoices(cmd, "dry-run", cli.DryRunNone, cli.DryRunClient, cli.DryRunServer)
	c.output.AddFlag(cmd, "print the new batch as json, yaml or name")
	return cmd
}

func (c *rerunCommand) check() error {
	if len(c.items) == 0 || slices.ContainsFunc(c.items, func(kind string) bool { return kind != itemsFailed && kind != itemsUnstarted }) {
		return fmt.Errorf("--items is %q; use failed, unstarted or failed,unstarted, or pick items with --item", strings.Join(c.items, ","))
	}
	if c.name == "" {
		return cli.CheckDryRun(c.dryRun)
	}
	return cmp.Or(cli.CheckName(c.name), cli.CheckDryRun(c.dryRun))
}

func (c *rerunCommand) run(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
	if !b.Status.Phase.Final() {
		return fmt.Errorf("the batch %s has not ended, so more of its items may fail; cancel it, or wait with: %s",
			b.Name, c.cluster.CommandLine(b.Namespace, "batch", "progress", b.Name))
	}
	items, err := kube.Items(ctx, b)
	if err != nil {
		return err
	}
	branches, b, items := batchresult.SplitBranches(b, items)
	chosen, err := c.choose(b, items)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		c.Notef("The batch %s has no %s items, so nothing was created.\n", b.Name, strings.Join(c.items, " or "))
		return nil
	}
	from := originOf(b)
	if chosen, err = c.correct(ctx, kube, b, &from, items, chosen); err != nil {
		return err
	}
	if len(chosen) == 0 {
		c.Notef("No chosen item is still in the file, so nothing was created.\n")
		return nil
	}
	c.warnOfNamedTemplate(b)
	rerun := batchresult.Rerun(b, chosen)
	branches.Keep(rerun, chosen)
	from.record(rerun)
	rerun.Name = cmp.Or(c.name, rerun.Name)
	if c.dryRun != cli.DryRunClient {
		if rerun, err = c.create(ctx, kube, rerun); err != nil {
			return err
		}
	}
	plain := cli.BatchResource.Qualify(rerun.Name)
	if c.output.Format == "" {
		plain += fmt.Sprintf(" created (items: %d)", len(chosen))
		if c.dryRun != cli.DryRunNone {
			plain += " (dry run)"
		}
	}
	return c.PrintAs(c.output.Format, cli.PrintableBatch(*rerun), plain+"\n")
}

// choose selects the items to run again. It uses only the batch's status, so deleted runs do not affect the choice.
func (c *rerunCommand) choose(b *v1alpha1.AgentBatch, items []v1alpha1.BatchItem) (chosen []batchresult.Result, err error) {
	results, err := batchresult.Of(b, items, nil)
	if err != nil {
		return nil, err
	}
	picked := map[int32]bool{}
	for _, word := range c.picked {
		result, err := batchresult.Find(results, word)
		if err != nil {
			return nil, err
		}
		picked[result.Index] = true
	}
	kinds, unstarted := map[v1alpha1.RunPhase]string{v1alpha1.RunFailed: itemsFailed, batchresult.PhaseNotRun: itemsUnstarted}, 0
	for _, result := range results {
		if kind := kinds[result.Phase]; picked[result.Index] || slices.Contains(c.items, kind) {
			chosen = append(chosen, result)
		} else if kind == itemsUnstarted {
			unstarted++
		}
	}
	if unstarted > 0 && len(c.items) > 0 {
		c.Notef("warning: items that never started are left out: %d; --items unstarted runs them\n", unstarted)
	}
	if v1alpha1.Restored(b) {
		c.Notef("warning: the batch is a copy, as from a backup; its original may have run more of the items\n")
	}
	return chosen, nil
}

func (c *rerunCommand) create(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) (*v1alpha1.AgentBatch, error) {
	kube.Warn = c.Warn
	created, err := kube.CreateBatch(ctx, b, c.dryRun == cli.DryRunServer)
	switch {
	case err == nil:
		return created, nil
	case apierrors.IsAlreadyExists(err):
		return nil, fmt.Errorf("the batch %s exists, and may have run these items; to start another all the same, give a --name", b.Name)
	// The API server gives etcd's size errors no status reason, so they are matched by message.
	case apierrors.IsRequestEntityTooLargeError(err), strings.Contains(err.Error(), "request is too large"), strings.Contains(err.Error(), "larger than max"):
		return nil, fmt.Errorf("the %d items do not fit in one manifest (%w); print it with --dry-run=client -o yaml, and split it", len(b.Spec.Items), err)
	default:
		return nil, err
	}
}
