package plugin

import (
	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/version"
)

func newVersion(streams terminal.Streams) *cobra.Command {
	var output terminal.Format
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the plugin's version",
		Example:           "  kubectl gatehouse version",
		Args:              cli.ArgCount(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			return streams.PrintAs(output, map[string]string{"version": version.String()}, version.String()+"\n")
		},
	}
	cli.AddFormatFlag(cmd, &output)
	return cmd
}
