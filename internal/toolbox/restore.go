package toolbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// restoredAge is above the coarsest resolution of file times.
const restoredAge = 2 * time.Second

// restore runs before any tool does, so nothing changes the workspace meanwhile.
func (s *Server) restore(steps []toolboxrpc.RestoreStep) error {
	defer s.sandbox.ForgetLinks()
	for _, step := range steps {
		apply := s.restoreEntry
		if step.Remove {
			apply = s.removeEntry
		}
		if err := apply(step); err != nil {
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

func (s *Server) restoreEntry(step toolboxrpc.RestoreStep) error {
	name := string(step.Path)
	if step.Mode.IsDir() {
		return nofollow.MkdirAll(s.root, name)
	}
	if err := nofollow.MkdirAll(s.root, path.Dir(name)); err != nil {
		return err
	}
	_, err := nofollow.InParent(s.root, name, func(dir *os.Root, base string) (any, error) {
		flag := os.O_APPEND
		if !step.Append {
			flag = os.O_CREATE | os.O_EXCL
			if err := dir.RemoveAll(base); err != nil {
				return nil, err
			}
		}
		if step.Mode.Type() == fs.ModeSymlink {
			return nil, dir.Symlink(string(step.Data), base)
		}
		file, err := dir.OpenFile(base, os.O_WRONLY|flag, 0o600)
		if err != nil {
			return nil, err
		}
		_, err = file.Write(step.Data)
		if err := errors.Join(err, file.Close()); err != nil || step.More {
			return nil, err
		}
		return nil, errors.Join(dir.Chtimes(base, time.Time{}, time.Now().Add(-restoredAge)), dir.Chmod(base, step.Mode.Perm()))
	})
	return err
}
