// Package outputcmd implements the commands that read what a run has produced: logs and cp.
package outputcmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/client/batchresult"
	"gatehouse.dev/gatehouse/internal/client/transcript"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/plugin/approvalcmd"
	"gatehouse.dev/gatehouse/internal/plugin/cli"
	"gatehouse.dev/gatehouse/internal/plugin/follow"
	"gatehouse.dev/gatehouse/internal/plugin/render"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

const journalOnVolume = "The run has no pod now. Its journal is on its volume, and can be shown once the run goes on.\n"

type logsCommand struct {
	terminal.Streams
	cluster *cli.Cluster
	follow  bool
	output  terminal.Format

	name   string
	hasTTL bool
	// last is the latest entry that was shown.
	last journal.Entry
}

// NewLogs returns the logs command.
func NewLogs(streams terminal.Streams, cluster *cli.Cluster) *cobra.Command {
	c := &logsCommand{Streams: streams, cluster: cluster}
	cmd := &cobra.Command{
		Use:   "logs (RUN | batch/NAME ITEM)",
		Short: "Print a run's journal as a transcript",
		Long: `Print a run's journal as a transcript: from its pod while it has one, and otherwise from its archive.
RUN may be the name of a request. ITEM is the name or the index of an item of the batch. The run of its last try is shown.

With -o json it prints the audit record, an entry a line.`,
		Example:           "  kubectl gatehouse logs -f release-notes\n  kubectl gatehouse logs batch/audit api",
		Args:              cli.ArgCount(1, 2),
		ValidArgsFunction: cluster.CompleteRunOrBatch,
		RunE: func(cmd *cobra.Command, words []string) error {
			switch name, isBatch := cli.ParseBatchName(words[0]); {
			case isBatch && len(words) == 1:
				return fmt.Errorf("a batch has no journal; add the name or the index of an item, which are listed by: kubectl gatehouse batch results %s", name)
			case isBatch:
				return cluster.UseBatch(cmd.Context(), words[0], func(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch) error {
					return c.runItem(ctx, kube, b, words[1])
				})
			case len(words) > 1:
				return fmt.Errorf("only a batch has items; name one run, or write batch/%s", name)
			}
			return cluster.Use(cmd.Context(), func(ctx context.Context, kube *client.Client) error {
				return c.runNamed(ctx, kube, words[0])
			})
		},
	}
	cmd.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the run ends")
	cli.AddFormatFlag(cmd, &c.output)
	cluster.AddS3Flags(cmd)
	return cmd
}

// runItem prints the journal of an item's last try.
func (c *logsCommand) runItem(ctx context.Context, kube *client.Client, b *v1alpha1.AgentBatch, item string) error {
	results, err := cli.BatchResults(ctx, c.Streams, kube, b)
	if err != nil {
		return err
	}
	result, err := batchresult.Find(results, item)
	if err != nil {
		return err
	}
	if result.Run == nil {
		return fmt.Errorf("item %d has no run to show: %s", result.Index, result.Message)
	}
	c.Notef("Item %d, try %d, is the run %s\n", result.Index, *result.Tries, result.RunName)
	run, err := kube.Run(ctx, result.RunName)
	if err != nil {
		return err
	}
	return c.run(ctx, kube, client.Work{Run: run})
}

// runNamed prints the journal of a run or of a request's run. With --follow it waits for a request to get its run.
func (c *logsCommand) runNamed(ctx context.Context, kube *client.Client, word string) error {
	found, err := cli.Find(ctx, c.Streams, kube, word)
	if err != nil {
		return err
	}
	if found.Run == nil && c.follow {
		if found.Request, err = cli.AwaitRun(ctx, c.Streams, kube, found.Request); err != nil {
			return err
		}
		if found.Run, err = kube.RunOf(ctx, found.Request); err != nil {
			return err
		}
	}
	return c.run(ctx, kube, found)
}

func (c *logsCommand) run(ctx context.Context, kube *client.Client, found client.Work) error {
	run, err := found.NeedRun()
	if err != nil {
		return err
	}
	c.name, c.hasTTL = run.Name, found.HasTTL()
	if c.follow {
		run, err = c.printUntilEnd(ctx, kube, run)
	} else {
		run, err = c.printSoFar(ctx, kube, run)
	}
	if err != nil {
		return err
	}
	if run.Status.Phase.Final() {
		c.Notef("%s", snapshotNotice(run))
	}
	_ = render.Transcript{Screen: terminal.ScreenOf(c.ErrOut)}.Print(transcript.PullRequest(run)...) // As with Notef, a failure changes nothing.
	if state := runstatus.Of(run); state.Phase != "" && string(state.Phase) != c.last.Phase {
		c.Notef("The run is %s (%s): %s\n", state.Phase, state.Reason, text.Line(state.Message, terminal.MaxField))
	}
	return nil
}

func (c *logsCommand) printSoFar(ctx context.Context, kube *client.Client, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	err := kube.Journal(ctx, run, c.show)
	if errors.Is(err, client.ErrNoPod) {
		// The run may have ended, or got its next pod, since it was read.
		if run, err = kube.Run(ctx, c.name); err != nil {
			return nil, err
		}
		err = kube.Journal(ctx, run, c.show)
	}
	switch noPod := errors.Is(err, client.ErrNoPod); {
	case run.Status.Outputs.IsSnapshot() && !run.Status.Phase.Final() && err != nil && c.last.Type == "":
		// The run has no pod, or the pod's node does not answer. Fall back to the snapshot.
		err = kube.StoredJournal(ctx, run, c.show)
		if err == nil {
			c.Notef("%s", snapshotNotice(run))
		}
	case noPod && run.Spec.Persistence != nil:
		c.Notef(journalOnVolume)
		return run, nil
	}
	return run, client.WithClaimHint(run, err)
}

func (c *logsCommand) printUntilEnd(ctx context.Context, kube *client.Client, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	if run.Status.StartTime != nil && runstatus.BetweenPods(run) && !run.Status.Phase.Final() && run.Status.Outputs == nil {
		c.Notef(journalOnVolume)
	}
	prompter := &approvalcmd.Prompter{Streams: c.Streams, Cluster: c.cluster, Client: kube}
	f := follow.Follower{
		Client: kube, Status: terminal.ScreenOf(c.ErrOut), Show: c.show, OnApproval: prompter.Handle, HasTTL: c.hasTTL,
		OnJournalError: func(err error) error {
			if !c.hasTTL || !apierrors.IsNotFound(err) {
				return err
			}
			c.Notef("warning: the transcript may be incomplete, as the run was deleted after its TTL\n")
			return nil
		},
	}
	return f.Follow(ctx, run)
}

func (c *logsCommand) show(e journal.Entry) error {
	if c.last.Type == "" && e.Type != journal.Start {
		c.Notef("warning: the pod's log has lost the start of the journal; the archive holds it once the run has ended\n")
	}
	c.last = e
	if c.output != "" {
		return c.PrintAs(c.output, e, "")
	}
	t := render.Transcript{Screen: terminal.ScreenOf(c.Out)}
	return t.Print(transcript.Of(e)...)
}
