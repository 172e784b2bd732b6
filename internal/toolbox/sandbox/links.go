package sandbox

import (
	"context"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Links returns a Link for each path in dirs, and each match of globs, that leads through a symlink to another place
// in the workspace. An element of dirs may be the glob of a rule, and then stands for its matches.
func (s *Sandbox) Links(ctx context.Context, dirs []string, globs workspace.Globs) (links []workspace.Link, err error) {
	for _, dir := range dirs {
		if target := nofollow.Resolve(s.root, dir); target != dir && !workspace.IsGlob(dir) && !workspace.Within(target, "..") {
			links = append(links, workspace.Link{Name: dir, Target: target})
		}
	}
	hidden, err := s.hiddenLinks(ctx, dirs, globs)
	return append(links, hidden...), err
}
