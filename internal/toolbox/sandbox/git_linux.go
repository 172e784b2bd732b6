package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

// runGuarded runs cmd. With GuardGit, it then undoes the changes to the files that decide what git executes.
func (s *Sandbox) runGuarded(ctx context.Context, cmd Command) (status int, err error) {
	if !cmd.GuardGit {
		return s.run(ctx, cmd)
	}
	if err := s.prepare(); err != nil {
		return 0, fmt.Errorf("the sandbox cannot start: %w", err)
	}
	if err := s.checkWrittenWithGit(cmd.WrittenWithGit); err != nil {
		return 0, err
	}
	// Git must not take a directory for a bare repository just because of its contents, which any call can write.
	cmd.Env = withGitSetting(cmd.Env, "safe.bareRepository", "explicit")
	undone, guardErr := s.git.Watch(cmd.Regions, func() { status, err = s.run(ctx, cmd) })
	if len(undone) > 0 && cmd.Undone != nil {
		cmd.Undone(undone)
	}
	return status, errors.Join(err, guardErr)
}

// checkWrittenWithGit fails if a write to one of the paths could change what git executes. The guard would be too late for
// the git that the same command runs.
func (s *Sandbox) checkWrittenWithGit(paths []workspace.Written) error {
	if len(paths) == 0 {
		return nil
	}
	tmp := s.scratch.Path(scratch.Tmp)
	if s.traits.RealPaths {
		tmp = "/tmp"
	}
	if name := s.git.FirstUnsafe(paths, tmp); name != "" {
		return fmt.Errorf("nothing was run: %.200q is or holds a link or a file of git's, so writing or moving it "+
			"may change what git executes; run git in a call of its own", name)
	}
	return nil
}

// withLocalClones makes git clone the workspace by path instead of by file:// URL, if the hidden files in its
// repository have been replaced by substitutes. A clone by path copies the objects. A clone by URL hashes each object
// again, and fails because the originals are missing.
func (s *Sandbox) withLocalClones(given map[string]string) map[string]string {
	if _, err := s.root.Lstat(".git/info/stand-ins"); err != nil {
		return given
	}
	top := workspace.Root
	if s.traits.RealPaths {
		top = s.root.Name()
	}
	return withGitSetting(given, "url."+top+".insteadOf", "file://"+top)
}

// withGitSetting adds a setting to the GIT_CONFIG_* variables, unless they already set that key.
func withGitSetting(given map[string]string, key, value string) map[string]string {
	count, _ := strconv.Atoi(given["GIT_CONFIG_COUNT"])
	for i := range min(count, len(given)) {
		if given[fmt.Sprint("GIT_CONFIG_KEY_", i)] == key {
			return given
		}
	}
	env := map[string]string{}
	maps.Copy(env, given)
	env[fmt.Sprint("GIT_CONFIG_KEY_", count)], env[fmt.Sprint("GIT_CONFIG_VALUE_", count)] = key, value
	env["GIT_CONFIG_COUNT"] = strconv.Itoa(count + 1)
	return env
}
