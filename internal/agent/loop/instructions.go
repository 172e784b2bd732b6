package loop

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
)

// instructionFiles are where a repository keeps its notes for agents, in order of preference.
var instructionFiles = []string{"AGENTS.md", "CLAUDE.md"}

// loadInstructions journals the first of the workspace's instruction files that the model could read
// without an approval. It does so once, before the first turn.
func (l *Loop) loadInstructions(ctx context.Context) error {
	if s := l.conversation.State(); !l.Session.Spec.LoadsInstructions() || s.Instructed || s.Turn > s.EarlierTurns {
		return nil
	}
	// A file that cannot be listed cannot be read either, so only a lost toolbox matters.
	found, err := l.Workdir.Toolbox.Manifest(ctx, instructionFiles)
	if errors.Is(err, toolboxrpc.ErrLost) {
		return err
	}
	for _, name := range instructionFiles {
		if !slices.ContainsFunc(found, func(e toolboxrpc.Entry) bool { return e.Path == name && (e.Size > 0 || e.Target != "") }) {
			continue
		}
		entry, err := l.readInstructions(ctx, name)
		if err != nil {
			return err
		}
		err = l.Session.Record(entry)
		if err != nil || entry.Text != "" {
			return err
		}
	}
	return nil
}

// readInstructions reads a file as the model's read_file would. The entry has no Text if that fails or needs a person.
func (l *Loop) readInstructions(ctx context.Context, name string) (journal.Entry, error) {
	verdict, result, err := l.Dispatcher.ReadIfAllowed(ctx, name)
	entry := journal.Entry{
		Type: journal.Instructions, Path: name, Action: string(verdict.Action), Rule: verdict.Rule, Reason: verdict.Explain(), Audit: verdict.Audit,
	}
	switch {
	case err != nil:
		return entry, fmt.Errorf("reading %s: %w", name, err)
	case result.IsError:
		entry.IsError, entry.Reason = true, result.Text
	default:
		entry.Text = strings.TrimRight(result.Text, " \t\r\n")
	}
	return entry, nil
}
