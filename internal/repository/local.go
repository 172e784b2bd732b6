package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

const (
	// localIgnoreFile is in the /tmp that a toolbox's processes share.
	localIgnoreFile = "/tmp/.gatehouse-gitignore"
	localTimeout    = time.Minute
)

// These scripts run at the top of the workspace. They exchange paths one a line, quoted by git.
const (
	localGit   = "git -c core.fsmonitor=false -c core.hooksPath=/dev/null"
	listScript = `printf %s "$1" >` + localIgnoreFile + `
		cat >` + localIgnoreFile + `-hidden
		echo listed
		` + localGit + ` ls-files -t --cached --ignored --exclude-from=` + localIgnoreFile + `-hidden | sed -n 's/^H //p'`
	skipScript   = localGit + " update-index --skip-worktree --stdin"
	unskipScript = localGit + " update-index --no-skip-worktree --stdin"
)

// SkipRestricted makes git skip the restricted files of a user's own repository, which is the workspace of box. Unlike Hide, it
// does not change the history. The caller gives env to each process, and calls restore to clear the skip-worktree bits in
// the index. SkipRestricted does nothing if git does not work there.
func SkipRestricted(ctx context.Context, box *toolboxrpc.Client, rules Restrictions) (env map[string]string, restore func() error) {
	restore = func() error { return nil }
	if rules.Key() == "" {
		return nil, restore
	}
	if found, err := box.Manifest(ctx, []string{".git/index"}); err != nil || len(found) == 0 {
		return nil, restore
	}
	run := func(script, input string, args ...string) (string, error) {
		// The call ignores cancellation, because an interrupted script could set bits that restore does not know of.
		result, err := box.Call(context.WithoutCancel(ctx), toolboxrpc.Call{
			Tool: "git", Hidden: rules.Hidden, Regions: []workspace.Region{{Path: ".git", Access: workspace.Writable}},
			Program: &toolboxrpc.Program{Command: append([]string{"sh", "-c", script, "sh"}, args...), Input: []byte(input), Timeout: localTimeout},
		}, nil)
		if err == nil && result.IsError {
			err = errors.New(result.Text)
		}
		return cmp.Or(result.Whole, result.Text), err
	}

	printed, err := run(listScript, rules.candidatePatterns(), rules.ignorePatterns("."))
	if err != nil {
		return nil, restore
	}
	var skipped string
	for line := range strings.Lines(strings.TrimPrefix(printed, "listed\n")) {
		name := strings.TrimSuffix(line, "\n")
		if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			name = unquoted
		}
		if rules.hiddenRootByName(name) != "" {
			skipped += strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	if skipped != "" {
		if _, err := run(skipScript, skipped); err != nil {
			return nil, restore
		}
		restore = func() error {
			if _, err := run(unskipScript, skipped); err != nil {
				return fmt.Errorf("git still skips the hidden files; undo that with git update-index --no-skip-worktree: %w", err)
			}
			return nil
		}
	}
	return map[string]string{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": localIgnoreFile}, restore
}

// candidatePatterns returns .gitignore patterns that match at least every hidden file.
func (r Restrictions) candidatePatterns() string {
	var patterns strings.Builder
	for _, glob := range r.Hidden {
		patterns.WriteString(globPatterns("/", ".", glob.Pattern))
	}
	if r.Rules.MayHide() {
		for _, glob := range r.Rules.Globs {
			patterns.WriteString(globPatterns("/", ".", glob))
		}
	}
	for _, region := range r.Regions {
		if region.Access == workspace.Hidden {
			fmt.Fprintln(&patterns, literalPattern(region.Path))
		}
	}
	return patterns.String()
}
