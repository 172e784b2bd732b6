package kube

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/archive"
	"gatehouse.dev/gatehouse/internal/journal"
	"gatehouse.dev/gatehouse/internal/podspec"
)

var errJournalVersion = errors.New("the journal has a format that this release cannot read; update the plugin")

// Journal returns a run's journal so far: from its archive, or else from its pod's log.
// That of a run that has not started is empty.
func (c *Client) Journal(ctx context.Context, run *v1alpha1.AgentRun) ([]journal.Entry, error) {
	if run.Status.Outputs != nil {
		packed, err := c.Archive(ctx, run)
		if err != nil {
			return nil, err
		}
		return archive.Read(bytes.NewReader(packed), func(*tar.Header, io.Reader) error { return nil })
	}
	if run.Status.StartTime == nil {
		return nil, nil
	}
	var entries []journal.Entry
	switch err := c.readLog(ctx, run, false, func(e journal.Entry) { entries = append(entries, e) }); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the journal of %s was lost with its pod, before it could be stored", run.Name)
	case apierrors.IsBadRequest(err) && !run.Status.Phase.Final():
		return nil, nil // The kubelet has not yet seen the container start.
	default:
		return entries, err
	}
}

// FollowLog gives visit each entry in the log of a started run's pod, until ctx ends or the log is
// refused. After a disconnect it starts again from the first entry.
func (c *Client) FollowLog(ctx context.Context, run *v1alpha1.AgentRun, visit func(journal.Entry)) error {
	for {
		if err := c.readLog(ctx, run, true, visit); refused(err) || errors.Is(err, errJournalVersion) {
			return err
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (c *Client) readLog(ctx context.Context, run *v1alpha1.AgentRun, follow bool, visit func(journal.Entry)) error {
	log, err := in(c.core.Get(), run.Namespace, "pods").Name(run.Status.PodName).SubResource("log").
		Param("container", podspec.AgentContainer).Param("follow", strconv.FormatBool(follow)).Stream(ctx)
	if err != nil {
		return access{"get", podLogs, run.Namespace}.explain(err)
	}
	defer func() { _ = log.Close() }()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the log of the pod %s: %w", run.Status.PodName, err)
		}
		var e journal.Entry
		switch {
		case json.Unmarshal(line, &e) != nil, e.Version == 0: // The agent's own messages share the log.
		case e.Version != journal.Version:
			return errJournalVersion
		default:
			visit(e)
		}
	}
}
