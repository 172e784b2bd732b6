package sandbox

import (
	"context"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Links returns those of dirs, and of the matches of globs, that lead to another place in the workspace through a
// symlink. An element of dirs may be the glob of a rule, and then stands for its matches.
func (s *Sandbox) Links(ctx context.Context, dirs []string, globs workspace.Globs) (links []workspace.Link, err error) {
	for _, dir := range dirs {
		if target := nofollow.Resolve(s.root, dir); target != dir && !workspace.IsGlob(dir) && !workspace.Within(target, "..") {
			links = append(links, workspace.Link{Name: dir, Target: target})
		}
	}
	hidden, err := s.hiddenLinks(ctx, dirs, globs)
	return append(links, hidden...), err
}
