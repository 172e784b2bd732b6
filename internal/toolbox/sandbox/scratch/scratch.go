// Package scratch manages the directory in which sandboxes keep their homes, their temporary files and the files of
// each call. It reserves a little space there, so that a command can start on a full volume.
package scratch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// The directories that last from one command to the next.
const (
	Tmp          = "tmp"
	Home         = "home"
	ApprovedHome = "approved-home"
	ApprovedTmp  = "approved-tmp"
)

// The files that bubblewrap mounts over the pod's /etc/hosts, and over other mounted files.
const (
	Hosts = "hosts"
	Empty = "empty"
)

// perCallSuffix marks the directories that belong to one command, so that Recover can remove them.
const perCallSuffix = "~"

// gitConfig gives git an identity to commit with. The kubelet owns the workspace, so git must also be told to trust it.
const gitConfig = "[user]\n\tname = Gatehouse agent\n\temail = agent@gatehouse.invalid\n[safe]\n\tdirectory = *\n"

// Dir is a scratch directory. It is safe for concurrent use.
type Dir struct {
	path string
	// mu guards reserveDir, which is empty until Recover, and pieces, the number of files in reserveDir.
	mu         sync.Mutex
	reserveDir string
	pieces     int
}

// New returns the Dir at path, without touching it.
func New(path string) *Dir {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return &Dir{path: path}
}

// Path returns the absolute path of a name in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// Create makes the lasting directories and files, or repairs those that an earlier pod left.
func (d *Dir) Create() error {
	for _, name := range []string{Tmp, Home, ApprovedHome, ApprovedTmp} {
		// A process can change the mode of these directories, but cannot replace them.
		if err := cmp.Or(os.MkdirAll(d.Path(name), 0o700), os.Chmod(d.Path(name), 0o700)); err != nil {
			return err
		}
	}
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	hosts := "127.0.0.1 localhost " + hostname + "\n::1 localhost\n"
	return errors.Join(
		os.WriteFile(d.Path(Empty), nil, 0o600), os.WriteFile(d.Path(Hosts), []byte(hosts), 0o600),
		writeGitConfig(d.Path(Home)), writeGitConfig(d.Path(ApprovedHome)))
}

// writeGitConfig creates .gitconfig in a home that has none.
func writeGitConfig(home string) error {
	name := filepath.Join(home, ".gitconfig")
	// O_EXCL also refuses a link that an earlier process has left.
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(gitConfig)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(name)
	}
	return err
}

// NewCallDir makes a directory for one command, and returns its path. The caller removes it.
func (d *Dir) NewCallDir(purpose string) (string, error) {
	var name string
	err := d.RetryWhenFull(func() (err error) {
		name, err = os.MkdirTemp(d.path, purpose+"*"+perCallSuffix)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("making a directory for the call in the scratch directory: %w", err)
	}
	return name, nil
}

// Recover removes the call directories that a killed toolbox left, and takes over its reserved space.
func (d *Dir) Recover() error {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return fmt.Errorf("reading the scratch directory: %w", err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), perCallSuffix) {
			_ = RemoveAll(d.Path(entry.Name())) // No process can reach what is left.
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reserveDir = d.Path("reserve")
	pieces, _ := os.ReadDir(d.reserveDir) // RefillReserve creates the directory.
	d.pieces = len(pieces)
	return nil
}

// RemoveAll removes a tree in which processes have worked, whatever modes and depth they left in it.
func RemoveAll(dir string) error {
	// Deeper directories are moved to the top, to stay within the limits on path length and open files.
	const maxDepthBytes = 512
	var pending []string
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		pending = append(pending, dir)
	}
	// Errors in this loop are ignored: they make os.RemoveAll fail, which reports them.
	for len(pending) > 0 {
		name := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		_ = os.Chmod(name, 0o700)
		if len(name) > len(dir)+maxDepthBytes {
			moved := filepath.Join(dir, rand.Text())
			if err := os.Rename(name, moved); err == nil {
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
