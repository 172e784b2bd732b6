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

// ErrNoPod says that a run that goes on has no pod whose log could be read.
var ErrNoPod = errors.New("the run has no pod now")

// BetweenPods reports whether a run has parted from a pod, and not yet got the next.
func BetweenPods(run *v1alpha1.AgentRun) bool { return run.Status.NextAttemptTime != nil }

// Journal gives visit a run's journal so far: from its pod's log, or from its archive once it has ended.
// That of a run that has not started is empty.
func (c *Client) Journal(ctx context.Context, run *v1alpha1.AgentRun, visit func(journal.Entry) error) error {
	switch status := run.Status; {
	case status.Outputs == nil && status.StartTime == nil:
		return nil
	case status.Outputs.IsFinal(), status.Phase.Final():
		return c.StoredJournal(ctx, run, visit)
	case status.Outputs.IsSnapshot() && status.AgentID == "":
		return ErrNoPod // its next pod has no log yet
	}
	return c.logSoFar(ctx, run, visit)
}

// StoredJournal gives visit the journal in a run's archive, and then any later entries that were saved from its pod's log.
func (c *Client) StoredJournal(ctx context.Context, run *v1alpha1.AgentRun, visit func(journal.Entry) error) error {
	packed, err := c.Archive(ctx, run)
	if err != nil {
		return err
	}
	var last time.Time
	err = walkJournal(packed, func(e journal.Entry) error {
		last = e.Time
		return visit(e)
	})
	if err != nil || run.Status.RecoveredJournal == nil {
		return err
	}
	if packed, err = c.fromConfigMaps(ctx, run, run.Status.RecoveredJournal); err != nil {
		return err
	}
	return walkJournal(packed, func(e journal.Entry) error {
		if !e.Time.After(last) && e.Type != journal.End {
			return nil
		}
		return visit(e)
	})
}

func walkJournal(packed io.ReadCloser, visit func(journal.Entry) error) error {
	defer func() { _ = packed.Close() }()
	return archive.Visitor{Entry: visit}.Walk(packed)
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

// FollowLog gives visit each entry in the log of a started run's pod, until ctx ends or the log is
// refused. After a disconnect it starts again from the first entry that the log still has.
func (c *Client) FollowLog(ctx context.Context, run *v1alpha1.AgentRun, visit func(e journal.Entry, first bool)) error {
	for {
		first := true
		err := c.readLog(ctx, run, true, func(e journal.Entry) error {
			visit(e, first)
			first = false
			return nil
		})
		if refused(err) || errors.Is(err, journal.ErrNewer) {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (c *Client) readLog(ctx context.Context, run *v1alpha1.AgentRun, follow bool, visit func(journal.Entry) error) error {
	log, err := in(c.core.Get(), run.Namespace, "pods").Name(run.Status.PodName).SubResource("log").
		Param("container", podlayout.AgentContainer).Param("follow", strconv.FormatBool(follow)).Stream(ctx)
	if err != nil {
		return access{"get", podLogs, run.Namespace}.explain(err)
	}
	defer func() { _ = log.Close() }()
	return journal.ReadLog(log, visit)
}
