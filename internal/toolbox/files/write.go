package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

const maxEditBytes = 16 << 20

var errTooLarge = fmt.Errorf("edit_file handles files of up to %d MiB; change this one with a program", maxEditBytes>>20)

var errHalfWritten = errors.New("the file may be half written")

// Mkdir creates a directory and its missing parents.
func (w *Workspace) Mkdir(name string) (string, error) {
	if err := nofollow.MkdirAll(w.root, name); err != nil {
		return "", pathError(name, err)
	}
	return fmt.Sprintf("The directory %s exists now.", display(name)), nil
}

// Write creates or replaces a file, and creates its missing parents. If expect is set and is not the
// file's fingerprint, it fails with ErrStale.
func (w *Workspace) Write(name string, r Rewrite, expect string) (string, error) {
	var content, remark string
	err := w.change(name, expect, os.O_WRONLY|os.O_CREATE, func(*os.File) (_ string, err error) {
		content, remark, err = r.apply(w.readIfPossible(name))
		return content, err
	})
	if err != nil {
		return "", pathError(name, err)
	}
	if r.HideContent {
		content = r.Text
	}
	return fmt.Sprintf("Wrote %d bytes to %s.%s", len(content), display(name), remark), nil
}

// readIfPossible returns what readEditable reads, or nil for a file that may only be written.
func (w *Workspace) readIfPossible(name string) []byte {
	file, err := nofollow.OpenFile(w.root, name, os.O_RDONLY)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := readEditable(file)
	return content
}

// Chmod sets the permission bits of a regular file.
func (w *Workspace) Chmod(name string, mode fs.FileMode) error {
	file, err := nofollow.OpenFile(w.root, name, os.O_RDONLY)
	if err == nil {
		err = errors.Join(file.Chmod(mode.Perm()), file.Close())
	}
	if err != nil {
		return pathError(name, err)
	}
	return nil
}

// Edit makes a replacement in a file. expect is as for Write.
func (w *Workspace) Edit(name string, r Replacement, expect string) (string, error) {
	var count int
	err := w.change(name, expect, os.O_RDWR, func(file *os.File) (edited string, err error) {
		content, err := readEditable(file)
		if err == nil {
			edited, count, err = r.apply(content)
		}
		return edited, err
	})
	switch {
	case err != nil:
		return "", pathError(name, err)
	case count == 1:
		return fmt.Sprintf("Replaced 1 occurrence in %s.", display(name)), nil
	}
	return fmt.Sprintf("Replaced %d occurrences in %s.", count, display(name)), nil
}

// readEditable reads enough of a file to edit it, or to tell that it is too large for that.
func readEditable(file io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(file, maxEditBytes+1))
}

// change gives a file the content that produce returns. It writes in place, which keeps the mode.
// Renaming a new file over the old one would also detach the mount that protects the file in a running sandbox.
func (w *Workspace) change(name, expect string, flag int, produce func(*os.File) (string, error)) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if expect != "" && w.takeSnapshot(name).fingerprint != expect {
		return ErrStale
	}
	if flag&os.O_CREATE != 0 {
		if err := nofollow.MkdirAll(w.root, path.Dir(name)); err != nil {
			return err
		}
	}
	_, err := nofollow.InParent(w.root, name, (*os.Root).Lstat)
	isNew := errors.Is(err, fs.ErrNotExist)
	file, err := nofollow.OpenFile(w.root, name, flag)
	if err != nil {
		return err
	}
	content, err := produce(file)
	if err == nil {
		err = w.overwriteRecoverably(name, file, []byte(content))
	}
	if err != nil && isNew {
		// The write's own error is the one to report.
		_, _ = nofollow.InParent(w.root, name, func(dir *os.Root, base string) (any, error) { return nil, dir.Remove(base) })
	}
	return errors.Join(err, file.Close())
}

// overwrite grows the file before it changes any existing byte, so that a full disk leaves the old content intact.
func overwrite(file *os.File, content []byte) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	shared := min(info.Size(), int64(len(content)))
	if _, err := file.WriteAt(content[shared:], shared); err != nil {
		return errors.Join(err, file.Truncate(info.Size()))
	}
	if _, err := file.WriteAt(content[:shared], 0); err != nil {
		return fmt.Errorf("%w: %w", errHalfWritten, err)
	}
	return file.Truncate(int64(len(content)))
}
