package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// runGuarded runs cmd, and then undoes what it changed of what git executes.
func (s *Sandbox) runGuarded(ctx context.Context, cmd Command) (status int, err error) {
	if _, err := s.base(); err != nil {
		return 0, fmt.Errorf("the sandbox cannot start: %w", err)
	}
	if err := s.checkBesideGit(cmd.BesideGit); err != nil {
		return 0, err
	}
	cmd.Env = withExplicitBareRepositories(cmd.Env)
	undone, guardErr := s.git.Watch(cmd.Regions, func() { status, err = s.run(ctx, cmd, nil) })
	if len(undone) > 0 && cmd.Undone != nil {
		cmd.Undone(undone)
	}
	return status, errors.Join(err, guardErr)
}

// checkBesideGit fails if writing one of the paths may change what git executes, which the command's own git would then do.
func (s *Sandbox) checkBesideGit(paths []workspace.Written) error {
	if len(paths) == 0 {
		return nil
	}
	tmp := filepath.Join(s.scratch, tmpDir)
	if s.config.Backend == Landlock {
		tmp = "/tmp"
	}
	if name := s.git.Reaches(paths, tmp); name != "" {
		return fmt.Errorf("nothing was run: %.200q is or holds a link or a file of git's, so writing or moving it "+
			"may change what git executes; run git in a call of its own", name)
	}
	return nil
}

// withExplicitBareRepositories keeps git from taking a directory for a repository because of the files in
// it, which any call could have written. The run's own variables can say otherwise.
func withExplicitBareRepositories(given map[string]string) map[string]string {
	return withGitSetting(given, "safe.bareRepository", "explicit")
}

// withLocalClones has git clone the workspace by its path, if stand-ins have replaced hidden files in its
// repository. A path is cloned by copying the objects. Over file://, git hashes each and then misses the real ones.
func (s *Sandbox) withLocalClones(given map[string]string) map[string]string {
	if _, err := s.root.Lstat(".git/info/stand-ins"); err != nil {
		return given
	}
	top := workspace.Root
	if s.config.Backend == Landlock {
		top = s.root.Name()
	}
	return withGitSetting(given, "url."+top+".insteadOf", "file://"+top)
}

// withGitSetting adds a setting to those in the variables, unless they have its key.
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
