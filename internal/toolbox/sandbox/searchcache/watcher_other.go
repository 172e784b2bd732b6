//go:build !linux

package searchcache

import (
	"errors"
	"os"
)

// watcher cannot be made on this system, so every directory is read.
type watcher struct {
	maxWatches int
	exhausted  bool
}

func newWatcher(*os.Root) (*watcher, error) { return nil, errors.ErrUnsupported }

func (*watcher) close() {}

func (*watcher) add(string) int { return 0 }

func (*watcher) remove(int) {}

func (*watcher) readChanges(func(int, string)) bool { return false }
