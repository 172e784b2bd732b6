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

// Reaches returns the first of the paths by which a write may change what git executes, or "". Processes
// see the directory tmp as /tmp. No link is followed: each counts, as a command can move it before it writes.
func (g *Guard) Reaches(paths []workspace.Written, tmp string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	// steering has the files that decide what git executes, present or not, and the directories above them.
	steering := map[string]bool{}
	s := g.scanWorkspace(everything, nil)
	for name := range s.found {
		for dir := range workspace.Lineage(name) {
			steering[dir] = true
		}
	}
	for _, written := range paths {
		name, inside := workspace.Locate(written.Path)
		// The top cannot be replaced, and what is copied into it has a path of its own.
		steers := inside && steering[name] && (name != "." || written.Tree)
		if steers || s.err != nil || !g.isPlain(written, tmp) {
			return path.Clean(written.Path)
		}
	}
	return ""
}

// isPlain reports whether no link lies on the way to a path, nor a link or a repository in its tree.
func (g *Guard) isPlain(written workspace.Written, tmp string) bool {
	at, local := "/", ""
	for component := range strings.SplitSeq(written.Path, "/") {
		if at = path.Join(at, component); at == "/" {
			continue
		}
		if local = g.localPath(at, tmp); local == "" {
			return false
		}
		if info, err := os.Lstat(local); !isMissing(err) && (err != nil || isLink(info)) {
			return false
		}
	}
	return !written.Tree || filepath.WalkDir(local, refuseLinks) == nil
}

// localPath returns where this process finds a path of the workspace or of /tmp, or "" for any other.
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
	} else if err != nil {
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

// isLink reports whether a file is a symbolic link, or has another name.
func isLink(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return !ok || info.Mode().Type() == fs.ModeSymlink || !info.IsDir() && stat.Nlink > 1
}
