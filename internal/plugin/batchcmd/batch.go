// Package batchcmd implements the commands batch create, batch progress, batch results and batch rerun.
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
		Short:   "Create a batch, follow it, list its results, or run items again",
		Long: `Create a batch, follow it, list its results, or run items again.

logs, cp, suspend, resume and cancel take a batch too, as batch/NAME.`,
		RunE: func(cmd *cobra.Command, words []string) error {
			if len(words) > 0 {
				return fmt.Errorf("batch has no command %q; use create, progress, results or rerun", words[0])
			}
			return cmd.Help()
		},
	}
	cmd.AddCommand(cluster.AddFlags(newCreate(streams, cluster), newProgress(streams, cluster), newResults(streams, cluster), newRerun(streams, cluster))...)
	return cmd
}
