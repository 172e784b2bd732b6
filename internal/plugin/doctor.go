package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/client/kube"
	"gatehouse.dev/gatehouse/internal/plugin/doctor"
)

func newDoctor(term console, cluster *cluster) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install and each node, and name the remedy for each fault",
		Long: "Check the install and each node, and name the remedy for each fault. Nothing is changed.\n" +
			"Every release is found and checked, in any namespace, and so is how several share the cluster.\n" +
			"-n names the namespace in which a run is tried, as a dry run.\n" +
			"The exit status is 1 if a check fails or cannot be made.",
		Example:           "  kubectl gatehouse doctor\n  kubectl gatehouse doctor -o json",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return cluster.use(cmd.Context(), func(ctx context.Context, client *kube.Client) error {
				report, err := doctor.Examine(ctx, client)
				if err != nil {
					return err
				}
				if err := term.printAs(output, report, plainReport(report)); err != nil {
					return err
				}
				switch {
				case report.Has(doctor.Failed):
					return errors.New("runs cannot work as they should until the failed checks are mended")
				case report.Has(doctor.Unknown):
					return errors.New("some checks could not be made, so it is not known whether runs can work")
				default:
					return nil
				}
			})
		},
	}
	output.addFlag(cmd)
	return cmd
}

func plainReport(report doctor.Report) string {
	var lines strings.Builder
	for _, check := range report.Checks {
		fmt.Fprintf(&lines, "%-8s %s: %s\n", check.Status, check.Name, oneLine(check.Message))
		if check.Remedy != "" {
			fmt.Fprintf(&lines, "%-8s remedy: %s\n", "", oneLine(check.Remedy))
		}
	}
	return lines.String()
}
