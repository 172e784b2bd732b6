package sandbox

import (
	"context"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Links returns those of the directories, and of the matches of the globs, that lead elsewhere in the workspace.
// A directory may be a rule's glob, which stands for its matches.
func (s *Sandbox) Links(ctx context.Context, dirs []string, globs workspace.Globs) (links []workspace.Link, err error) {
	for _, dir := range dirs {
		if target := nofollow.Resolve(s.root, dir); target != dir && !workspace.IsGlob(dir) && !workspace.Within(target, "..") {
			links = append(links, workspace.Link{Name: dir, Target: target})
		}
	}
	hidden, err := s.hiddenLinks(ctx, dirs, globs)
	return append(links, hidden...), err
}
