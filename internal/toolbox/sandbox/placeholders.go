package sandbox

import (
	"os"
	"path"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// placeholders are the empty directories that stand in for regions that do not exist, since a mount
// needs something to sit on. Removing one lifts the mounts on it in every sandbox, so it stays for
// as long as any sandbox holds its path.
type placeholders struct {
	root    *os.Root
	reserve *reserve
	// ledger, if set, is a directory in scratch with a record of each one that was made.
	ledger string

	mu      sync.Mutex
	holders map[string]int
	made    map[string]bool
}

func newPlaceholders(root *os.Root, reserve *reserve) *placeholders {
	return &placeholders{root: root, reserve: reserve, holders: map[string]int{}, made: map[string]bool{}}
}

// hold keeps name from being removed until it is released.
func (p *placeholders) hold(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holders[name]++
}

// create makes the placeholder name, which the caller holds.
func (p *placeholders) create(name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.made[name]
	if !known {
		p.remember(name)
	}
	err := p.reserve.spendOn(func() error {
		return p.inParent(name, func(dir *os.Root, base string) error { return dir.Mkdir(base, 0o755) })
	})
	if err != nil && !known {
		p.forget(name)
	}
	return err
}

// release undoes the holds on names, given parents first, and removes the placeholders that are free and empty.
func (p *placeholders) release(names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Backward(names) {
		if p.holders[name]--; p.holders[name] > 0 {
			continue
		}
		if p.made[name] {
			// This fails for a directory that has been given content, which is a placeholder no more.
			_ = p.inParent(name, removeEmptyDir)
			p.forget(name)
		}
		delete(p.holders, name)
	}
}

func (p *placeholders) keep(dir string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; dir != path.Dir(dir); dir = path.Dir(dir) {
		if p.made[dir] {
			p.forget(dir)
		}
	}
}

func (p *placeholders) inParent(name string, use func(dir *os.Root, base string) error) error {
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
