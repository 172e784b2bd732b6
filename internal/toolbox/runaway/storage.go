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
	// recountInterval bounds how long space that others free on the node can hide what a call writes.
	recountInterval = 10 * time.Second
	// cleanupRoom is what a call may add to directories that are too full already.
	cleanupRoom = 64 << 10
	// clockSlack covers the coarse clock by which files are stamped.
	clockSlack = 10 * time.Millisecond
)

// Storage is a limit on what some directories of one file system hold together.
type Storage struct {
	limit int64
	// dirs begins with the workspace.
	dirs []string

	mu   sync.Mutex
	last count
	// removed has the paths in the workspace of the files that were removed to stay within the limit.
	removed map[string]bool
}

// count is what the directories held at one time.
type count struct {
	used int64
	at   time.Time
	// free is what the file system had at the latest look, and lost the sum of its drops since the count.
	free, lost int64
}

// NewStorage returns a limit, in bytes, on the workspace and the directories of temporary files.
func NewStorage(limit int64, workspace string, temporary ...string) *Storage {
	s := &Storage{limit: limit, dirs: append([]string{workspace}, temporary...), removed: map[string]bool{}}
	s.recount(context.Background(), nil)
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

// mark is where calls are stopped. The rest is for what they write until that is noticed, and for logs.
func (s *Storage) mark() int64 { return s.limit - s.limit/10 }

func (s *Storage) lastCount() count {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// estimate takes all that the file system has lost since the count to be ours, which spares most checks a walk.
func (s *Storage) estimate() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	free := freeBytes(s.dirs[0])
	s.last.lost += max(0, s.last.free-free)
	s.last.free = free
	return s.last.used + s.last.lost
}

func (s *Storage) recount(ctx context.Context, each func(file)) int64 {
	c := count{free: freeBytes(s.dirs[0]), at: time.Now()}
	walk(ctx, s.dirs, func(f file) {
		c.used += f.size
		if each != nil {
			each(f)
		}
	})
	if ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.last = c
	}
	return c.used
}

// file is an entry of one of the directories.
type file struct {
	dir, path string
	// size is what it takes on disk.
	size    int64
	regular bool
	// written can be set to any time. changed cannot, but follows a mere rename too.
	born, written, changed time.Time
}

// account follows one call.
type account struct {
	*Storage
	start   time.Time
	ceiling int64
}

func (s *Storage) open() *account {
	s.estimate() // What was freed before the call must not hide what it writes.
	return &account{Storage: s, start: time.Now().Add(-clockSlack), ceiling: max(s.mark(), s.lastCount().used+cleanupRoom)}
}

func (a *account) check(ctx context.Context) Stop {
	due := time.Since(a.lastCount().at) > recountInterval && time.Since(a.start) > time.Second
	if (due || a.estimate() > a.ceiling) && a.recount(ctx, nil) > a.ceiling {
		return a.stop(nil)
	}
	return ""
}

// settle brings the directories back below the mark if the call, which has ended, took them past it.
func (a *account) settle() Stop {
	if a.estimate() <= a.mark() {
		return ""
	}
	var written []file
	used := a.recount(context.Background(), func(f file) {
		if f.regular && f.changed.After(a.start) && (f.born.After(a.start) || f.written.After(a.start)) {
			written = append(written, f)
		}
	})
	if used <= a.ceiling {
		return ""
	}
	defer a.recount(context.Background(), nil)
	var removed []string
	for _, f := range a.choose(written, used) {
		if remove(f) != nil {
			continue
		}
		removed = append(removed, a.describe(f))
		if f.dir == a.dirs[0] {
			a.mu.Lock()
			a.removed[f.path] = true
			a.mu.Unlock()
		}
	}
	return a.stop(removed)
}

// choose returns the files to remove of those that the call wrote, each kind from the largest down.
func (a *account) choose(written []file, used int64) (chosen []file) {
	slices.SortFunc(written, func(a, b file) int { return cmp.Compare(b.size, a.size) })
	var temporary, created, older []file
	var createdBytes int64
	for _, f := range written {
		switch {
		case f.dir != a.dirs[0]:
			temporary = append(temporary, f)
		case f.born.After(a.start):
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
	takeUntil(temporary, a.mark())
	// A file of the workspace is given up only where the pod would be evicted with all of it, as even a new
	// one may have replaced an old one, as with sed -i. An older one goes only if the new ones are not enough.
	takeUntil(older, a.limit-1+createdBytes)
	takeUntil(created, a.limit-1)
	return chosen
}

func (a *account) describe(f file) string {
	if f.dir == a.dirs[0] {
		return fmt.Sprintf("%.200q", f.path)
	}
	return fmt.Sprintf("the temporary file %.200q", filepath.Base(f.path))
}

func (a *account) stop(removed []string) Stop {
	const named = 5
	text := "Stopped, because the workspace, /tmp and the home were about to use up the " + mebibytes(a.limit) + " of storage that they share."
	if len(removed) > named {
		removed = append(removed[:named], fmt.Sprintf("%d more", len(removed)-named))
	}
	if len(removed) > 0 {
		text += " The largest files that the call wrote were removed: " + strings.Join(removed, ", ") + "."
	}
	return Stop(text + " Delete what is not needed before writing more.")
}
