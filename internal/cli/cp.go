package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/internal/archive"
	"gatehouse.dev/gatehouse/internal/kube"
	"gatehouse.dev/gatehouse/internal/workspace"
)

const toStdout = "-"

type cpCommand struct {
	console
	name string
	copy archive.Copy
}

func newCp(term console, cluster *cluster) *cobra.Command {
	c := &cpCommand{console: term}
	cmd := &cobra.Command{
		Use:   "cp RUN[:PATH] DEST",
		Short: "Copy the outputs of a run that has ended",
		Long: `Copy the outputs of a run that has ended. PATH is relative to the workspace, and defaults to all of it.

A directory's content goes into the directory DEST. A file goes to DEST, into it if that is a directory,
or to standard output for -. Nothing is written outside DEST, and no link is made.`,
		Example: "  kubectl gatehouse cp release-notes results/\n  kubectl gatehouse cp release-notes:out/NOTES.md -",
		Args:    takes(2, 2),
		ValidArgsFunction: func(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(words) == 1 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return cluster.completeName(runNames)(cmd, words, typed)
		},
		RunE: func(cmd *cobra.Command, words []string) error {
			name, given, _ := strings.Cut(words[0], ":")
			from, err := workspace.Clean(cmp.Or(strings.TrimPrefix(given, workspace.Root+"/"), "."))
			if err != nil {
				return fmt.Errorf("the path %q %w", given, err)
			}
			if c.name, c.copy.From, c.copy.To = runResource.name(name), from, words[1]; c.copy.To == toStdout && from == "." {
				return errors.New("only one file can go to standard output; name it, as in RUN:out/report.md")
			}
			return cluster.use(cmd.Context(), c.run)
		},
	}
	cmd.Flags().BoolVar(&c.copy.Overwrite, "overwrite", false, "replace files that exist")
	return cmd
}

func (c *cpCommand) run(ctx context.Context, client *kube.Client) error {
	run, err := client.Run(ctx, c.name)
	if err != nil {
		return err
	}
	packed, err := client.Archive(ctx, run)
	if err != nil {
		return err
	}
	if c.copy.To == toStdout {
		return c.printFile(packed)
	}
	done, err := c.copy.Unpack(packed)
	if errors.Is(err, archive.ErrExists) {
		return fmt.Errorf("%w, so nothing was copied; choose another target, or add --overwrite", err)
	} else if err != nil {
		return fmt.Errorf("copying to %s: %w", c.copy.To, err)
	}
	for _, name := range done.Skipped {
		c.notef("warning: left out %q, which is a link or a special file\n", name)
	}
	c.notef("Files copied to %s: %d\n", c.copy.To, done.Files)
	return nil
}

func (c *cpCommand) printFile(packed []byte) error {
	if _, isTerminal := terminalOf(c.Out); !isTerminal {
		return archive.File(packed, c.copy.From, c.Out)
	}
	var content strings.Builder
	if err := archive.File(packed, c.copy.From, &content); err != nil {
		return err
	}
	return c.print(content.String())
}
