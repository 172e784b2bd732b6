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

// Recover finishes the write that a killed toolbox has recorded in recoveryFile, and makes w record its own
// writes there. recoveryFile must be out of reach of all sandboxed processes.
func (w *Workspace) Recover(recoveryFile string) error {
	w.recoveryFile = recoveryFile
	record, err := os.ReadFile(recoveryFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	defer func() { _ = os.Remove(recoveryFile) }()
	if len(record) < sha256.Size || sha256.Sum256(record[sha256.Size:]) != [sha256.Size]byte(record) {
		return err // The record is incomplete, so the write had not begun.
	}
	name, content, _ := bytes.Cut(record[sha256.Size:], []byte{0})
	file, err := nofollow.OpenFile(w.root, string(name), os.O_WRONLY)
	if err != nil {
		return pathError(string(name), err)
	}
	return errors.Join(overwrite(file, content), file.Close())
}

// encodeRecord returns a checksum, the name, a NUL and the content.
func encodeRecord(name string, content []byte) []byte {
	write := slices.Concat([]byte(name), []byte{0}, content)
	sum := sha256.Sum256(write)
	return append(sum[:], write...)
}

// overwriteRecoverably records a write before it calls overwrite, so that Recover can finish the write after a kill.
// If there is no room for the record, the file is left alone. Emptying a file is atomic and needs no record,
// so that still works on a full disk.
func (w *Workspace) overwriteRecoverably(name string, file *os.File, content []byte) error {
	if w.recoveryFile == "" || len(content) == 0 {
		return overwrite(file, content)
	}
	err := os.WriteFile(w.recoveryFile, encodeRecord(name, content), 0o600)
	if err == nil {
		err = overwrite(file, content)
	}
	_ = os.Remove(w.recoveryFile)
	if errors.Is(err, errHalfWritten) {
		// A copy-on-write file system needs room even to write in place, and removing the record has just freed some.
		return overwrite(file, content)
	}
	return err
}
