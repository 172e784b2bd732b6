// Package gitguard undoes the changes that processes make to the files that decide what git executes: its
// configuration, its hooks, and the files and symlinks that lead to them.
//
// The kernel cannot refuse these writes. Git itself replaces its configuration for harmless reasons, a repository can
// appear anywhere, and a Landlock rule that protected one file would block new files in all of .git.
package gitguard

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/quarantine"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

// Guard watches over one workspace and one home. It is safe for concurrent use.
type Guard struct {
	root     *os.Root
	searches *searchcache.Cache
	home     string
	// record is the file that holds the baseline, for Recover.
	record string
	// readOnly lists the read-only volumes inside the workspace.
	readOnly func(dir string) ([]string, error)

	mu sync.Mutex
	// baseline is nil unless a process is watched, or a change could not be undone.
	baseline *baseline
	watched  int
}

// baseline is the state of the guarded files before the running processes started.
type baseline struct {
	Regions         regionSets `json:"Grants"` // an earlier pod may have left a record with this key
	Workspace, Home snapshot
}

// New returns a Guard. record is the path of a file that no sandboxed process can reach.
func New(root *os.Root, searches *searchcache.Cache, home, record string) *Guard {
	return &Guard{root: root, searches: searches, home: home, record: record, readOnly: readOnlyMountsBelow}
}

// Watch calls run, which runs a process with these regions and the Guard's home. It returns the paths at which it undid
// a change. It does not call run while an earlier change cannot be undone.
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
	var sets regionSets
	if g.baseline != nil {
		if undone, err = g.undo(); err != nil {
			return undone, err
		}
		sets = g.baseline.Regions
	}
	// Another process may be running. Its changes were undone above, so that the new baseline does not adopt them.
	if !sets.has(regions) {
		sets = append(sets, regions)
		g.baseline = &baseline{Regions: sets, Workspace: g.scanWorkspace(sets, nil).files(), Home: g.scanHome(nil).files()}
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
	return g.undoAndFinish()
}

// Recover undoes the changes of processes that a killed Guard was watching.
func (g *Guard) Recover() {
	g.mu.Lock()
	defer g.mu.Unlock()
	var kept baseline
	encoded, _ := os.ReadFile(g.record) // A missing record fails to decode.
	if err := json.Unmarshal(encoded, &kept); err == nil {
		g.baseline = &kept
		_, _ = g.undoAndFinish() // The next Watch tries again, and reports a failure.
	}
}

// undoAndFinish undoes changes, and drops the baseline if no process is watched any more.
func (g *Guard) undoAndFinish() ([]string, error) {
	undone, err := g.undo()
	if err == nil && g.watched == 0 {
		g.baseline = nil
		_ = os.Remove(g.record)
	}
	return undone, err
}

func (g *Guard) undo() ([]string, error) {
	inWorkspace, inHome := g.scanWorkspace(g.baseline.Regions, g.baseline.Workspace), g.scanHome(g.baseline.Home)
	undone := inWorkspace.undone
	for _, name := range inHome.undone {
		undone = append(undone, "~/"+name)
	}
	if err := errors.Join(inWorkspace.err, inHome.err); err != nil {
		return undone, fmt.Errorf("a change to what git executes cannot be undone; remove it in an approved call: %w", err)
	}
	return undone, nil
}

// workspaceScan returns a scan that changes nothing on read-only volumes. If the volumes cannot be listed, the scan
// changes nothing at all.
func (g *Guard) workspaceScan(sets regionSets, before snapshot) *scan {
	s := newScan(g.root, before)
	s.regions, s.searches = sets, g.searches
	s.readOnly, s.err = g.readOnly(g.root.Name())
	if s.err != nil {
		s.readOnly = []string{"."}
	}
	return s
}

func (g *Guard) scanWorkspace(sets regionSets, before snapshot) *scan {
	s := g.workspaceScan(sets, before)
	defer s.mover.Relock()
	if sets.writable(".") {
		s.mover.Unlock(".", quarantine.ReadRights)
	}
	for _, dir := range sets.writableRoots() {
		s.repositoriesAbove(dir)
		if !workspace.InGitDir(dir) {
			s.repositoriesBelow(g.root, dir, dir)
		}
	}
	return s
}

func (g *Guard) scanHome(before snapshot) *scan {
	_ = os.Chmod(g.home, 0o700) // A process may have changed the mode. If this fails, so does OpenRoot.
	root, err := os.OpenRoot(g.home)
	if err != nil {
		return &scan{found: snapshot{}, err: err}
	}
	s := newScan(root, before)
	defer func() { _ = root.Close() }()
	defer s.mover.Relock()
	s.config(".gitconfig", "")
	s.config(".config/git/config", "")
	return s
}

// files returns the scanned files, without the paths that do not exist.
func (s *scan) files() snapshot {
	maps.DeleteFunc(s.found, func(_ string, f file) bool { return f.Active == nil && f.Content == nil })
	return s.found
}

// Configures reports whether writing a resolved path would change what git executes in a repository above it.
func (g *Guard) Configures(name string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.workspaceScan(everything, nil)
	defer s.mover.Relock()
	s.repositoriesAbove(name)
	if _, found := s.found[name]; found {
		return true
	}
	info, err := g.root.Lstat(name)
	if err != nil {
		return false
	}
	for sensitive := range s.files() {
		if other, err := g.root.Lstat(sensitive); err == nil && os.SameFile(info, other) { // a hard link
			return true
		}
	}
	return false
}
