package gitguard

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/quarantine"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

// hookNames are those of githooks(5). Git runs no other file of a hooks directory.
var hookNames = strings.Fields("applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg " +
	"commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update " +
	"reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman p4-changelist " +
	"p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change")

// scan visits the files that decide what git executes, in the way that git would find them. Given an earlier snapshot,
// it undoes each change before it reads further, so it follows only the references that the snapshot had.
type scan struct {
	root     *os.Root
	searches *searchcache.Cache
	// regions and readOnly say where the scan may undo a change.
	regions  regionSets
	readOnly []string
	// before is nil for a scan that only records. found also has the paths at which there is no file.
	before, found snapshot
	seen          map[[2]string]bool
	mover         quarantine.Mover

	undone []string
	err    error
}

func newScan(root *os.Root, before snapshot) *scan {
	return &scan{root: root, mover: quarantine.Mover{Top: root.Name()}, regions: everything, before: before, found: snapshot{}, seen: map[[2]string]bool{}}
}

// repositoriesAbove visits the repositories whose work tree holds a path.
func (s *scan) repositoriesAbove(name string) {
	for dir := range workspace.PathAndParents(name) {
		s.repository(dir)
	}
}

// repositoriesBelow visits the repositories in a directory, at any depth. It follows no symlink. empty means that a
// later scan can skip the directory, until something changes there.
func (s *scan) repositoriesBelow(parent *os.Root, base, name string) (empty bool) {
	return s.mayUndo(name) && s.searches.Search(name, "repositories", func() bool { return s.searchEntries(parent, base, name) })
}

func (s *scan) searchEntries(parent *os.Root, base, name string) (empty bool) {
	info, err := parent.Lstat(base)
	if err != nil || !info.IsDir() || len(name) > nofollow.MaxPath {
		return false
	}
	s.unlock(name, info, quarantine.ReadRights)
	dir, err := parent.OpenRoot(base)
	if err != nil {
		return false
	}
	defer func() { _ = dir.Close() }()
	// Listing through os.Root costs a system call for each entry. Listing by path is safe here, because it yields only
	// names, which are then opened through the Root.
	entries, err := os.ReadDir(s.root.Name() + "/" + name)
	empty = err == nil
	if err != nil { // the whole path may be too long
		entries, _ = fs.ReadDir(dir.FS(), ".")
	}
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), ".git") {
			s.repository(name)
			empty = false
		} else if entry.IsDir() && !s.repositoriesBelow(dir, entry.Name(), path.Join(name, entry.Name())) {
			empty = false
		}
	}
	return empty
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
		return
	}
	if target := s.pointer(name, worktree, "gitdir: "); target != "" {
		s.gitDir(target, worktree)
	}
}

// gitDir visits a repository's own directory. The work tree is empty if it is not known.
func (s *scan) gitDir(name, worktree string) {
	dir, inside := s.resolve(name)
	if !inside {
		return
	}
	if first := s.markSeen(dir, worktree); !first {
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

// gitDirsIn visits the git directories of submodules or linked work trees. A submodule's name may contain slashes.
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
		if path.Base(dir) == "_" { // each of husky's hooks runs the file of the same name in the directory above
			s.visit(path.Dir(dir)+"/"+hook, wholeContent)
		}
	}
}

// config visits a configuration file, the files that it includes, and the hooks that it names.
func (s *scan) config(name, worktree string) {
	resolved, content := s.visit(name, func(content string) string {
		var active strings.Builder
		for _, entry := range parseConfig(content) {
			ofSubmodule := entry.key == "core.worktree" && strings.Contains(name, ".git/modules/") // git sets this in every submodule
			if !workspace.InertGitSetting(entry.key) && !lfsSettings[entry] && !ofSubmodule {
				_, _ = fmt.Fprintf(&active, "%q=%q\n", entry.key, entry.value)
			}
		}
		return active.String()
	})
	if first := s.markSeen(resolved, worktree); !first {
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

// pointer visits a file that names a git directory, and returns that name or "". Git creates such files for submodules
// and work trees. So a process may create or change one if it leads, without a symlink, into a .git directory that is
// not on a read-only volume.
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

// locate resolves a path from one of git's files against dir. The result is not cleaned, because ".." may follow a
// symlink.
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

func (s *scan) markSeen(name, worktree string) (first bool) {
	key := [2]string{name, worktree}
	seen := s.seen[key]
	s.seen[key] = true
	return !seen
}

// resolve returns where a path leads. It checks each symlink on the way before following it.
func (s *scan) resolve(name string) (resolved string, inside bool) {
	resolved = nofollow.Trace(s.root, name, func(step string) {
		info, err := s.root.Lstat(step)
		if err == nil && info.Mode().Type() == fs.ModeSymlink || s.before[step].Mode.Type() == fs.ModeSymlink {
			s.check(step, wholeContent)
		} else if err == nil && info.IsDir() {
			s.unlock(step, info, quarantine.ReadRights)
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
