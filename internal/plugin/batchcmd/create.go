package batchcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchrerun"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/runcmd"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

// Items past either bound go in a ConfigMap, because each write of a batch's status stores its inline items again.
const (
	maxInlineItems = 1000
	maxInlineBytes = 64 << 10
)

var itemFormats = map[string]v1alpha1.ItemsFormat{"csv": v1alpha1.ItemsCSV, "json": v1alpha1.ItemsJSON, "jsonl": v1alpha1.ItemsJSONLines, "yaml": v1alpha1.ItemsYAML}

type createCommand struct {
	terminal.Streams
	cluster                 *cli.Cluster
	template                runcmd.SpecFlags
	bounds                  boundFlags
	items, format, encoding string
	dryRun                  string
	output                  cli.ObjectFormat
}

// newBatch is a batch that is ready to be created.
type newBatch struct {
	*v1alpha1.AgentBatch
	items []v1alpha1.BatchItem
	// file holds the items, or is nil if they are inline.
	file *corev1.ConfigMap
}

func newCreate(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &createCommand{Streams: streams, cluster: cluster}
	cmd := &cobra.Command{
		Use:   `create ("PROMPT" --model PROVIDER:MODEL | -f FILE | --template NAME) --items FILE`,
		Short: "Create a batch with a run for each item of a file",
		Long: `Create a batch with a run for each item of a CSV, JSON, JSON Lines or YAML file.

The flags of the command run describe each item's run, and {{ item.KEY }} stands for a value of the item.
-f takes an AgentRun as the template, or an AgentBatch, whose items are replaced. Nothing is created unless every item is valid.

With --template each item gives the parameters of its run, and --param gives those that all items share.`,
		Example: `  kubectl gatehouse batch create "Audit {{ item.name }}" --items repos.csv --name audit \
    --git "{{ item.url }}" --model ` + provider.ExampleOpenAI + ` --api-key-secret llm --unattended
  kubectl gatehouse batch create -f run.yaml --items repos.csv
  kubectl gatehouse batch create --template fix --param task="Update Go" --items repos.csv`,
		Args:              c.template.Args,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	c.template.AddFlags(cmd, "batch")
	c.template.AddTemplateFlags(cmd, cluster)
	_ = flags.MarkHidden("ttl") // The flag exists. It is refused with the reason.
	c.bounds.addFlags(flags)
	flags.StringVar(&c.items, "items", "", "the `FILE` of items, or - for standard input (required)")
	flags.StringVar(&c.format, "items-format", "", "csv, json, jsonl or yaml (default: what the extension or the content says)")
	flags.StringVar(&c.encoding, "items-encoding", "", "the file's encoding, such as windows-1252 (default: UTF-8, or what a byte order mark says)")
	flags.StringVar(&c.dryRun, "dry-run", cli.DryRunNone, "create nothing: client needs no cluster but to read a template, and server has the batch admitted")
	flags.Lookup("dry-run").NoOptDefVal = cli.DryRunClient
	cli.CompleteChoices(cmd, "dry-run", cli.DryRunNone, cli.DryRunClient, cli.DryRunServer)
	c.output.AddFlag(cmd, "print the batch as json, yaml or name")
	return cmd
}

func (c *createCommand) run(cmd *cobra.Command, words []string) error {
	b, err := c.build(cmd, words)
	if err != nil {
		return err
	}
	if c.dryRun == cli.DryRunClient {
		return c.print(b)
	}
	return c.cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
		created, err := c.create(ctx, kube, b)
		if apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("%w; to start another batch, give a --name", err)
		}
		if err != nil {
			return err
		}
		b.AgentBatch = created
		return c.print(b)
	})
}

func (c *createCommand) build(cmd *cobra.Command, words []string) (newBatch, error) {
	if c.items == "" {
		return newBatch{}, errors.New("name the file of items with --items")
	}
	if c.format != "" && itemFormats[strings.ToLower(c.format)] == "" {
		return newBatch{}, fmt.Errorf("--items-format is %q; use csv, json, jsonl or yaml", c.format)
	}
	b, err := c.template.BuildBatch(cmd, c.Streams, words, c.items)
	if err != nil {
		return newBatch{}, err
	}
	if b.Spec.Template.Spec.TTLSecondsAfterFinished != nil || cmd.Flags().Changed("ttl") {
		return newBatch{}, errors.New("a TTL could delete a run before its batch has counted it; remove --ttl or ttlSecondsAfterFinished, as runs go with their batch")
	}
	if err := errors.Join(cli.CheckDryRun(c.dryRun), c.bounds.set(cmd.Flags().Changed, &b.Spec), c.cluster.SetNamespace(&b.ObjectMeta)); err != nil {
		return newBatch{}, err
	}
	if b.Spec.TemplateRef != nil {
		return c.addParameters(cmd.Context(), b)
	}
	template, err := batchrerun.CompileOwn(b)
	if err != nil {
		return newBatch{}, err
	}
	return c.addItems(b, template)
}

func (c *createCommand) addItems(b *v1alpha1.AgentBatch, template *batch.Template) (newBatch, error) {
	from := batchrerun.Origin{Source: v1alpha1.ItemsSource{Format: itemFormats[strings.ToLower(c.format)], Encoding: c.encoding}}
	data, err := readLocal(&from, c.items, c.In)
	var file batch.File
	if err == nil {
		file, err = template.Read(data, from.Source)
	}
	if err != nil {
		// The parser names the field of a manifest, which here is a flag.
		return newBatch{}, fmt.Errorf("--items %s: %s", c.items, strings.Replace(err.Error(), "itemsFrom.encoding", "--items-encoding", 1))
	}
	if file.HeaderBelowTitle > 0 {
		c.Notef("warning: the header of %s is on line %d; the lines above it are not items\n", c.items, file.HeaderBelowTitle)
	}
	from.Record(b)
	if inlineCount(file.Items) == len(file.Items) {
		b.Spec.Items, b.Spec.ItemsFrom = append([]v1alpha1.BatchItem{}, file.Items...), nil
		return newBatch{AgentBatch: b, items: file.Items}, nil
	}
	// The name is random, so that the batch cannot start from a ConfigMap that is already there.
	source := from.Source
	source.ConfigMapKeyRef.Name = batchrerun.ItemsPrefix(b) + rand.String(8)
	source.Digest = from.Digest // another runner could create the ConfigMap first
	b.Spec.Items, b.Spec.ItemsFrom = nil, &source
	return newBatch{AgentBatch: b, items: file.Items, file: &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: source.ConfigMapKeyRef.Name, Namespace: b.Namespace},
		Immutable:  new(true), BinaryData: map[string][]byte{source.ConfigMapKeyRef.Key: data},
	}}, nil
}

// inlineCount returns how many of the first items fit in a batch's spec.
func inlineCount(items []v1alpha1.BatchItem) int {
	size := 0
	for i, item := range items {
		size += len(terminal.JSONLine(item))
		if i == maxInlineItems || size > maxInlineBytes {
			return i
		}
	}
	return len(items)
}

func (c *createCommand) create(ctx context.Context, kube *client.Client, b newBatch) (*v1alpha1.AgentBatch, error) {
	dryRun := c.dryRun == cli.DryRunServer
	if b.file == nil {
		kube.Warn = c.Warn
		return kube.CreateBatch(ctx, b.AgentBatch, dryRun)
	}
	if err := admitItems(ctx, kube, b); err != nil {
		return nil, err
	}
	// Ctrl-C between the two writes must not leave a batch that waits for its items.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	kube.Warn = c.Warn
	return kube.CreateBatchWithFile(ctx, b.AgentBatch, b.file, dryRun)
}

// admitItems shows admission the items as inline ones, in dry runs. It does not see those of a ConfigMap, so one that a
// guardrail refuses would leave a batch that never starts.
func admitItems(ctx context.Context, kube *client.Client, b newBatch) error {
	part := b.DeepCopy()
	part.Spec.ItemsFrom = nil
	for first := 0; first < len(b.items); first += len(part.Spec.Items) {
		rest := b.items[first:]
		part.Spec.Items = rest[:cmp.Or(inlineCount(rest), 1)]
		_, err := kube.CreateBatch(ctx, part, true)
		if err != nil && first > 0 {
			return fmt.Errorf("counting from item %d of the file as items[0]: %w", first, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *createCommand) print(b newBatch) error {
	plain := cli.BatchResource.Qualify(b.Name)
	if c.output.Format == "" {
		plain += fmt.Sprintf(" created (items: %d)", len(b.items))
	}
	if c.output.Format == "" && c.dryRun != cli.DryRunNone {
		plain += " (dry run)"
	}
	if b.file != nil && c.dryRun != cli.DryRunNone {
		// The printed batch cannot be applied without its items.
		if err := c.PrintAs(c.output.Format, b.file, ""); err != nil {
			return err
		}
	}
	return c.PrintAs(c.output.Format, cli.PrintableBatch(*b.AgentBatch), plain+"\n")
}
