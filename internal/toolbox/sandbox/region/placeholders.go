package region

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
)

// Placeholders manages the empty directories that are created for regions that do not exist, because a mount needs a
// mount point. Removing a directory detaches the mounts on it in every sandbox, so a placeholder stays until no sandbox
// holds its path.
type Placeholders struct {
	root    *os.Root
	scratch *scratch.Dir
	// recordDir, if set, is a directory in scratch with one file for each placeholder, for Recover.
	recordDir string

	mu      sync.Mutex
	holders map[string]int
	made    map[string]bool
}

// NewPlaceholders returns the Placeholders of the workspace at root.
func NewPlaceholders(root *os.Root, dir *scratch.Dir) *Placeholders {
	return &Placeholders{root: root, scratch: dir, holders: map[string]int{}, made: map[string]bool{}}
}

// Hold keeps a placeholder at name from being removed until Release.
func (p *Placeholders) Hold(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holders[name]++
}

// Create makes a placeholder at name. The caller must hold name.
func (p *Placeholders) Create(name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.made[name]
	if !known {
		p.remember(name)
	}
	err := p.scratch.RetryWhenFull(func() error {
		return p.inParent(name, func(dir *os.Root, base string) error { return dir.Mkdir(base, 0o755) })
	})
	if err != nil && !known {
		p.forget(name)
	}
	return err
}

// Release undoes Hold for names, which list parents first. It removes each placeholder that is empty and no longer
// held.
func (p *Placeholders) Release(names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Backward(names) {
		p.holders[name]--
		if p.holders[name] > 0 {
			continue
		}
		if p.made[name] {
			// A directory that a process has put files in is not removed, and stops being a placeholder.
			_ = p.inParent(name, removeEmptyDir)
			p.forget(name)
		}
		delete(p.holders, name)
	}
}

// Keep turns dir and its parents from placeholders into ordinary directories.
func (p *Placeholders) Keep(dir string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; dir != path.Dir(dir); dir = path.Dir(dir) {
		if p.made[dir] {
			p.forget(dir)
		}
	}
}

func (p *Placeholders) inParent(name string, use func(dir *os.Root, base string) error) error {
	_, err := nofollow.InParent(p.root, name, func(dir *os.Root, base string) (struct{}, error) {
		return struct{}{}, use(dir, base)
	})
	return err
}

func removeEmptyDir(dir *os.Root, base string) error {
	if info, err := dir.Lstat(base); err != nil || !info.IsDir() {
		return err
	}
	return dir.Remove(base)
}

// Has reports whether name is a placeholder.
func (p *Placeholders) Has(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.made[name]
}

// Recover removes the placeholders that are recorded in recordDir, and records new ones there from now on.
func (p *Placeholders) Recover(recordDir string) {
	p.recordDir = recordDir
	var names []string
	records, _ := os.ReadDir(recordDir)
	for _, record := range records {
		file := filepath.Join(recordDir, record.Name())
		if name, err := os.ReadFile(file); err == nil && p.recordOf(string(name)) == file {
			names = append(names, string(name))
		} else {
			_ = os.Remove(file) // The record is incomplete, so its placeholder was never created.
		}
	}
	slices.Sort(names)
	for _, name := range slices.Backward(names) {
		_ = p.inParent(name, removeEmptyDir)
		p.forget(name)
	}
}

func (p *Placeholders) recordOf(name string) string {
	return filepath.Join(p.recordDir, fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

// remember notes a new placeholder. If the record cannot be written, a crash leaves at worst an empty directory.
func (p *Placeholders) remember(name string) {
	p.made[name] = true
	if p.recordDir != "" {
		_ = p.scratch.RetryWhenFull(func() error { return os.WriteFile(p.recordOf(name), []byte(name), 0o600) })
	}
}

func (p *Placeholders) forget(name string) {
	delete(p.made, name)
	if p.recordDir != "" {
		_ = os.Remove(p.recordOf(name))
	}
}
