package gitguard

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// FirstUnsafe returns the first of the paths at which a write could change what git executes, or "". tmp is the
// directory that processes see as /tmp. Every link counts as unsafe wherever it leads, because a command can move the
// link before it writes.
func (g *Guard) FirstUnsafe(paths []workspace.Written, tmp string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	// sensitive holds the paths that decide what git executes, whether they exist or not, and the directories above
	// them.
	sensitive := map[string]bool{}
	s := g.scanWorkspace(everything, nil)
	for name := range s.found {
		for dir := range workspace.PathAndParents(name) {
			sensitive[dir] = true
		}
	}
	for _, written := range paths {
		name, inside := workspace.Locate(written.Path)
		// The top of the workspace cannot be replaced, and a file that is copied into it is listed under its own path.
		isSensitive := inside && sensitive[name] && (name != "." || written.Tree)
		if isSensitive || s.err != nil || !g.isPlain(written, tmp) {
			return path.Clean(written.Path)
		}
	}
	return ""
}

// isPlain reports that there is no link on the way to a path and, if a whole tree is written, no link or repository in
// it.
func (g *Guard) isPlain(written workspace.Written, tmp string) bool {
	at, local := "/", ""
	for component := range strings.SplitSeq(written.Path, "/") {
		at = path.Join(at, component)
		if at == "/" {
			continue
		}
		local = g.localPath(at, tmp)
		if local == "" {
			return false
		}
		if info, err := os.Lstat(local); !isMissing(err) && (err != nil || isLink(info)) {
			return false
		}
	}
	return !written.Tree || filepath.WalkDir(local, refuseLinks) == nil
}

// localPath translates a sandbox's path in the workspace or /tmp to the toolbox's path. It returns "" for any other
// path.
func (g *Guard) localPath(name, tmp string) string {
	if rel, inside := workspace.Locate(name); inside {
		return g.root.Name() + "/" + rel
	}
	below, found := strings.CutPrefix(name+"/", "/tmp/")
	local := filepath.Join(tmp, below)
	// Outside a pod, the workspace and the home can lie in /tmp themselves.
	if !found || slices.ContainsFunc([]string{g.root.Name(), g.home}, func(dir string) bool { return workspace.Within(local, dir) }) {
		return ""
	}
	return local
}

// refuseLinks is a WalkDirFunc that fails at a link, a repository, or what it cannot read.
func refuseLinks(_ string, entry fs.DirEntry, err error) error {
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	info, err := entry.Info()
	if err == nil && (isLink(info) || workspace.InGitDir(entry.Name())) {
		return fs.ErrExist
	}
	return err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// isLink reports whether a file is a symlink or has several hard links.
func isLink(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return !ok || info.Mode().Type() == fs.ModeSymlink || !info.IsDir() && stat.Nlink > 1
}
