package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// instructionFiles are where a repository keeps its notes for agents, in order of preference.
var instructionFiles = []string{"AGENTS.md", "CLAUDE.md"}

// loadInstructions journals the first of the workspace's instruction files that the model could read
// without an approval. It does so once, before the first turn.
func (a *agent) loadInstructions(ctx context.Context) error {
	if !a.spec.LoadsInstructions() || a.past.instructed || a.conversation.State().Turn > 0 {
		return nil
	}
	// A file that cannot be listed cannot be read either, so only a lost toolbox matters.
	found, err := a.Toolbox.Manifest(ctx, instructionFiles)
	if errors.Is(err, toolboxrpc.ErrLost) {
		return err
	}
	for _, name := range instructionFiles {
		if !slices.ContainsFunc(found, func(e toolboxrpc.Entry) bool { return e.Path == name && (e.Size > 0 || e.Target != "") }) {
			continue
		}
		entry, err := a.readInstructions(ctx, name)
		if err == nil {
			err = a.record(entry)
		}
		if err != nil || entry.Text != "" {
			return err
		}
	}
	return nil
}

// readInstructions reads a file as the model's read_file would. The entry has no Text if that fails or needs a person.
func (a *agent) readInstructions(ctx context.Context, name string) (journal.Entry, error) {
	t, err := a.awaitTerms(ctx)
	if err != nil {
		return journal.Entry{}, err
	}
	read := policy.Call{Tool: tool.ReadFile, Args: tool.Args{"path": name}, Deps: a.deps}
	verdict, err := invoke.Judge(ctx, a.Toolbox, t.gate, read)
	entry := journal.Entry{
		Type: journal.Instructions, Path: name, Action: string(verdict.Action), Rule: verdict.Rule, Reason: verdict.Explain(), Audit: verdict.Audit,
	}
	if err != nil || verdict.Action != v1alpha1.ActionAllow {
		return entry, err
	}
	result, err := invoke.Runner{Toolbox: a.Toolbox}.Run(ctx, invoke.Job{Gate: t.gate, Call: read, Verdict: verdict})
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
