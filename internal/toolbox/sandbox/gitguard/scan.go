package gitguard

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// hookNames are those of githooks(5). Git runs no other file of a hooks directory.
var hookNames = strings.Fields("applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg " +
	"commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update " +
	"reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman p4-changelist " +
	"p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change")

// scan visits the files that decide what git executes, as git would find them. Given an earlier snapshot,
// it undoes each change before it reads on, and so follows only what that snapshot held.
type scan struct {
	root *os.Root
	// grants and readOnly say where it may undo a change.
	grants   grants
	readOnly []string
	// before is nil for a scan that only records. found also has the paths at which there is no file.
	before, found snapshot
	seen          map[[2]string]bool
	// modes are those of the directories that had to be opened up, in that order.
	modes []lockedDir

	undone []string
	err    error
}

func newScan(root *os.Root, before snapshot) *scan {
	return &scan{root: root, grants: everything, before: before, found: snapshot{}, seen: map[[2]string]bool{}}
}

// repositoriesAbove visits the repositories whose work tree holds a path.
func (s *scan) repositoriesAbove(name string) {
	for dir := range workspace.Lineage(name) {
		s.repository(dir)
	}
}

// repositoriesBelow visits those in a directory, at any depth. It follows no link.
func (s *scan) repositoriesBelow(parent *os.Root, base, name string) {
	if !s.guards(name) {
		return
	}
	info, err := parent.Lstat(base)
	if err != nil || !info.IsDir() || len(name) > nofollow.MaxPath {
		return
	}
	s.unlock(name, info, searchable)
	dir, err := parent.OpenRoot(base)
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	// A listing by way of a Root takes a system call for each entry. This one gives only names, which are opened in the Root.
	entries, err := os.ReadDir(s.root.Name() + "/" + name)
	if err != nil { // the whole path may be too long
		entries, _ = fs.ReadDir(dir.FS(), ".")
	}
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), ".git") {
			s.repository(name)
		} else if entry.IsDir() {
			s.repositoriesBelow(dir, entry.Name(), path.Join(name, entry.Name()))
		}
	}
}

// repository visits the .git of a work tree, which is a directory, a link, or a file that names a directory.
func (s *scan) repository(worktree string) {
	name := path.Join(worktree, ".git")
	if _, err := s.root.Lstat(name); err != nil {
		return
	}
	name, inside := s.resolve(name)
	if !inside {
		return
	}
	if info, err := s.root.Lstat(name); err == nil && info.IsDir() {
		s.gitDir(name, worktree)
	} else if target := s.pointer(name, worktree, "gitdir: "); target != "" {
		s.gitDir(target, worktree)
	}
}

// gitDir visits a repository's own directory. The work tree is empty if it is not known.
func (s *scan) gitDir(name, worktree string) {
	dir, inside := s.resolve(name)
	if !inside || !s.first(dir, worktree) {
		return
	}
	if common := s.pointer(dir+"/commondir", dir, ""); common != "" {
		s.gitDir(common, worktree)
	}
	s.config(dir+"/config", worktree)
	s.config(dir+"/config.worktree", worktree)
	s.visit(dir+"/info/attributes", wholeContent)
	s.hooks(dir + "/hooks")
	s.gitDirsIn(dir + "/modules")
	s.gitDirsIn(dir + "/worktrees")
}

// gitDirsIn visits those of submodules or linked work trees. A submodule's name may hold slashes.
func (s *scan) gitDirsIn(name string) {
	dir, inside := s.resolve(name)
	if !inside {
		return
	}
	entries, _ := fs.ReadDir(s.root.FS(), dir)
	for _, entry := range entries {
		below := path.Join(dir, entry.Name())
		if _, err := s.root.Lstat(below + "/HEAD"); err == nil {
			s.gitDir(below, "")
		} else if entry.IsDir() {
			s.gitDirsIn(below)
		}
	}
}

func (s *scan) hooks(dir string) {
	for _, hook := range hookNames {
		s.visit(dir+"/"+hook, hookContent)
		if path.Base(dir) == "_" { // husky's hooks only start their namesakes in the directory above
			s.visit(path.Dir(dir)+"/"+hook, wholeContent)
		}
	}
}

// config visits a configuration file, the files that it includes, and the hooks that it names.
func (s *scan) config(name, worktree string) {
	resolved, content := s.visit(name, func(content string) string {
		var active strings.Builder
		for _, entry := range parseConfig(content) {
			ofSubmodule := entry.key == "core.worktree" && strings.Contains(name, ".git/modules/") // git gives each one
			if !workspace.InertGitSetting(entry.key) && !lfsSettings[entry] && !ofSubmodule {
				_, _ = fmt.Fprintf(&active, "%q=%q\n", entry.key, entry.value)
			}
		}
		return active.String()
	})
	if !s.first(resolved, worktree) {
		return
	}
	for _, entry := range parseConfig(content) {
		switch section, _, _ := strings.Cut(entry.key, "."); {
		case entry.value == "" || entry.value[0] == '~':
		case entry.key == "core.hookspath" && worktree != "":
			s.hooks(strings.TrimRight(s.locate(worktree, entry.value), "/"))
		case (section == "include" || section == "includeif") && strings.HasSuffix(entry.key, ".path"):
			s.config(s.locate(path.Dir(name), entry.value), worktree)
		}
	}
}

// pointer visits a file that names a repository's directory, and returns that name or "". Git makes such
// files for submodules and work trees, so one may come or change if it leads straight into a .git that is on no read-only volume.
func (s *scan) pointer(name, relativeTo, prefix string) string {
	target := func(content string) string {
		return s.locate(relativeTo, strings.TrimRight(strings.TrimPrefix(content, prefix), "\r\n"))
	}
	_, content := s.visit(name, func(content string) string {
		to := nofollow.Resolve(s.root, target(content))
		straight := to == path.Clean(target(content)) || path.Join(workspace.Root, to) == path.Clean(target(content))
		if straight && !workspace.Within(to, "..") && workspace.InGitDir(to) && !s.isReadOnly(to) && !strings.Contains(content, "\x00") {
			return ""
		}
		return wholeContent(content)
	})
	if content == "" {
		return ""
	}
	return target(content)
}

// locate returns the path that a file of git's gives, uncleaned, as ".." may follow a link.
func (s *scan) locate(dir, name string) string {
	// Under Landlock, git knows the workspace by its real name.
	if rest, inside := strings.CutPrefix(name, s.root.Name()+"/"); inside {
		return "./" + rest
	}
	if path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

func (s *scan) first(name, worktree string) bool {
	key := [2]string{name, worktree}
	seen := s.seen[key]
	s.seen[key] = true
	return !seen
}

// resolve returns where a path leads, and checks each link on the way before it follows that.
func (s *scan) resolve(name string) (resolved string, inside bool) {
	resolved = nofollow.Trace(s.root, name, func(step string) {
		info, err := s.root.Lstat(step)
		if err == nil && info.Mode().Type() == fs.ModeSymlink || s.before[step].Mode.Type() == fs.ModeSymlink {
			s.check(step, wholeContent)
		} else if err == nil && info.IsDir() {
			s.unlock(step, info, searchable)
		}
	})
	return resolved, !workspace.Within(resolved, "..")
}

// visit checks the file to which a path leads, and returns its name and content.
func (s *scan) visit(name string, active activePart) (resolved, content string) {
	resolved, inside := s.resolve(name)
	if !inside {
		return resolved, ""
	}
	return resolved, string(s.check(resolved, active).Content)
}
