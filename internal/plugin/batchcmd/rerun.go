package batchcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchrerun"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
	"gatehouse.dev/gatehouse/internal/text"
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
	plan, err := batchrerun.Prepare(ctx, kube, b, batchrerun.Options{
		Failed: slices.Contains(c.items, itemsFailed), Unstarted: slices.Contains(c.items, itemsUnstarted), Picked: c.picked,
		Original: c.original, LocalFile: c.localFile, Note: func(note string) { c.Notef("%s\n", note) },
		AdviseUnstarted: "--items unstarted runs them", AdviseOriginal: "to run the items as they were, add --original-items",
	})
	if err != nil || plan.Batch == nil {
		return err
	}
	rerun := plan.Batch
	rerun.Name = cmp.Or(c.name, rerun.Name)
	if c.dryRun != cli.DryRunClient {
		if rerun, err = c.create(ctx, kube, rerun); err != nil {
			return err
		}
	}
	plain := cli.BatchResource.Qualify(rerun.Name)
	if c.output.Format == "" {
		plain += fmt.Sprintf(" created (items: %d)", len(plan.Items))
		if c.dryRun != cli.DryRunNone {
			plain += " (dry run)"
		}
	}
	return c.PrintAs(c.output.Format, cli.PrintableBatch(*rerun), plain+"\n")
}

// localFile reads the file that the user names. It refuses to go on if they name none, and the batch's own file has changed.
func (c *rerunCommand) localFile(from *batchrerun.Origin) (data []byte, where string, err error) {
	switch {
	case c.itemsFile != "":
		data, err = readLocal(from, c.itemsFile, c.In)
		return data, c.itemsFile, err
	case from.Source.ConfigMapKeyRef.Name == "" && localFileChanged(from):
		return nil, text.Name(from.Path), errors.New("it has changed since the batch was created; to use its values, name it with --items-file")
	}
	return nil, "", nil
}

func (c *rerunCommand) create(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) (*v1alpha1.AgentBatch, error) {
	kube.Warn = c.Warn
	created, err := kube.CreateBatch(ctx, b, c.dryRun == cli.DryRunServer)
	switch {
	case err == nil:
		return created, nil
	case apierrors.IsAlreadyExists(err):
		return nil, fmt.Errorf("the batch %s exists, and may have run these items; to start another all the same, give a --name", b.Name)
	case objectsize.Exceeded(err):
		return nil, fmt.Errorf("the %d items do not fit in one manifest (%w); print it with --dry-run=client -o yaml, and split it", len(b.Spec.Items), err)
	default:
		return nil, err
	}
}
