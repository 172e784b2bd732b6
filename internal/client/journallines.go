package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const lostEntries = "The pod's log has lost some earlier entries. The archive has them once the run has ended."

// JournalSource says where a journal's lines came from.
type JournalSource int

// The sources of a journal.
const (
	// FromNowhere is for a run that has no entries yet.
	FromNowhere JournalSource = iota
	FromLog
	// FromSnapshot is for a run that goes on, and whose log cannot be read.
	FromSnapshot
	FromArchive
)

// JournalLines calls visit for each line of a run's journal so far, and decodes none. If tail is above 0 and the source
// is the pod's log, only so many of its last lines are read. Otherwise the run's snapshot supplies what rotation has taken
// from the log, and a Cut entry marks what is still missing.
func (c *Client) JournalLines(ctx context.Context, run *v1alpha1.AgentRun, tail int, visit func(line []byte) error) (JournalSource, error) {
	switch status := run.Status; {
	case status.Outputs == nil && status.StartTime == nil:
		return FromNowhere, nil
	case status.Outputs.IsFinal(), status.Phase.Final():
		return FromArchive, c.storedLines(ctx, run, visit)
	case status.Outputs.IsSnapshot() && status.AgentID == "":
		return FromSnapshot, c.storedLines(ctx, run, visit)
	}
	started := false
	err := c.logLines(ctx, run, false, tail, func(line []byte) error {
		isFirst := !started
		started = true
		if isFirst && tail == 0 && typeOf(line) != journal.Start {
			if err := c.linesBefore(ctx, *run, timeOf(line), visit); err != nil {
				return err
			}
		}
		return visit(line)
	})
	switch {
	case started:
		return FromLog, err
	case run.Status.Outputs.IsSnapshot():
		return FromSnapshot, c.storedLines(ctx, run, visit)
	}
	return FromNowhere, explainMissingLog(err)
}

// linesBefore visits what is known of the journal before a log's first entry.
func (c *Client) linesBefore(ctx context.Context, run v1alpha1.AgentRun, first time.Time, visit func([]byte) error) error {
	reachesLog := false
	if run.Status.Outputs.IsSnapshot() {
		err := c.storedLines(ctx, &run, func(line []byte) error {
			if timeOf(line).Before(first) || typeOf(line) == journal.Cut {
				return visit(line)
			}
			reachesLog = true
			return nil
		})
		if err != nil || reachesLog {
			return err
		}
	}
	cut, err := journal.Encode([]journal.Entry{{Version: journal.Version, Time: first, Type: journal.Cut, Text: lostEntries}})
	if err != nil {
		return err
	}
	return visit(cut)
}

// WatchLog calls changed for the last entry in the log of a started run's pod and for each new one, until ctx ends or
// access is denied.
func (c *Client) WatchLog(ctx context.Context, run *v1alpha1.AgentRun, changed func()) {
	// A long entry takes several lines of the kubelet's file, and only a whole entry is seen.
	const tail = 20
	var last time.Time
	for {
		err := c.logLines(ctx, run, true, tail, func(line []byte) error {
			if at := timeOf(line); at.After(last) {
				last = at
				changed()
			}
			return nil
		})
		if isAuthError(err) || errors.Is(err, journal.ErrNewer) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryInterval):
		}
	}
}

// logLines leaves out the agent's own messages.
func (c *Client) logLines(ctx context.Context, run *v1alpha1.AgentRun, follow bool, tail int, visit func([]byte) error) error {
	log, err := c.openLog(ctx, run, follow, tail)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("reading the pod's log: %w", err)
		case !bytes.HasPrefix(line, []byte(`{"v":`)):
			continue
		case gjson.GetBytes(line, "v").Int() != journal.Version:
			return journal.ErrNewer
		}
		if err := visit(line); err != nil {
			return err
		}
	}
}

// storedLines is StoredJournal for lines.
func (c *Client) storedLines(ctx context.Context, run *v1alpha1.AgentRun, visit func([]byte) error) error {
	content, err := c.Archive(ctx, run)
	if err != nil {
		return err
	}
	var lastLine []byte
	err = walkJournal(content, func(line []byte) error {
		lastLine = line
		return visit(line)
	})
	if err != nil || run.Status.RecoveredJournal == nil {
		return err
	}
	content, err = c.fromConfigMaps(ctx, run, run.Status.RecoveredJournal)
	if err != nil {
		return err
	}
	last := timeOf(lastLine)
	return walkJournal(content, func(line []byte) error {
		if !timeOf(line).After(last) && typeOf(line) != journal.End {
			return nil
		}
		return visit(line)
	})
}

func walkJournal(content io.ReadCloser, visit func([]byte) error) error {
	defer func() { _ = content.Close() }()
	return archive.Visitor{Line: visit}.Walk(content)
}

func typeOf(line []byte) journal.Type { return journal.Type(gjson.GetBytes(line, "type").Str) }
func timeOf(line []byte) time.Time    { return gjson.GetBytes(line, "time").Time() }
