package gitguard

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/quarantine"
)

// maxContent is the size of the largest file that can be put back.
const maxContent = 16 << 20

// snapshot holds files by their resolved paths.
type snapshot map[string]file

// file is what was found at a path. The zero value stands for a missing file or a directory.
type file struct {
	// Active is the part of the file that affects what git executes.
	Active []byte
	Mode   fs.FileMode
	// Content is the file's content, or the target of a symlink. It is nil for a file that could not be read.
	Content []byte
}

// activePart extracts from a file's content the part that affects what git executes.
type activePart func(content string) string

func wholeContent(content string) string { return "content " + content }

func (s *scan) read(name string, active activePart) file {
	info, err := s.root.Lstat(name)
	if err != nil || info.IsDir() {
		return file{}
	}
	f := file{Mode: info.Mode()}
	if target, err := s.root.Readlink(name); err == nil {
		f.Content, f.Active = []byte(target), []byte("link "+target)
		return f
	}
	content, err := s.content(name, info)
	if err != nil {
		f.Active = fmt.Appendf(nil, "unread %v %d %d", info.Mode(), info.Size(), info.ModTime().UnixNano())
		return f
	}
	f.Content, f.Active = content, []byte(active(string(content)))
	if len(f.Active) > 0 {
		f.Active = fmt.Appendf(f.Active, "executable %t", info.Mode()&0o100 != 0)
	}
	return f
}

func (s *scan) content(name string, info fs.FileInfo) ([]byte, error) {
	if !info.Mode().IsRegular() || info.Size() > maxContent {
		return nil, errors.ErrUnsupported
	}
	opened, err := s.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a FIFO
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	return io.ReadAll(io.LimitReader(opened, maxContent))
}

// check records a file, after undoing a change to its active part.
func (s *scan) check(name string, active activePart) file {
	if f, checked := s.found[name]; checked {
		return f
	}
	f := s.read(name, active)
	if was := s.before[name]; s.before != nil && !slices.Equal(f.Active, was.Active) && s.mayUndo(name) {
		s.revert(name, was)
		f = s.read(name, active)
	}
	s.found[name] = f
	return f
}

// revert undoes a change, unless the permissions show that another user of a volume must have made it.
func (s *scan) revert(name string, was file) {
	err := s.setAside(name)
	if errors.Is(err, fs.ErrPermission) && !s.mayOverwrite(name) {
		return
	}
	s.undone, s.err = append(s.undone, name), errors.Join(s.err, err)
	if err == nil {
		_ = s.restore(name, was) // If this fails the file is missing, which makes git execute nothing.
	}
}

// mayOverwrite reports whether the toolbox's user can write a file in place, or owns it and so could make it writable.
func (s *scan) mayOverwrite(name string) bool {
	info, err := s.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return err != nil
	}
	opened, err := s.root.OpenFile(name, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		_ = opened.Close()
	}
	if !errors.Is(err, fs.ErrPermission) {
		return true
	}
	return s.root.Chmod(name, info.Mode()) == nil // Only the owner can set the mode, even to the same value.
}

// setAside renames what is at a path, so that no work is lost.
func (s *scan) setAside(name string) error {
	if info, err := s.root.Lstat(path.Dir(name)); err == nil && info.IsDir() {
		s.unlock(path.Dir(name), info, quarantine.WriteRights)
	}
	if _, err := s.root.Lstat(name); err == nil {
		if _, err := s.mover.Move(name, name+workspace.AsideSuffix, func(string, int) bool { return true }); err != nil {
			return fmt.Errorf("moving %.200q: %w", name, err)
		}
	}
	return nil
}

func (s *scan) restore(name string, was file) error {
	if was.Content == nil {
		return nil
	}
	if err := s.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if was.Mode.Type() == fs.ModeSymlink {
		return s.root.Symlink(string(was.Content), name)
	}
	created, err := s.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, was.Mode.Perm())
	if err != nil {
		return err
	}
	_, err = created.Write(was.Content)
	return errors.Join(err, created.Chmod(was.Mode.Perm()), created.Close())
}

// unlock adds rights to a directory until the scan ends, unless the directory is on a read-only volume.
func (s *scan) unlock(name string, info fs.FileInfo, rights fs.FileMode) {
	if info.Mode()&rights != rights && !s.isReadOnly(name) {
		s.mover.Unlock(name, rights)
	}
}
