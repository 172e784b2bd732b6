package approvalcmd

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/inbox"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
)

// NewReview returns the review command.
func NewReview(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	return &cobra.Command{
		Use:   "review",
		Short: "Decide pending Approvals in a live inbox",
		Long: `Shows the pending Approvals of all namespaces, or of the one that -n names, as they come and go.

  a  approve              e  edit the arguments, then a to approve them
  A  approve for the run  r  reject, with an optional comment
  m  approve alike calls  R  reject alike calls
  s  skip                 q  quit

On a model's question, a starts your answer, an option's number picks it, and r declines.

A key decides only what has been on the screen, to its end, for a second without typing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !canShowInbox(streams) {
				return errors.New("review needs an interactive terminal; without one, use kubectl gatehouse approvals, approve and reject")
			}
			kube, err := cluster.Client()
			if err != nil {
				return err
			}
			options := inbox.Options{Namespace: cluster.NamespaceFlag(), Fallback: kube.Namespace, Color: os.Getenv("NO_COLOR") == ""}
			if err := inbox.Run(cmd.Context(), kube, options, streams.IOStreams); err != nil {
				return cli.Fail(err)
			}
			return nil
		},
	}
}

func canShowInbox(c terminal.Streams) bool {
	_, types := terminal.File(c.In)
	_, sees := terminal.File(c.Out)
	return types && sees && os.Getenv("TERM") != "dumb"
}
