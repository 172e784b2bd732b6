package nodeprofile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// SeccompPath is the localhostProfile of the seccomp profile: its path below the kubelet's seccomp directory. Change
// its version whenever the profile changes.
const SeccompPath = "gatehouse/bubblewrap-v1.json"

// InstallSeccomp writes the profile to SeccompPath below dir, unless the file is up to date. The write is atomic, so a
// runtime never reads a partial file.
func InstallSeccomp(dir string) error {
	profile, err := Seccomp()
	if err != nil {
		return err
	}
	name := filepath.Join(dir, SeccompPath)
	if present, err := os.ReadFile(name); err == nil && bytes.Equal(present, profile) {
		return nil
	}
	if err := writeAtomically(name, profile); err != nil {
		return fmt.Errorf("installing the seccomp profile in %s: %w", dir, err)
	}
	return nil
}

func writeAtomically(name string, content []byte) error {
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
