package runaway

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	storageInterval = 25 * time.Millisecond
	// measureInterval is the longest time between two walks. Without a walk, space that other pods free on the node
	// can hide what a call writes.
	measureInterval = 10 * time.Second
	// cleanupAllowance is how much a call may add to directories that are already too full, so that it can clean up.
	cleanupAllowance = 64 << 10
	// clockSlack allows for the coarse clock that sets file times.
	clockSlack = 10 * time.Millisecond
)

// Storage is a limit on what some directories of one file system hold together.
type Storage struct {
	limit int64
	// dirs begins with the workspace.
	dirs []string

	mu   sync.Mutex
	last measurement
	// removed has the paths in the workspace of the files that were removed to stay within the limit.
	removed map[string]bool
}

// measurement is the result of one walk of the directories.
type measurement struct {
	used int64
	at   time.Time
	// free is the file system's free space at the latest estimate. lost is the sum of its decreases since the walk.
	free, lost int64
}

// NewStorage returns a limit, in bytes, on the workspace and the directories of temporary files.
func NewStorage(limit int64, workspace string, temporary ...string) *Storage {
	s := &Storage{limit: limit, dirs: append([]string{workspace}, temporary...), removed: map[string]bool{}}
	s.measure(context.Background(), nil)
	return s
}

// Removed reports whether the file at a path of the workspace was ever removed to stay within the limit. s may be nil.
func (s *Storage) Removed(path string) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.removed[path]
}

// threshold is the usage at which calls are stopped. The last tenth is for logs, and for what a call writes before it is stopped.
func (s *Storage) threshold() int64 { return s.limit - s.limit/10 }

func (s *Storage) lastMeasurement() measurement {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// estimate returns the usage without a walk. It assumes that our processes caused every decrease of the file
// system's free space since the last walk.
func (s *Storage) estimate() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	free := freeBytes(s.dirs[0])
	s.last.lost += max(0, s.last.free-free)
	s.last.free = free
	return s.last.used + s.last.lost
}

func (s *Storage) measure(ctx context.Context, each func(file)) int64 {
	m := measurement{free: freeBytes(s.dirs[0]), at: time.Now()}
	walk(ctx, s.dirs, func(f file) {
		m.used += f.size
		if each != nil {
			each(f)
		}
	})
	if ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.last = m
	}
	return m.used
}

// file is an entry of one of the directories.
type file struct {
	dir, path string
	// size is the space that the file takes on disk.
	size    int64
	regular bool
	// born is the birth time, written the mtime and changed the ctime. A process can set the mtime to any value.
	// It cannot set the ctime, but a rename alone updates that.
	born, written, changed time.Time
}

// callStorage tracks the storage during one call.
type callStorage struct {
	*Storage
	start   time.Time
	ceiling int64
}

func (s *Storage) beginCall() *callStorage {
	s.estimate() // What was freed before the call must not hide what it writes.
	return &callStorage{Storage: s, start: time.Now().Add(-clockSlack), ceiling: max(s.threshold(), s.lastMeasurement().used+cleanupAllowance)}
}

func (c *callStorage) check(ctx context.Context) Stop {
	due := time.Since(c.lastMeasurement().at) > measureInterval && time.Since(c.start) > time.Second
	if estimate := c.estimate(); !due && estimate <= c.ceiling {
		return ""
	}
	if used := c.measure(ctx, nil); used <= c.ceiling {
		return ""
	}
	return c.stop(nil)
}

// reclaim runs after the call has ended. If the call took the usage past its ceiling, reclaim removes files that the call wrote.
func (c *callStorage) reclaim() Stop {
	if estimate := c.estimate(); estimate <= c.threshold() {
		return ""
	}
	var written []file
	used := c.measure(context.Background(), func(f file) {
		if f.regular && f.changed.After(c.start) && (f.born.After(c.start) || f.written.After(c.start)) {
			written = append(written, f)
		}
	})
	if used <= c.ceiling {
		return ""
	}
	defer c.measure(context.Background(), nil)
	var removed []string
	for _, f := range c.chooseFilesToRemove(written, used) {
		if err := remove(f); err != nil {
			continue
		}
		removed = append(removed, c.describe(f))
		if f.dir == c.dirs[0] {
			c.mu.Lock()
			c.removed[f.path] = true
			c.mu.Unlock()
		}
	}
	return c.stop(removed)
}

// chooseFilesToRemove picks among the files that the call wrote, the largest of each kind first.
func (c *callStorage) chooseFilesToRemove(written []file, used int64) (chosen []file) {
	slices.SortFunc(written, func(a, b file) int { return cmp.Compare(b.size, a.size) })
	var temporary, created, older []file
	var createdBytes int64
	for _, f := range written {
		switch {
		case f.dir != c.dirs[0]:
			temporary = append(temporary, f)
		case f.born.After(c.start):
			created, createdBytes = append(created, f), createdBytes+f.size
		default:
			older = append(older, f)
		}
	}
	takeUntil := func(files []file, goal int64) {
		for ; len(files) > 0 && used > goal; files = files[1:] {
			chosen, used = append(chosen, files[0]), used-files[0].size
		}
	}
	takeUntil(temporary, c.threshold())
	// Remove a file of the workspace only if the pod would otherwise be evicted, because even a new file may
	// have replaced an old one, as with sed -i. Remove older files only if removing all new files is not enough.
	takeUntil(older, c.limit-1+createdBytes)
	takeUntil(created, c.limit-1)
	return chosen
}

func (c *callStorage) describe(f file) string {
	if f.dir == c.dirs[0] {
		return fmt.Sprintf("%.200q", f.path)
	}
	return fmt.Sprintf("the temporary file %.200q", filepath.Base(f.path))
}

func (c *callStorage) stop(removed []string) Stop {
	const named = 5
	text := "Stopped, because the workspace, /tmp and the home were about to use up the " + mebibytes(c.limit) + " of storage that they share."
	if len(removed) > named {
		removed = append(removed[:named], fmt.Sprintf("%d more", len(removed)-named))
	}
	if len(removed) > 0 {
		text += " The largest files that the call wrote were removed: " + strings.Join(removed, ", ") + "."
	}
	return Stop(text + " Delete what is not needed before writing more.")
}
