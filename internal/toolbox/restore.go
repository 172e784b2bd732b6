package toolbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// restoredAge is above the coarsest resolution of file times.
const restoredAge = 2 * time.Second

// restore runs before any tool does, so nothing changes the workspace meanwhile.
func (s *Server) restore(steps []toolboxrpc.RestoreStep) error {
	dirs := nofollow.NewOpenDirs(s.root)
	defer dirs.Close()
	for _, step := range steps {
		var err error
		if step.Remove {
			err = s.removeEntry(step)
		} else {
			err = restoreEntry(dirs, step)
		}
		if err != nil {
			return fmt.Errorf("%.200q: %w", step.Path, err)
		}
	}
	return nil
}

// removeEntry leaves a directory or a link that has taken the place of the file, or of one of its parents.
func (s *Server) removeEntry(step toolboxrpc.RestoreStep) error {
	_, err := nofollow.InParent(s.root, string(step.Path), func(dir *os.Root, base string) (any, error) {
		if info, err := dir.Lstat(base); err != nil || info.IsDir() {
			return nil, err
		}
		return nil, dir.Remove(base)
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, nofollow.ErrNotDir) || errors.Is(err, nofollow.ErrSymlink) {
		return nil
	}
	return err
}

func restoreEntry(dirs *nofollow.OpenDirs, step toolboxrpc.RestoreStep) error {
	name := string(step.Path)
	if step.Mode.IsDir() {
		_, err := dirs.Make(name)
		return err
	}
	dir, base, err := dirs.MakeParent(name)
	if err != nil {
		return err
	}
	err = writeEntry(dir, base, step)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	defer dirs.Close() // What is removed may be one of the open directories.
	if err := dir.RemoveAll(base); err != nil {
		return err
	}
	return writeEntry(dir, base, step)
}

// writeEntry fails with fs.ErrExist if the name is taken, unless the step continues a file.
func writeEntry(dir *os.Root, base string, step toolboxrpc.RestoreStep) error {
	if step.Mode.Type() == fs.ModeSymlink {
		return dir.Symlink(string(step.Data), base)
	}
	flag := os.O_CREATE | os.O_EXCL
	if step.Append {
		flag = os.O_APPEND
	}
	file, err := dir.OpenFile(base, os.O_WRONLY|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(step.Data)
	if err != nil || step.More {
		return errors.Join(err, file.Close())
	}
	return errors.Join(file.Chmod(step.Mode.Perm()), file.Close(), dir.Chtimes(base, time.Time{}, time.Now().Add(-restoredAge)))
}
