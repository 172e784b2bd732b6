// Package seccomp provides the node's seccomp profile for the toolbox container: the container
// runtime's default, widened just enough for bubblewrap to build a sandbox.
package seccomp

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// ProfilePath is where the profile lives below the kubelet's seccomp directory, and so what a pod
// names as its localhostProfile. A profile that allows something else gets another version.
const ProfilePath = "gatehouse/bubblewrap-v1.json"

// Install writes the profile to ProfilePath below dir, unless it is there already.
// A runtime that reads the file meanwhile never sees a part of it.
func Install(dir string) error {
	profile, err := Profile()
	if err != nil {
		return err
	}
	name := filepath.Join(dir, ProfilePath)
	if present, err := os.ReadFile(name); err == nil && bytes.Equal(present, profile) {
		return nil
	}
	if err := replace(name, profile); err != nil {
		return fmt.Errorf("installing the seccomp profile in %s: %w", dir, err)
	}
	return nil
}

func replace(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(name), ".profile-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}
