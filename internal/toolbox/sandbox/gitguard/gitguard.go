// Package gitguard undoes what processes change of the files that decide what git executes: its
// configuration, its hooks, and the files and links that lead to them.
//
// The kernel cannot refuse these writes. Git itself replaces its configuration for harmless ends, a
// repository can appear anywhere, and a Landlock rule that protected one file would close all of .git.
package gitguard

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Guard watches over one workspace and one home. It is safe for concurrent use.
type Guard struct {
	root *os.Root
	home string
	// record is the file in which the baseline outlives this process.
	record string
	// readOnly lists the read-only volumes inside the workspace.
	readOnly func(dir string) ([]string, error)

	mu sync.Mutex
	// baseline is nil unless a process is watched, or a change could not be undone.
	baseline *baseline
	watched  int
}

// baseline is how things were before the processes that now run.
type baseline struct {
	Grants          grants
	Workspace, Home snapshot
}

// New returns a Guard that keeps its record in a file that no process can reach.
func New(root *os.Root, home, record string) *Guard {
	return &Guard{root: root, home: home, record: record, readOnly: readOnlyMountsBelow}
}

// Watch calls run, whose process has these regions and the home, and returns the paths at which
// it has undone a change. It does not call run while an earlier change cannot be undone.
func (g *Guard) Watch(regions []workspace.Region, run func()) (undone []string, err error) {
	earlier, err := g.begin(regions)
	if err != nil {
		return earlier, err
	}
	run()
	undone, err = g.end()
	return append(earlier, undone...), err
}

func (g *Guard) begin(regions []workspace.Region) (undone []string, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var granted grants
	if g.baseline != nil {
		if undone, err = g.undo(); err != nil {
			return undone, err
		}
		granted = g.baseline.Grants
	}
	// Another process may be running, whose changes a new baseline would adopt.
	if !granted.has(regions) {
		granted = append(granted, regions)
		g.baseline = &baseline{Grants: granted, Workspace: g.scanWorkspace(granted, nil).files(), Home: g.scanHome(nil).files()}
		if encoded, err := json.Marshal(g.baseline); err == nil {
			_ = os.WriteFile(g.record, encoded, 0o600) // A full volume must not stop the rm that frees it.
		}
	}
	g.watched++
	return undone, nil
}

func (g *Guard) end() ([]string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.watched--
	return g.settle()
}

// Recover undoes the changes of processes that a killed Guard was watching.
func (g *Guard) Recover() {
	g.mu.Lock()
	defer g.mu.Unlock()
	var kept baseline
	if encoded, err := os.ReadFile(g.record); err == nil && json.Unmarshal(encoded, &kept) == nil {
		g.baseline = &kept
		_, _ = g.settle() // The next Watch tries again, and reports a failure.
	}
}

// settle undoes changes, and drops a baseline that is no longer needed.
func (g *Guard) settle() ([]string, error) {
	undone, err := g.undo()
	if err == nil && g.watched == 0 {
		g.baseline = nil
		_ = os.Remove(g.record)
	}
	return undone, err
}

func (g *Guard) undo() ([]string, error) {
	inWorkspace, inHome := g.scanWorkspace(g.baseline.Grants, g.baseline.Workspace), g.scanHome(g.baseline.Home)
	undone := inWorkspace.undone
	for _, name := range inHome.undone {
		undone = append(undone, "~/"+name)
	}
	if err := errors.Join(inWorkspace.err, inHome.err); err != nil {
		return undone, fmt.Errorf("a change to what git executes cannot be undone; remove it in an approved call: %w", err)
	}
	return undone, nil
}

// workspaceScan returns a scan that leaves read-only volumes alone, and everything if it cannot tell where they are.
func (g *Guard) workspaceScan(granted grants, before snapshot) *scan {
	s := newScan(g.root, before)
	s.grants = granted
	if s.readOnly, s.err = g.readOnly(g.root.Name()); s.err != nil {
		s.readOnly = []string{"."}
	}
	return s
}

func (g *Guard) scanWorkspace(granted grants, before snapshot) *scan {
	// A process can have taken our rights to the top, which then cannot be reached by way of itself.
	if info, err := os.Stat(g.root.Name()); err == nil && granted.writable(".") && info.Mode()&searchable != searchable {
		_ = os.Chmod(g.root.Name(), info.Mode()|searchable)
		defer func() { _ = os.Chmod(g.root.Name(), info.Mode()) }()
	}
	s := g.workspaceScan(granted, before)
	defer s.relock()
	for _, dir := range granted.tops() {
		s.repositoriesAbove(dir)
		if !workspace.InGitDir(dir) {
			s.repositoriesBelow(g.root, dir, dir)
		}
	}
	return s
}

func (g *Guard) scanHome(before snapshot) *scan {
	_ = os.Chmod(g.home, 0o700) // A process may have changed it. If this fails, so does the opening.
	root, err := os.OpenRoot(g.home)
	s := newScan(root, before)
	if s.err = err; err != nil {
		return s
	}
	defer func() { _ = root.Close() }()
	defer s.relock()
	s.config(".gitconfig", "")
	s.config(".config/git/config", "")
	return s
}

// files returns what was found, less the paths at which there is nothing.
func (s *scan) files() snapshot {
	maps.DeleteFunc(s.found, func(_ string, f file) bool { return f.Active == nil && f.Content == nil })
	return s.found
}

// Steers reports whether writing a resolved path would change what git executes in a repository that holds it.
func (g *Guard) Steers(name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.workspaceScan(everything, nil)
	defer s.relock()
	s.repositoriesAbove(name)
	if _, found := s.found[name]; found {
		return true
	}
	info, err := g.root.Lstat(name)
	if err != nil {
		return false
	}
	for steering := range s.files() {
		if other, err := g.root.Lstat(steering); err == nil && os.SameFile(info, other) { // a hard link
			return true
		}
	}
	return false
}
