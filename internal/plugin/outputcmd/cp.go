package outputcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

const toStdout = "-"

type cpCommand struct {
	terminal.Streams
	name  string
	batch bool
	copy  archive.Copy
	patch bool
}

// NewCp returns the cp command.
func NewCp(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &cpCommand{Streams: streams}
	cmd := &cobra.Command{
		Use:   "cp (RUN[:PATH] DEST | RUN --patch | batch/NAME[:PATH] DIR)",
		Short: "Copy the outputs of a run, or of a batch",
		Long: `Copy the outputs of a run that has ended, or the work so far of one that has waited for a person.
RUN may be the name of a request. PATH is relative to the workspace, and defaults to all of it.

A directory's content goes into the directory DEST. A file goes to DEST, into it if that is a directory,
or to standard output for -. Nothing is written outside DEST, and no link is made.

With all of the outputs comes the patch of a git workspace, as changes.patch. --patch prints only that.
Branches, stash entries and detached commits that were not checked out come as patches in changes.unmerged.
What the run did not keep, or could not put in the patch, is named on standard error.

Each item of a batch gets a directory in DIR. If some cannot be copied, the others still are, and the exit status is 1.
Beside the directory of an item that did not succeed, the file NAME@FAILED.txt says why.`,
		Example: "  kubectl gatehouse cp release-notes results/\n  kubectl gatehouse cp release-notes:out/NOTES.md -\n" +
			"  kubectl gatehouse cp fix-tests --patch | git apply\n  kubectl gatehouse cp batch/audit results/",
		Args: func(cmd *cobra.Command, words []string) error {
			if c.patch {
				return cli.ArgCount(1, 1)(cmd, words)
			}
			return cli.ArgCount(2, 2)(cmd, words)
		},
		ValidArgsFunction: func(cmd *cobra.Command, words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(words) == 1 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return cluster.CompleteRunOrBatch(cmd, words, typed)
		},
		RunE: func(cmd *cobra.Command, words []string) error {
			if err := c.parse(words); err != nil {
				return err
			}
			if c.batch {
				return cluster.UseBatch(cmd.Context(), c.name, c.copyBatch)
			}
			return cluster.Use(cmd.Context(), c.run)
		},
	}
	cmd.Flags().BoolVar(&c.copy.Overwrite, "overwrite", false, "replace files that exist")
	cmd.Flags().BoolVar(&c.patch, "patch", false, "print the patch of the run's git workspace, and copy nothing")
	cluster.AddS3Flags(cmd)
	return cmd
}

func (c *cpCommand) parse(words []string) error {
	name, given, _ := strings.Cut(words[0], ":")
	_, c.batch = cli.ParseBatchName(name)
	if c.batch && (c.patch || words[1] == toStdout) {
		return errors.New("a batch's outputs go to a directory, and each item's patch to changes.patch there; name one, and leave out --patch")
	}
	c.name = name
	if c.patch {
		if given != "" || c.copy.Overwrite {
			return errors.New("--patch prints the whole patch; give it no path and no --overwrite")
		}
		return nil
	}
	from, err := workspace.Clean(cmp.Or(strings.TrimPrefix(given, workspace.Root+"/"), "."))
	if err != nil {
		return fmt.Errorf("the path %q %w", given, err)
	}
	c.copy.From, c.copy.To = from, words[1]
	if c.copy.To == toStdout && from == "." {
		return errors.New("only one file can go to standard output; name it, as in RUN:out/report.md")
	}
	return nil
}

func (c *cpCommand) run(ctx context.Context, kube *client.Client) error {
	found, err := cli.Find(ctx, c.Streams, kube, c.name)
	if err != nil {
		return err
	}
	run, err := found.NeedRun()
	if err != nil {
		return err
	}
	if c.patch && run.Spec.Git() == nil {
		return fmt.Errorf("the run %s has no spec.workspace.git, and so no patch; give a directory in place of --patch for the files that it changed", run.Name)
	}
	c.warnOfLostChanges(run.Status.Changes, "")
	return client.WithClaimHint(run, c.fetch(ctx, kube, run))
}

func (c *cpCommand) fetch(ctx context.Context, kube *client.Client, run *v1alpha1.AgentRun) error {
	packed, err := kube.Archive(ctx, run)
	if err != nil {
		return err
	}
	defer func() { _ = packed.Close() }()
	c.Notef("%s", snapshotNotice(run))
	switch {
	case c.patch:
		return c.printPatch(run, packed)
	case c.copy.To == toStdout:
		return c.StreamData(func(w io.Writer) error { return archive.File(packed, c.copy.From, w) })
	}
	done, err := unpack(c.copy, packed)
	if err != nil {
		return err
	}
	c.warnOfSkipped(done, "")
	c.Notef("Files copied to %s: %d\n", c.copy.To, done.Files)
	return nil
}

func unpack(what archive.Copy, packed io.ReadSeeker) (archive.Unpacked, error) {
	done, err := what.Unpack(packed)
	if errors.Is(err, archive.ErrExists) {
		return done, fmt.Errorf("%w, so nothing was copied; choose another target, or add --overwrite", err)
	}
	if err != nil {
		return done, fmt.Errorf("copying to %s: %w", what.To, err)
	}
	return done, nil
}

// warnOfSkipped prints the files that were left out or renamed. Each message starts with prefix.
func (c *cpCommand) warnOfSkipped(done archive.Unpacked, prefix string) {
	for _, name := range done.Skipped {
		c.Notef("warning: %sleft out %q, which is a link or a special file\n", prefix, name)
	}
	for _, name := range done.Repositories {
		c.Notef("warning: %sleft out %q, as git would run what the model has configured there; to copy it, give it as PATH\n", prefix, name)
	}
	for _, name := range slices.Sorted(maps.Keys(done.Displaced)) {
		c.Notef("warning: %s%s holds the run's changes; the output of that name is now %s\n", prefix, name, done.Displaced[name])
	}
	if done.Unmerged != nil {
		c.Notef("%sWork that was not checked out, a patch each: %s\n", prefix, strings.Join(done.Unmerged, ", "))
	}
}

func (c *cpCommand) printPatch(run *v1alpha1.AgentRun, packed io.Reader) error {
	err := c.StreamData(func(w io.Writer) error { return archive.Patch(packed, w) })
	switch {
	case !errors.Is(err, archive.ErrNoPatch):
		return err
	case patchIsIncomplete(run.Status.Changes):
		return fmt.Errorf("the run %s stored no patch, though it changed files; give a directory in place of --patch for those that it kept", run.Name)
	case run.Status.Phase == v1alpha1.RunSucceeded:
		c.Notef("%s\n", explainNoPatch(run.Status.Changes))
		return nil
	}
	// The run may have changed nothing, or may have failed to store its changes.
	state := runstatus.Of(run)
	return fmt.Errorf("the run %s stored no patch; it is %s (%s): %s", run.Name, state.Phase, state.Reason, text.Line(state.Message, terminal.MaxField))
}
