package runcmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

type rerunCommand struct {
	runCommand
	name string
}

// NewRerun returns the rerun command.
func NewRerun(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &rerunCommand{runCommand: runCommand{Streams: streams, cluster: cluster}}
	cmd := &cobra.Command{
		Use:   "rerun RUN",
		Short: "Start a new run like one that has ended, and follow it",
		Long: `Start a new run with the spec of one that has ended, and follow it as the command run does.

It starts from the beginning, so what the first run did may be done again. You are its creator, and it belongs to no batch or schedule.
The rerun of a request, or of its run, is a new request with the same parameters, for the template as it is now.`,
		Example:           "  kubectl gatehouse rerun release-notes",
		Args:              cli.ArgCount(1, 1),
		ValidArgsFunction: cluster.CompleteName(cli.RunNames),
		RunE: func(cmd *cobra.Command, words []string) error {
			if name, isBatch := cli.ParseBatchName(words[0]); isBatch {
				return fmt.Errorf("rerun takes one run; for a batch, use: kubectl gatehouse batch rerun %s", name)
			}
			if err := cmp.Or(cli.CheckDryRun(c.dryRun), cli.CheckName(cmp.Or(c.name, "default"))); err != nil {
				return err
			}
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				return c.rerun(ctx, kube, words[0])
			})
		},
	}
	cmd.Flags().StringVar(&c.name, "name", "", "the name of the new run (default: RUN-rerun)")
	c.addStartFlags(cmd, "create nothing: client only reads, and server has the run admitted")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = cli.DryRunClient
	return cmd
}

func (c *rerunCommand) rerun(ctx context.Context, kube *client.Client, word string) error {
	found, err := c.findEnded(ctx, kube, word)
	if err != nil {
		return err
	}
	if found.Request != nil {
		return c.rerunRequest(ctx, kube, found)
	}
	old := found.Run
	if batch := old.Labels[v1alpha1.BatchLabel]; batch != "" {
		c.Notef("warning: the new run is outside the batch %s, whose results and limits do not include it\n", batch)
	}
	if from := old.Spec.ContinueFrom; from != nil {
		c.Notef("%s is a follow-up, so the new run continues %s again, with the same message\n", old.Name, from.Run)
	}
	run := batchresult.RerunOne(old)
	run.Name = cmp.Or(c.name, run.Name)
	if c.dryRun == cli.DryRunClient {
		return c.printRun(run)
	}
	return c.start(ctx, kube, run)
}

func (c *rerunCommand) rerunRequest(ctx context.Context, kube *client.Client, found client.Work) error {
	old := found.Request
	if from := old.Spec.ContinueFrom; from != nil {
		c.Notef("%s is a follow-up, so the new run continues %s again, with the same message\n", old.Name, from.Request)
	} else if pr := old.Status.PullRequest; pr != nil && pr.URL != "" {
		c.Notef("warning: unless the template names the branch, the new run opens another pull request; to add to %s, use continue\n", terminal.OneLine(pr.URL))
	}
	request := batchresult.RerunRequest(old)
	request.Name = cmp.Or(c.name, request.Name)
	return c.startRequest(ctx, kube, request, false)
}

// findEnded returns the run or the request that a word names, if it has ended.
func (c *runCommand) findEnded(ctx context.Context, kube *client.Client, word string) (client.Work, error) {
	found, err := cli.FindToChange(ctx, c.Streams, kube, word)
	if err == nil && !found.Phase().Final() {
		err = fmt.Errorf("the run %s has not ended; cancel it, or wait with: %s", found.Name(), c.cluster.CommandLine(kube.Namespace, "logs", "-f", word))
	}
	return found, err
}
