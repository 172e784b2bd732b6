package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// NewCommand returns the doctor command.
func NewCommand(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	var output terminal.Format
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install and each node, and name the remedy for each fault",
		Long: "Check the install and each node, and name the remedy for each fault. Nothing is changed.\n" +
			"Every release is found and checked, in any namespace, and so is how several share the cluster.\n" +
			"-n names the namespace in which a run is tried, as a dry run.\n" +
			"The exit status is 1 if a check fails or cannot be made.",
		Example:           "  kubectl gatehouse doctor\n  kubectl gatehouse doctor -o json",
		Args:              cli.ArgCount(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				report, err := Examine(ctx, kube)
				if err != nil {
					return err
				}
				if err := streams.PrintAs(output, report, plainReport(report)); err != nil {
					return err
				}
				switch {
				case report.Has(Failed):
					return errors.New("runs cannot work as they should until the failed checks are mended")
				case report.Has(Unknown):
					return errors.New("some checks could not be made, so it is not known whether runs can work")
				default:
					return nil
				}
			})
		},
	}
	cli.AddFormatFlag(cmd, &output)
	return cmd
}

func plainReport(report Report) string {
	var lines strings.Builder
	for _, check := range report.Checks {
		fmt.Fprintf(&lines, "%-8s %s: %s\n", check.Status, check.Name, terminal.OneLine(check.Message))
		if check.Remedy != "" {
			fmt.Fprintf(&lines, "%-8s remedy: %s\n", "", terminal.OneLine(check.Remedy))
		}
	}
	return lines.String()
}
