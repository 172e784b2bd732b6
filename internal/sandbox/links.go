package sandbox

import (
	"context"

	"gatehouse.dev/gatehouse/internal/nofollow"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// Links returns those of the directories, and of the matches of the globs, that lead elsewhere in the workspace.
func (s *Sandbox) Links(ctx context.Context, dirs, globs []string) (links []workspace.Link, err error) {
	for _, dir := range dirs {
		if target := nofollow.Resolve(s.root, dir); target != dir && !workspace.Within(target, "..") {
			links = append(links, workspace.Link{Name: dir, Target: target})
		}
	}
	hidden, err := s.hiddenLinks(ctx, dirs, globs)
	return append(links, hidden...), err
}
