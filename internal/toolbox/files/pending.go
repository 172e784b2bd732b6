package files

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"slices"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// Recover finishes the write that a killed Workspace has noted in the file pending, and from now on notes
// its own there. No process may be able to reach that file.
func (w *Workspace) Recover(pending string) error {
	w.pending = pending
	note, err := os.ReadFile(pending)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	defer func() { _ = os.Remove(pending) }()
	if len(note) < sha256.Size || sha256.Sum256(note[sha256.Size:]) != [sha256.Size]byte(note) {
		return err // The note is torn, so the write had not begun.
	}
	name, content, _ := bytes.Cut(note[sha256.Size:], []byte{0})
	file, err := nofollow.OpenFile(w.root, string(name), os.O_WRONLY)
	if err != nil {
		return failure(string(name), err)
	}
	return errors.Join(overwrite(file, content), file.Close())
}

func noteOf(name string, content []byte) []byte {
	write := slices.Concat([]byte(name), []byte{0}, content)
	sum := sha256.Sum256(write)
	return append(sum[:], write...)
}

// overwriteNoted is overwrite, after which not even a kill leaves a mix of the old content and the new.
// Where there is no room for the note, it leaves the file alone. Emptying a file is one step and needs
// none, so that still frees room.
func (w *Workspace) overwriteNoted(name string, file *os.File, content []byte) error {
	if w.pending == "" || len(content) == 0 {
		return overwrite(file, content)
	}
	err := os.WriteFile(w.pending, noteOf(name, content), 0o600)
	if err == nil {
		err = overwrite(file, content)
	}
	_ = os.Remove(w.pending)
	if errors.Is(err, errHalfWritten) {
		// A copy-on-write file system needs room even to write in place, and the note has just freed some.
		return overwrite(file, content)
	}
	return err
}
