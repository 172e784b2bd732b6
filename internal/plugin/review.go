package plugin

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/plugin/inbox"
)

func newReview(term console, cluster *cluster) *cobra.Command {
	return &cobra.Command{
		Use:   "review",
		Short: "Decide pending Approvals in a live inbox",
		Long: `Shows the pending Approvals of all namespaces, or of the one that -n names, as they come and go.

  a  approve              e  edit the arguments, then a to approve them
  A  approve for the run  r  reject, with an optional comment
  s  skip                 q  quit

A key decides only what has been on the screen, to its end, for a second without typing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !canShowInbox(term) {
				return errors.New("review needs an interactive terminal; without one, use kubectl gatehouse approvals, approve and reject")
			}
			client, err := cluster.client()
			if err != nil {
				return err
			}
			options := inbox.Options{Namespace: *cluster.flags.Namespace, Fallback: client.Namespace, Color: os.Getenv("NO_COLOR") == ""}
			if err := inbox.Run(cmd.Context(), client, options, term.IOStreams); err != nil {
				return failure{err}
			}
			return nil
		},
	}
}

func canShowInbox(c console) bool {
	_, types := terminalOf(c.In)
	_, sees := terminalOf(c.Out)
	return types && sees && os.Getenv("TERM") != "dumb"
}
