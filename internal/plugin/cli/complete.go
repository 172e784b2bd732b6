package cli

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/text"
)

// completionTimeout keeps a cluster that is away from freezing a shell.
const completionTimeout = 5 * time.Second

// CalledToComplete reports whether the program was started under the name by which kubectl asks a
// plugin for completions.
func CalledToComplete() bool {
	return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "kubectl_complete-gatehouse"
}

// candidates lists what a word could be.
type candidates func(context.Context, *client.Client) ([]cobra.Completion, error)

func namespaceNames(ctx context.Context, kube *client.Client) ([]cobra.Completion, error) {
	return kube.Namespaces(ctx)
}

func RunNames(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
	runs, err := kube.Runs(ctx)
	for _, run := range runs {
		names = append(names, cobra.CompletionWithDesc(run.Name, string(run.Status.Phase)))
	}
	return names, err
}

// BatchNames writes each after a prefix, such as "batch/".
func BatchNames(prefix string) candidates {
	return func(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
		batches, err := kube.Batches(ctx)
		for _, b := range batches {
			names = append(names, cobra.CompletionWithDesc(prefix+b.Name, string(b.Status.Phase)))
		}
		return names, err
	}
}

func ApprovalNames(all bool) candidates {
	return func(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
		found, err := kube.Approvals(ctx, kube.Namespace, all)
		for _, a := range found {
			names = append(names, cobra.CompletionWithDesc(a.Name, text.Line(a.Spec.Request.Tool+" "+a.Spec.Request.Summary, 60)))
		}
		return names, err
	}
}

func (c *Cluster) completeFlag(list candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, stop := context.WithTimeout(cmd.Context(), completionTimeout)
		defer stop()
		var names []cobra.Completion
		if kube, err := c.Client(); err == nil {
			names, _ = list(ctx, kube) // The command itself will say what is wrong.
		}
		return startingWith(typed, names)
	}
}

// CompleteName completes a command's first word.
func (c *Cluster) CompleteName(list candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(words) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return c.completeFlag(list)(cmd, words, typed)
	}
}

// CompleteRunOrBatch completes a first word that is RUN or batch/NAME, in the spelling that was typed.
func (c *Cluster) CompleteRunOrBatch(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if name, isBatch := ParseBatchName(typed); isBatch {
		return c.CompleteName(BatchNames(strings.TrimSuffix(typed, name)))(cmd, words, typed)
	}
	runs, directive := c.CompleteName(RunNames)(cmd, words, typed)
	const batchPrefix = "batch/"
	if !strings.HasPrefix(batchPrefix, typed) {
		return runs, directive
	}
	batches, _ := c.CompleteName(BatchNames(batchPrefix))(cmd, words, typed)
	return append(runs, batches...), directive
}

func (c *Cluster) completeContexts(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, _ := c.flags.ToRawKubeConfigLoader().RawConfig() // The command itself will say what is wrong.
	return startingWith(typed, slices.Sorted(maps.Keys(config.Contexts)))
}

func startingWith(typed string, names []cobra.Completion) ([]cobra.Completion, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// CompleteChoices completes a flag that has a few fixed values.
func CompleteChoices(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}
