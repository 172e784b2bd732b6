package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/workspace"
)

const (
	// localIgnoreFile is in the /tmp that a toolbox's processes share.
	localIgnoreFile = "/tmp/.gatehouse-gitignore"
	localTimeout    = time.Minute
)

// These run at the top of the workspace. The paths that they pass on are quoted by git, one a line.
const (
	localGit   = "git -c core.fsmonitor=false -c core.hooksPath=/dev/null"
	skipScript = `printf %s "$1" >` + localIgnoreFile + `
		cat >` + localIgnoreFile + `-hidden
		paths=$(` + localGit + ` ls-files -t --cached --ignored --exclude-from=` + localIgnoreFile + `-hidden | sed -n 's/^H //p')
		[ -z "$paths" ] || printf '%s\n' "$paths" | ` + localGit + ` update-index --skip-worktree --stdin || exit
		printf 'skipped\n%s' "$paths"`
	unskipScript = localGit + " update-index --no-skip-worktree --stdin"
)

// PassOver has git pass over the restricted files of a person's own repository, which is the workspace
// of box. Unlike Hide, it leaves the history alone. Processes must get env, and restore undoes its marks
// in the index. It does nothing where git does not work.
func PassOver(ctx context.Context, box *toolbox.Client, rules Restrictions) (env map[string]string, restore func() error) {
	restore = func() error { return nil }
	if rules.Key() == "" {
		return nil, restore
	}
	if found, err := box.Manifest(ctx, []string{".git/index"}); err != nil || len(found) == 0 {
		return nil, restore
	}
	run := func(script, input string, args ...string) (string, error) {
		// An interrupted step could leave marks that nobody knows of.
		result, err := box.Call(context.WithoutCancel(ctx), toolbox.Call{
			Tool: "git", Hidden: rules.Hidden, Regions: []workspace.Region{{Path: ".git", Access: workspace.Writable}},
			Program: &toolbox.Program{Command: append([]string{"sh", "-c", script, "sh"}, args...), Input: []byte(input), Timeout: localTimeout},
		}, nil)
		if err == nil && result.IsError {
			err = errors.New(result.Text)
		}
		return cmp.Or(result.Whole, result.Text), err
	}

	// A read-only file is ignored only while it is untracked: git can read it.
	unreadable := Restrictions{Hidden: rules.Hidden, Regions: slices.Clone(rules.Regions)}
	for i, region := range unreadable.Regions {
		if region.Access == workspace.ReadOnly {
			unreadable.Regions[i].Access = workspace.Writable
		}
	}
	printed, err := run(skipScript, unreadable.ignorePatterns("."), rules.ignorePatterns("."))
	if err != nil {
		return nil, restore
	}
	if skipped := strings.TrimPrefix(printed, "skipped\n"); skipped != "" {
		restore = func() error {
			if _, err := run(unskipScript, skipped+"\n"); err != nil {
				return fmt.Errorf("git still skips the hidden files; undo that with git update-index --no-skip-worktree: %w", err)
			}
			return nil
		}
	}
	return map[string]string{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.excludesFile", "GIT_CONFIG_VALUE_0": localIgnoreFile}, restore
}
