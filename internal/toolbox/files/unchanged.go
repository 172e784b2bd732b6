package files

import (
	"context"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// scanWorkers is how many subtrees are scanned at a time. A worker that waits for others keeps its slot, so there are more of
// them than cores.
const scanWorkers = 8

// unchangedScan finds the directories below which nothing differs from the baseline. It lists each directory and checks each
// file's ctime, as the comparison would. It can use several cores, because it reports nothing in order.
type unchangedScan struct {
	baseline map[string]baselineEntry
	skip     []string
	// children counts the baseline's entries in each directory.
	children map[string]int
	workers  chan struct{}

	mu    sync.Mutex
	found map[string]bool
}

// unchangedDirs returns the directories that the comparison need not enter. In doubt, a directory is not among them.
func (w *Workspace) unchangedDirs(ctx context.Context, baseline map[string]baselineEntry, skip []string) map[string]bool {
	if len(baseline) == 0 {
		return nil
	}
	s := &unchangedScan{baseline: baseline, skip: skip, children: map[string]int{}, workers: make(chan struct{}, scanWorkers), found: map[string]bool{}}
	for name := range baseline {
		if name != "." {
			s.children[path.Dir(name)]++
		}
	}
	// The comparison meets the same error, and reports it.
	_ = w.withNode(".", func(top node) error {
		s.scan(ctx, top)
		return nil
	})
	return s.found
}

// scan reports whether a directory is unchanged. It also scans the subdirectories of one that has changed.
func (s *unchangedScan) scan(ctx context.Context, n node) bool {
	var changed atomic.Bool
	children := 0
	err := n.enter(func(dir nofollow.Dir) error {
		var subtrees sync.WaitGroup
		defer subtrees.Wait()
		return eachChild(ctx, dir, n.path, func(child node) error {
			children++
			switch before, existed := s.baseline[child.path]; {
			case !existed, slices.Contains(s.skip, child.path):
				changed.Store(true)
			case child.Name == gitDir:
			case before.Mode.IsDir():
				s.start(&subtrees, func() { changed.CompareAndSwap(false, !s.scan(ctx, child)) })
			case !changed.Load():
				info, err := dir.Lstat(child.Name)
				changed.CompareAndSwap(false, err != nil || !before.isUntouched(info))
			}
			return nil
		})
	})
	if err != nil || changed.Load() || children != s.children[n.path] {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found[n.path] = true
	return true
}

// start runs work in another goroutine if a worker is free, and otherwise in this one.
func (s *unchangedScan) start(group *sync.WaitGroup, work func()) {
	select {
	case s.workers <- struct{}{}:
		group.Go(func() {
			work()
			<-s.workers
		})
	default:
		work()
	}
}
