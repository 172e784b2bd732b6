// Package quarantine sets aside files that a process was not allowed to create, by renaming them, so that no work is
// lost.
//
// The process may have removed the rights from a directory to shield such a file, so the package also unlocks
// directories for a while. It follows no symlink, with which a running process could redirect it to a protected file.
package quarantine

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// The rights that Unlock can give the owner of a directory.
const (
	ReadRights  fs.FileMode = 0o500
	WriteRights fs.FileMode = 0o700
)

// ErrNoName is returned by Move if it has run out of acceptable names.
var ErrNoName = errors.New("no free name is acceptable")

// Mover works in one directory tree. It is not safe for concurrent use.
type Mover struct {
	// Top is the path of the tree. No sandboxed process may be able to replace it.
	Top string
	// unlocked lists the directories whose mode Unlock has changed, oldest first.
	unlocked []unlockedDir
}

type unlockedDir struct {
	name   string
	before fs.FileInfo
}

// Move renames name to the first free name among to, to2, to3 and so on, and returns that name. It gives up at the
// first candidate that accept refuses. n counts the candidates from 1.
func (m *Mover) Move(name, to string, accept func(candidate string, n int) bool) (string, error) {
	for candidate, n := to, 1; accept(candidate, n); candidate, n = to+strconv.Itoa(n+1), n+1 {
		err := m.rename(name, candidate)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		for i, dir := range m.unlocked {
			if workspace.Within(dir.name, name) {
				m.unlocked[i].name = candidate + strings.TrimPrefix(dir.name, name)
			}
		}
		return candidate, nil
	}
	return "", ErrNoName
}

// Unlock adds rights to the mode of a directory until Relock. The directories above it must be searchable. Unlock does
// nothing if it cannot open or change the directory, and whatever needed the rights then fails.
func (m *Mover) Unlock(name string, rights fs.FileMode) {
	m.withDir(name, func(info fs.FileInfo, chmod func(fs.FileMode) error) {
		if info.Mode()&rights == rights {
			return
		}
		if err := chmod(info.Mode() | rights); err == nil {
			m.unlocked = append(m.unlocked, unlockedDir{name, info})
		}
	})
}

// Relock restores the modes that Unlock changed. It opens each directory again, because a process can lock more
// directories than the toolbox could keep open.
func (m *Mover) Relock() {
	for _, dir := range slices.Backward(m.unlocked) {
		m.withDir(dir.name, func(info fs.FileInfo, chmod func(fs.FileMode) error) {
			if os.SameFile(info, dir.before) {
				_ = chmod(dir.before.Mode())
			}
		})
	}
	m.unlocked = nil
}
