package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/kube"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

const onVolume = "The run has no pod now. Its journal is on its volume, and can be shown once the run goes on.\n"

type logsCommand struct {
	console
	cluster *cluster
	follow  bool
	output  format

	name string
	// last is the latest entry that was shown.
	last journal.Entry
}

func newLogs(term console, cluster *cluster) *cobra.Command {
	c := &logsCommand{console: term, cluster: cluster}
	cmd := &cobra.Command{
		Use:   "logs RUN",
		Short: "Print a run's journal as a transcript",
		Long: `Print a run's journal as a transcript: from its pod while it has one, and otherwise from its archive.

With -o json it prints the audit record, an entry a line.`,
		Example:           "  kubectl gatehouse logs -f release-notes",
		Args:              takes(1, 1),
		ValidArgsFunction: cluster.completeName(runNames),
		RunE: func(cmd *cobra.Command, words []string) error {
			if name, isBatch := batchName(words[0]); isBatch {
				return fmt.Errorf("a batch has no journal; name one of its runs, which are listed by: kubectl get agentruns -l %s=%s", v1alpha1.BatchLabel, name)
			}
			c.name = runResource.name(words[0])
			return cluster.use(cmd.Context(), c.run)
		},
	}
	cmd.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the run ends")
	c.output.addFlag(cmd)
	cluster.addS3Flags(cmd)
	return cmd
}

func (c *logsCommand) run(ctx context.Context, client *kube.Client) error {
	run, err := client.Run(ctx, c.name)
	if err != nil {
		return err
	}
	if c.follow {
		run, err = c.printUntilEnd(ctx, client, run)
	} else {
		run, err = c.printSoFar(ctx, client, run)
	}
	if err != nil {
		return err
	}
	if run.Status.Phase.Final() {
		c.notef("%s", snapshotNotice(run))
	}
	if state := runstatus.Of(run); state.Phase != "" && string(state.Phase) != c.last.Phase {
		c.notef("The run is %s (%s): %s\n", state.Phase, state.Reason, text.Line(state.Message, maxField))
	}
	return nil
}

func (c *logsCommand) printSoFar(ctx context.Context, client *kube.Client, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	err := client.Journal(ctx, run, c.show)
	if errors.Is(err, kube.ErrNoPod) {
		// It may have ended, or got its next pod, since it was read.
		if run, err = client.Run(ctx, c.name); err != nil {
			return nil, err
		}
		err = client.Journal(ctx, run, c.show)
	}
	switch noPod := errors.Is(err, kube.ErrNoPod); {
	case run.Status.Outputs.IsSnapshot() && !run.Status.Phase.Final() && err != nil && c.last.Type == "":
		// It has no pod, or the pod's node does not answer.
		if err = client.StoredJournal(ctx, run, c.show); err == nil {
			c.notef("%s", snapshotNotice(run))
		}
	case noPod && run.Spec.Persistence != nil:
		c.notef(onVolume)
		return run, nil
	}
	return run, withClaim(run, err)
}

func (c *logsCommand) printUntilEnd(ctx context.Context, client *kube.Client, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	if run.Status.StartTime != nil && kube.BetweenPods(run) && !run.Status.Phase.Final() && run.Status.Outputs == nil {
		c.notef(onVolume)
	}
	asker := &asker{console: c.console, cluster: c.cluster, client: client}
	f := follower{
		client: client, status: screenOf(c.ErrOut), show: c.show, attend: asker.attend,
		noJournal: func(err error) error {
			if run.Spec.TTLSecondsAfterFinished == nil || !apierrors.IsNotFound(err) {
				return err
			}
			c.notef("warning: the transcript may be incomplete, as the run was deleted after its TTL\n")
			return nil
		},
	}
	return f.follow(ctx, run)
}

func (c *logsCommand) show(e journal.Entry) error {
	if c.last.Type == "" && e.Type != journal.Start {
		c.notef("warning: the pod's log has lost the start of the journal; the archive holds it once the run has ended\n")
	}
	c.last = e
	if c.output != "" {
		return c.printAs(c.output, e, "")
	}
	t := transcript{screen: screenOf(c.Out)}
	return t.write(t.render(e))
}
