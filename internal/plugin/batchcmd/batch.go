// Package batchcmd implements the commands batch progress, batch results and batch rerun.
package batchcmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// NewBatch returns the batch command, with its subcommands.
func NewBatch(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "batch",
		Aliases: cli.BatchKinds[1:],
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
	cmd.AddCommand(cluster.AddFlags(newProgress(streams, cluster), newResults(streams, cluster), newRerun(streams, cluster))...)
	return cmd
}
