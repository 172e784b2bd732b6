package sandbox

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
)

// The directories in scratch that outlast a command.
const (
	tmpDir          = "tmp"
	homeDir         = "home"
	approvedHomeDir = "approved-home"
	approvedTmpDir  = "approved-tmp"
)

// perCallSuffix marks the directories in scratch that are of no use once their toolbox is gone.
const perCallSuffix = "~"

// newScratchDir returns the absolute name of a new directory for one command.
func (s *Sandbox) newScratchDir(purpose string) (string, error) {
	if _, err := s.base(); err != nil {
		return "", fmt.Errorf("the sandbox cannot start: %w", err)
	}
	var name string
	err := s.reserve.spendOn(func() (err error) {
		name, err = os.MkdirTemp(s.scratch, purpose+"*"+perCallSuffix)
		return err
	})
	if err == nil {
		name, err = filepath.Abs(name)
	}
	if err != nil {
		return "", fmt.Errorf("making a directory for the call in the scratch directory: %w", err)
	}
	return name, nil
}

// RemoveAll removes a tree in which processes have worked, whatever modes and depth they left in it.
func RemoveAll(dir string) error {
	// What lies deeper is moved to the top, so that neither paths nor open directories pass the system's limits.
	const maxDepthBytes = 512
	var pending []string
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		pending = append(pending, dir)
	}
	// Whatever fails here makes the removal fail, which reports it.
	for len(pending) > 0 {
		name := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		_ = os.Chmod(name, 0o700)
		if len(name) > len(dir)+maxDepthBytes {
			if moved := filepath.Join(dir, rand.Text()); os.Rename(name, moved) == nil {
				name = moved
			}
		}
		entries, _ := os.ReadDir(name)
		for _, entry := range entries {
			if entry.IsDir() {
				pending = append(pending, filepath.Join(name, entry.Name()))
			}
		}
	}
	return os.RemoveAll(dir)
}
