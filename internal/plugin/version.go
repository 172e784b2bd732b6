package plugin

import (
	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/version"
)

func newVersion(term console) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the plugin's version",
		Example:           "  kubectl gatehouse version",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			return term.printAs(output, map[string]string{"version": version.String()}, version.String()+"\n")
		},
	}
	output.addFlag(cmd)
	return cmd
}
