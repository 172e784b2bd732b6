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

// completionTimeout keeps an unreachable cluster from freezing the shell.
const completionTimeout = 5 * time.Second

// CalledToComplete reports whether the program was started under the name by which kubectl asks a
// plugin for completions.
func CalledToComplete() bool {
	return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "kubectl_complete-gatehouse"
}

// Candidates lists the possible completions of an argument.
type Candidates func(context.Context, *client.Client) ([]cobra.Completion, error)

func namespaceNames(ctx context.Context, kube *client.Client) ([]cobra.Completion, error) {
	return kube.Namespaces(ctx)
}

// RunNames lists the runs of the client's namespace, and the requests that have no run of their name.
func RunNames(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
	runs, err := kube.Runs(ctx)
	listed := map[string]bool{}
	for _, run := range runs {
		names, listed[run.Name] = append(names, cobra.CompletionWithDesc(run.Name, string(run.Status.Phase))), true
	}
	requests, _ := kube.Requests(ctx) // The runs are of use without them.
	for _, request := range requests {
		if !listed[request.Name] {
			names = append(names, cobra.CompletionWithDesc(request.Name, string(request.Status.Phase)))
		}
	}
	return names, err
}

// BatchNames lists the batches of the client's namespace, each after a prefix such as "batch/".
func BatchNames(prefix string) Candidates {
	return func(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
		batches, err := kube.Batches(ctx)
		for _, b := range batches {
			names = append(names, cobra.CompletionWithDesc(prefix+b.Name, string(b.Status.Phase)))
		}
		return names, err
	}
}

// ApprovalNames lists the pending Approvals of the client's namespace, or with all those of every phase.
func ApprovalNames(all bool) Candidates {
	return func(ctx context.Context, kube *client.Client) (names []cobra.Completion, err error) {
		found, err := kube.Approvals(ctx, kube.Namespace, all)
		for _, a := range found {
			names = append(names, cobra.CompletionWithDesc(a.Name, text.Line(a.Spec.Request.Tool+" "+a.Spec.Request.Summary, 60)))
		}
		return names, err
	}
}

func (c *Cluster) completeFlag(list Candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, stop := context.WithTimeout(cmd.Context(), completionTimeout)
		defer stop()
		var names []cobra.Completion
		if kube, err := c.Client(); err == nil {
			names, _ = list(ctx, kube) // Completion shows no errors. The command reports them when it runs.
		}
		return startingWith(typed, names)
	}
}

// CompleteName completes a command's first argument.
func (c *Cluster) CompleteName(list Candidates) cobra.CompletionFunc {
	return func(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(words) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return c.completeFlag(list)(cmd, words, typed)
	}
}

// CompleteRunOrBatch completes a first argument that is RUN or batch/NAME. It keeps the user's spelling of "batch".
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
	config, _ := c.loader().RawConfig() // Completion shows no errors. The command reports them when it runs.
	return startingWith(typed, slices.Sorted(maps.Keys(config.Contexts)))
}

func startingWith(typed string, names []cobra.Completion) ([]cobra.Completion, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// CompleteChoices completes a flag that has a few fixed values.
func CompleteChoices(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}
