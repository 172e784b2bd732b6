package sandbox

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

//go:embed history.sh
var historyScript string

const historyTimeout = 30 * time.Second

// mountPoints is replaced in tests, which cannot mount.
var mountPoints = mountinfo.GetMounts

// volumeRepository is a git repository on a volume. The toolbox must not rewrite a user's volume, so it cannot remove
// hidden files from this repository.
type volumeRepository struct {
	// worktree is gitDir for a bare repository.
	worktree, gitDir string
	// route lists the paths that were visited to find gitDir.
	route []string
	history
}

// find returns the workspace path of the first file in the history that passes the test, or "".
func (r volumeRepository) find(test func(name string) bool) string {
	for _, name := range r.paths {
		name = path.Join(r.worktree, name)
		if test(name) {
			return name
		}
	}
	return ""
}

// hideHistories hides the git directory of each repository on a volume that has a hidden file in its
// history. searched holds the directories in which the globs could match.
func (s *Sandbox) hideHistories(ctx context.Context, root *os.File, tree *region.Node, cmd Command, searched []string) error {
	tree.Any(func(r *region.Node) bool {
		if r.Own == workspace.Hidden {
			searched = slices.AppendSeq(searched, workspace.PathAndParents(r.Path))
		}
		return false
	})
	repositories, err := s.volumeRepositories(ctx, root, searched)
	if err != nil {
		return err
	}
	for _, r := range repositories {
		if tree.Hides(r.gitDir + "/objects") {
			continue
		}
		why := "git could not list its history, which may hold files that the policy hides"
		if r.listed {
			if r.find(func(name string) bool { return tree.Hides(name) || cmd.Hidden.Cover(name) || cmd.Rules.Hides(name) }) == "" {
				continue
			}
			why = "its history holds a file that the policy hides"
		}
		for _, name := range r.route {
			tree.Pin(name)
		}
		if objects := nofollow.Resolve(s.root, r.gitDir+"/objects"); !workspace.Within(objects, "..") {
			tree.Hide(objects) // objects may be a symlink
		}
		tree.Hide(r.gitDir)
		if cmd.Note != nil {
			cmd.Note(fmt.Sprintf("Git does not work in %.200q: it is on a volume, and %s. Work on its files without git.", r.worktree, why))
		}
	}
	return nil
}

// historyLinks reports each git directory on a volume as the target of a link, named after a file in its history that
// the globs match or that is in one of dirs. File tools then restrict the git directory as they do that file, because
// Git LFS may store the file's plain content there.
func (s *Sandbox) historyLinks(ctx context.Context, root *os.File, dirs []string, globs workspace.Globs, searched []string) (links []workspace.Link, err error) {
	tests := []func(string) bool{globs.Cover}
	for _, dir := range dirs {
		searched = slices.AppendSeq(searched, workspace.PathAndParents(dir))
		tests = append(tests, func(name string) bool { return workspace.Covers(dir, name) })
	}
	repositories, err := s.volumeRepositories(ctx, root, searched)
	for _, r := range repositories {
		if !r.listed {
			links = append(links, workspace.Link{Name: workspace.AnyName, Target: r.gitDir})
		}
		for _, test := range tests {
			if name := r.find(test); name != "" {
				links = append(links, workspace.Link{Name: name, Target: r.gitDir})
			}
		}
	}
	return links, err
}

// volumeRepositories returns the repositories on volumes whose work tree is one of dirs.
func (s *Sandbox) volumeRepositories(ctx context.Context, root *os.File, dirs []string) (found []volumeRepository, err error) {
	if len(dirs) == 0 {
		return nil, nil
	}
	volumes, err := volumesBelow(root)
	if err != nil {
		return nil, err
	}
	onVolume := map[string]bool{}
	for _, dir := range dirs {
		if slices.ContainsFunc(volumes, func(volume string) bool { return workspace.Within(dir, volume) }) && path.Base(dir) != ".git" {
			onVolume[dir] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(onVolume)) {
		if r, exists := s.repositoryAt(root, dir); exists {
			if r.history, err = s.historyOf(ctx, r.gitDir); err != nil {
				return nil, err
			}
			found = append(found, r)
		}
	}
	return found, nil
}

// volumesBelow returns the mount points in the workspace, relative to it.
func volumesBelow(root *os.File) (volumes []string, err error) {
	top, err := filepath.EvalSymlinks(nofollow.ProcPath(root))
	if err != nil {
		return nil, fmt.Errorf("finding the workspace: %w", err)
	}
	mounts, err := mountPoints(nil)
	if err != nil {
		return nil, fmt.Errorf("listing the volumes: %w", err)
	}
	for _, mount := range mounts {
		if name, below := strings.CutPrefix(mount.Mountpoint, top+"/"); below {
			volumes = append(volumes, name)
		}
	}
	return volumes, nil
}

// repositoryAt finds the directory that holds the objects of dir, as git would.
func (s *Sandbox) repositoryAt(root *os.File, dir string) (volumeRepository, bool) {
	r := volumeRepository{worktree: dir, gitDir: dir}
	exists := func(name string) bool {
		_, err := s.root.Lstat(path.Join(r.gitDir, name))
		return err == nil
	}
	enter := func(name string) {
		if !path.IsAbs(name) {
			name = r.gitDir + "/" + name
		}
		r.gitDir = nofollow.Trace(s.root, name, func(step string) { r.route = append(r.route, step) })
	}
	if exists(".git") {
		enter(".git")
		if target, isPointer := strings.CutPrefix(firstLine(root, r.gitDir), "gitdir: "); isPointer {
			r.gitDir = dir
			enter(target)
		}
		if common := firstLine(root, r.gitDir+"/commondir"); common != "" {
			r.route = append(r.route, r.gitDir+"/commondir")
			enter(common)
		}
	}
	return r, r.gitDir != "." && exists("HEAD") && exists("objects")
}

// firstLine returns the first line of a readable regular file, and otherwise "".
func firstLine(root *os.File, name string) string {
	file, err := region.NewFile(nofollow.OpenBeneath(root, name, unix.O_RDONLY|unix.O_NONBLOCK))
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	if !file.Type.IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(file, unix.PathMax))
	line, _, _ := strings.Cut(string(content), "\n")
	return strings.TrimSuffix(line, "\r")
}

// historyOf lists a repository's paths by running git in a read-only sandbox. The result is cached until the objects
// change.
func (s *Sandbox) historyOf(ctx context.Context, gitDir string) (history, error) {
	s.histories.Lock()
	defer s.histories.Unlock()
	state := s.objectsState(gitDir)
	if known, exists := s.histories.byGitDir[gitDir]; exists && known.state == state {
		return known, nil
	}
	limited, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	var paths strings.Builder
	// Approved gives the script a TMPDIR that no unapproved process can reach.
	list := Command{Argv: []string{"bash", "-c", historyScript, "history.sh", gitDir}, Approved: true, Output: &paths, Errors: io.Discard}
	status, err := s.run(limited, list)
	if ctx.Err() != nil {
		return history{}, ctx.Err()
	}
	h := history{state: state, listed: err == nil && status == 0, paths: strings.FieldsFunc(paths.String(), func(r rune) bool { return r == 0 })}
	if s.histories.byGitDir == nil {
		s.histories.byGitDir = map[string]history{}
	}
	s.histories.byGitDir[gitDir] = h
	return h, nil
}

// objectsState returns a string that changes whenever a repository gets a new object.
func (s *Sandbox) objectsState(gitDir string) string {
	var state strings.Builder
	entries, _ := fs.ReadDir(s.root.FS(), gitDir+"/objects") // the script fails on what cannot be read
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			fmt.Fprintln(&state, entry.Name(), info.ModTime().UnixNano())
		}
	}
	return state.String()
}
