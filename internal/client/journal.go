package client

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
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
	content, err := c.Archive(ctx, run)
	if err != nil {
		return err
	}
	var last time.Time
	err = walkJournal(content, func(e journal.Entry) error {
		last = e.Time
		return visit(e)
	})
	if err != nil || run.Status.RecoveredJournal == nil {
		return err
	}
	content, err = c.fromConfigMaps(ctx, run, run.Status.RecoveredJournal)
	if err != nil {
		return err
	}
	return walkJournal(content, func(e journal.Entry) error {
		if !e.Time.After(last) && e.Type != journal.End {
			return nil
		}
		return visit(e)
	})
}

func walkJournal(content io.ReadCloser, visit func(journal.Entry) error) error {
	defer func() { _ = content.Close() }()
	return archive.Visitor{Entry: visit}.Walk(content)
}

func (c *Client) logSoFar(ctx context.Context, run *v1alpha1.AgentRun, visit func(journal.Entry) error) error {
	switch err := c.readLog(ctx, run, false, visit); {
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
	log, err := forResource(c.core.Get(), run.Namespace, "pods").Name(run.Status.PodName).SubResource("log").
		Param("container", podlayout.AgentContainer).Param("follow", strconv.FormatBool(follow)).Stream(ctx)
	if err != nil {
		return access{"get", podLogs, run.Namespace}.explain(err)
	}
	defer func() { _ = log.Close() }()
	return journal.ReadLog(log, visit)
}
