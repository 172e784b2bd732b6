package client

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/podlayout"
)

// ErrNoPod means that an unfinished run has no pod whose log could be read.
var ErrNoPod = errors.New("the run has no pod now")

// Journal calls visit for each entry of a run's journal so far. It reads the pod's log, or the archive once the run has
// ended. A run that has not started has no entries.
func (c *Client) Journal(ctx context.Context, run *v1alpha1.AgentRun, visit func(journal.Entry) error) error {
	switch status := run.Status; {
	case status.Outputs == nil && status.StartTime == nil:
		return nil
	case status.Outputs.IsFinal(), status.Phase.Final():
		return c.StoredJournal(ctx, run, visit)
	case status.Outputs.IsSnapshot() && status.AgentID == "":
		return ErrNoPod // The next pod has no log yet.
	}
	return c.logSoFar(ctx, run, visit)
}

// StoredJournal calls visit for each entry in a run's archive, and then for any later entries that the manager recovered
// from the pod's log.
func (c *Client) StoredJournal(ctx context.Context, run *v1alpha1.AgentRun, visit func(journal.Entry) error) error {
	return c.storedLines(ctx, run, journal.Decoding(visit))
}

func (c *Client) logSoFar(ctx context.Context, run *v1alpha1.AgentRun, visit func(journal.Entry) error) error {
	return explainMissingLog(c.readLog(ctx, run, false, visit))
}

func explainMissingLog(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return ErrNoPod
	case apierrors.IsBadRequest(err):
		return nil // The kubelet has not yet seen the container start.
	default:
		return err
	}
}

// FollowLog calls visit for each entry in the log of a started run's pod, until ctx ends or access is denied. After a
// disconnect it starts again at the oldest entry that the log still has, and sets first for that entry.
func (c *Client) FollowLog(ctx context.Context, run *v1alpha1.AgentRun, visit func(e journal.Entry, first bool)) error {
	for {
		first := true
		err := c.readLog(ctx, run, true, func(e journal.Entry) error {
			visit(e, first)
			first = false
			return nil
		})
		if isAuthError(err) || errors.Is(err, journal.ErrNewer) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryInterval):
		}
	}
}

func (c *Client) readLog(ctx context.Context, run *v1alpha1.AgentRun, follow bool, visit func(journal.Entry) error) error {
	log, err := c.openLog(ctx, run, follow, 0)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	return journal.ReadLog(log, visit)
}

// openLog returns the last tail lines of the agent's log, or all of it for 0.
func (c *Client) openLog(ctx context.Context, run *v1alpha1.AgentRun, follow bool, tail int) (io.ReadCloser, error) {
	request := forResource(c.core.Get(), run.Namespace, "pods").Name(run.Status.PodName).SubResource("log").
		Param("container", podlayout.AgentContainer).Param("follow", strconv.FormatBool(follow))
	if tail > 0 {
		request.Param("tailLines", strconv.Itoa(tail))
	}
	log, err := request.Stream(ctx)
	return log, access{"get", podLogs, run.Namespace}.explain(err)
}
