package plugin

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/client/kube"
	"gatehouse.dev/gatehouse/internal/text"
)

// completionTimeout keeps a cluster that is away from freezing a shell.
const completionTimeout = 5 * time.Second

// calledToComplete reports whether the program was started under the name by which kubectl asks a
// plugin for completions.
func calledToComplete() bool {
	return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "kubectl_complete-gatehouse"
}

// candidates lists what a word could be.
type candidates func(context.Context, *kube.Client) ([]cobra.Completion, error)

func namespaceNames(ctx context.Context, client *kube.Client) ([]cobra.Completion, error) {
	return client.Namespaces(ctx)
}

func runNames(ctx context.Context, client *kube.Client) (names []cobra.Completion, err error) {
	runs, err := client.Runs(ctx)
	for _, run := range runs {
		names = append(names, cobra.CompletionWithDesc(run.Name, string(run.Status.Phase)))
	}
	return names, err
}

// batchNames writes each after a prefix, such as "batch/".
func batchNames(prefix string) candidates {
	return func(ctx context.Context, client *kube.Client) (names []cobra.Completion, err error) {
		batches, err := client.Batches(ctx)
		for _, b := range batches {
			names = append(names, cobra.CompletionWithDesc(prefix+b.Name, string(b.Status.Phase)))
		}
		return names, err
	}
}

func approvalNames(all bool) candidates {
	return func(ctx context.Context, client *kube.Client) (names []cobra.Completion, err error) {
		found, err := client.Approvals(ctx, client.Namespace, all)
		for _, a := range found {
			names = append(names, cobra.CompletionWithDesc(a.Name, text.Line(a.Spec.Request.Tool+" "+a.Spec.Request.Summary, 60)))
		}
		return names, err
	}
}

func (c *cluster) completeFlag(list candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, stop := context.WithTimeout(cmd.Context(), completionTimeout)
		defer stop()
		var names []cobra.Completion
		if client, err := c.client(); err == nil {
			names, _ = list(ctx, client) // The command itself will say what is wrong.
		}
		return startingWith(typed, names)
	}
}

// completeName completes a command's first word.
func (c *cluster) completeName(list candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(words) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return c.completeFlag(list)(cmd, words, typed)
	}
}

// completeRunOrBatch completes a first word that is RUN or batch/NAME, in the spelling that was typed.
func (c *cluster) completeRunOrBatch(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if name, isBatch := batchName(typed); isBatch {
		return c.completeName(batchNames(strings.TrimSuffix(typed, name)))(cmd, words, typed)
	}
	runs, directive := c.completeName(runNames)(cmd, words, typed)
	const batchPrefix = "batch/"
	if !strings.HasPrefix(batchPrefix, typed) {
		return runs, directive
	}
	batches, _ := c.completeName(batchNames(batchPrefix))(cmd, words, typed)
	return append(runs, batches...), directive
}

func (c *cluster) completeContexts(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, _ := c.flags.ToRawKubeConfigLoader().RawConfig() // The command itself will say what is wrong.
	return startingWith(typed, slices.Sorted(maps.Keys(config.Contexts)))
}

func startingWith(typed string, names []cobra.Completion) ([]cobra.Completion, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// completeChoices completes a flag that has a few fixed values.
func completeChoices(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}
